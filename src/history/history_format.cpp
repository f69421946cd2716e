#include "history_format.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "orphan/model/json.h"
#include "orphan/sys/files.h"

namespace orphan {
namespace {

constexpr std::string_view kHeaderStart = R"({"format":"orphand-history","version":)";

// The short fields come last, so a line that has them all is whole. A string cannot imitate these
// separators, because its quotes are escaped.
constexpr std::string_view kOrphan = R"({"orphan":)";
constexpr std::string_view kKey = R"(,"key":")";
constexpr std::string_view kEvent = R"(","event":")";
constexpr std::string_view kSignal = R"(","signal":)";
constexpr std::string_view kZombie = R"(,"zombie":)";

// Cuts `line` at the last `separator` and gives what followed it.
std::optional<std::string_view> take_last(std::string_view& line, std::string_view separator) {
  const size_t found = line.rfind(separator);
  if (found == std::string_view::npos) return std::nullopt;
  const std::string_view tail = line.substr(found + separator.size());
  line = line.substr(0, found);
  return tail;
}

std::string needing_no_escapes(std::string id) {
  std::ranges::replace_if(
      id, [](char c) { return c <= ' ' || c >= 0x7f || c == '"' || c == '\\'; }, '_');
  return id;
}

}  // namespace

std::string history_header() {
  return fmt::format("{}{}}}\n", kHeaderStart, kHistoryVersion);
}

std::optional<unsigned> history_version(std::string_view text) {
  unsigned version = 0;
  if (!text.starts_with(kHeaderStart) ||
      std::from_chars(text.begin() + kHeaderStart.size(), text.end(), version).ec != std::errc()) {
    return std::nullopt;
  }
  return version;
}

std::string boot_id() {
  const auto text = read_file("/proc/sys/kernel/random/boot_id", 36);
  return text ? needing_no_escapes(*text) : "unknown";
}

std::string record_line(std::string_view boot, std::string_view event, const Finding& finding) {
  const std::string id =
      finding.object ? needing_no_escapes(finding.object->id) : fmt::format("{:x}", finding.who.id);
  return fmt::format("{}{}{}{}/{}{}{}{}{}{}{}}}\n", kOrphan, json_text(finding), kKey, boot, id,
                     kEvent, event, kSignal, finding.signal.value_or(0), kZombie, finding.zombie);
}

std::optional<RecordView> view_record(std::string_view line) {
  if (!line.starts_with(kOrphan)) return std::nullopt;
  line.remove_prefix(kOrphan.size());
  const auto zombie = take_last(line, kZombie);
  const auto signal = take_last(line, kSignal);
  const auto event = take_last(line, kEvent);
  const auto key = take_last(line, kKey);
  if (!key || !event || !signal || (zombie != "true}" && zombie != "false}")) return std::nullopt;
  RecordView record{.orphan = line, .key = *key, .event = *event, .zombie = zombie == "true}"};
  std::from_chars(signal->begin(), signal->end(), record.signal);
  return record;
}

}  // namespace orphan

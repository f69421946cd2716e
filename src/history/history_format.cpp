#include "history_format.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "orphan/history/snapshot.h"
#include "orphan/model/json.h"
#include "orphan/sys/files.h"

namespace orphan {
namespace {

constexpr std::string_view kHeaderStart = R"({"format":"orphand-history","version":)";

// The short fields come last, so a line that has them all is whole. A string cannot imitate these
// separators, because its quotes are escaped.
constexpr std::string_view kKey = R"(,"key":")";
constexpr std::string_view kEvent = R"(","event":")";
constexpr std::string_view kSignal = R"(","signal":)";
constexpr std::string_view kZombie = R"(,"zombie":)";
// The first field of the body, so that it can be read without parsing.
constexpr std::string_view kAccount = R"({"account":)";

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

std::string_view body_name(std::string_view event) {
  return event == kOutcomeEvent || event == kEvidenceEvent ? event : "orphan";
}

// `body` is an object with at least one field.
std::string line_of(std::string_view body, Account account, std::string_view key,
                    std::string_view event, int signal = 0, bool zombie = false) {
  return fmt::format("{{\"{}\":{}{},{}{}{}{}{}{}{}{}{}}}\n", body_name(event), kAccount, account,
                     body.substr(1), kKey, key, kEvent, event, kSignal, signal, kZombie, zombie);
}

// The text from the value of the orphan's own field on. The root has fields of the same names, and
// the orphan's come before or after the root, depending on the release that wrote them.
std::string_view own_field(std::string_view body, std::string_view quoted_name) {
  size_t at = body.find(quoted_name);
  if (at > body.find(R"("root":{)")) at = body.rfind(quoted_name);
  return at == std::string_view::npos ? "" : body.substr(at + quoted_name.size());
}

// Most fields of evidence are zero or empty, which is what reading makes of an absent one.
void drop_blank_fields(Json& json) {
  if (!json.is_structured()) return;
  for (auto field = json.begin(); field != json.end();) {
    drop_blank_fields(*field);
    const bool blank = field->is_null() || (field->is_number() && *field == 0) ||
                       (field->is_array() && field->empty()) ||
                       (field->is_string() && field->get_ref<const std::string&>().empty());
    field = blank && json.is_object() ? json.erase(field) : std::next(field);
  }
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
  const Account account =
      finding.account != 0 ? finding.account : account_for_user(finding.who.uid);
  return line_of(json_text(finding), account, fmt::format("{}/{}", boot, id), event,
                 finding.signal.value_or(0), finding.zombie);
}

std::string outcome_line(std::string_view boot, ProcessId id, Account account,
                         const Outcome& outcome) {
  return line_of(json_text(outcome), account, fmt::format("{}/{:x}", boot, id), kOutcomeEvent);
}

std::string snapshot_line(std::string_view boot, Account account, const Snapshot& snapshot) {
  Json body = snapshot;
  drop_blank_fields(body);
  const ProcessId root = snapshot.evidence.members.front().process.id;
  return line_of(json_text(body), account, fmt::format("{}/{:x}", boot, root), kEvidenceEvent);
}

std::optional<RecordView> view_record(std::string_view line) {
  const std::string_view whole = line;
  const auto zombie = take_last(line, kZombie);
  const auto signal = take_last(line, kSignal);
  const auto event = take_last(line, kEvent);
  const auto key = take_last(line, kKey);
  if (!key || !event || !signal || (zombie != "true}" && zombie != "false}")) return std::nullopt;
  const std::string start = std::string("{\"").append(body_name(*event)).append("\":");
  if (!line.starts_with(start)) return std::nullopt;
  RecordView record{.line = whole,
                    .body = line.substr(start.size()),
                    .key = *key,
                    .event = *event,
                    .zombie = zombie == "true}"};
  std::from_chars(signal->begin(), signal->end(), record.signal);
  return record;
}

EntrySummary summary_of(const RecordView& record) {
  EntrySummary summary;
  summary.key = std::hash<std::string_view>()(record.key);
  summary.left_alone = record.event == kLeftAloneEvent;
  const std::string_view uid = own_field(record.body, R"("uid":)");
  const std::string_view pid = own_field(record.body, R"("pid":)");
  const std::string_view time = own_field(record.body, R"("time":")");
  std::from_chars(uid.begin(), uid.end(), summary.uid);
  std::from_chars(pid.begin(), pid.end(), summary.pid);
  summary.time = parse_time(time.substr(0, time.find('"'))).value_or(WallTime());
  return summary;
}

Account account_of(const RecordView& record) {
  const std::string_view body = record.body;
  if (body.starts_with(kAccount)) {
    Account account = 0;
    std::from_chars(body.begin() + kAccount.size(), body.end(), account);
    return account;
  }
  return account_for_user(summary_of(record).uid);  // The first release stored no account.
}

}  // namespace orphan

#include "orphan/view/wording.h"

#include <fmt/format.h>
#include <pwd.h>

#include <array>
#include <ctime>
#include <unordered_map>

namespace orphan::cli {

const std::string& user_name(uid_t uid) {
  static std::unordered_map<uid_t, std::string> names;
  const auto [entry, added] = names.try_emplace(uid);
  if (added) {
    const passwd* user = ::getpwuid(uid);
    entry->second = user != nullptr ? user->pw_name : std::to_string(uid);
  }
  return entry->second;
}

std::string describe_user(uid_t uid, const View& view) {
  return view.user_names ? user_name(uid) : std::to_string(uid);
}

const Workload& workload_of(const Finding& finding) {
  static const Workload none;
  return finding.workload ? *finding.workload : none;
}

std::string describe_command(const Who& who, bool brief) {
  std::string line = join_command(who.command);
  if (line.empty()) return "?";
  if (brief && line[0] == '/') {
    // A rewritten title is one argument, with paths of its own after the first space.
    const size_t slash = line.rfind('/', line.find(' '));
    if (slash + 1 < who.command[0].size()) line.erase(0, slash + 1);
  }
  if (who.command_cut) line += "...";
  return line;
}

std::string describe_leftover(const Finding& finding, bool brief) {
  if (!finding.object) return describe_command(finding.who, brief);
  const auto& [kind, id, name, image] = *finding.object;
  return fmt::format("{} {}{}", kind, name.empty() ? id.substr(0, 12) : name,
                     image.empty() ? "" : " (" + image + ')');
}

std::string describe_relative(const Root& relative, bool brief) {
  return relative.redacted ? "[hidden]" : describe_command(relative.who, brief);
}

std::string describe_ending(const Root& relative) {
  return relative.ended() ? relative.ending.describe() : "running";
}

Colour ending_colour(const Root& relative) {
  return relative.ending.failed() ? Colour::kRed : Colour::kDim;
}

std::string describe_state(const Finding& finding) {
  if (finding.cause != Reason::kNone) {
    const bool usual = finding.reason == Reason::kDryRun;  // The state says as much.
    return fmt::format("{}: {}{}", finding.state_text(), reason_name(finding.cause),
                       usual ? "" : " (" + finding.reason_text() + ')');
  }
  const std::string reason = finding.reason_text();
  const std::string detail = reason.empty() ? finding.activity_text() : reason;
  return finding.state_text() + (detail.empty() ? "" : ": " + detail);
}

Colour state_colour(std::string_view state) {
  if (state == "spared") return Colour::kGreen;
  if (state == "would-reap") return Colour::kYellow;
  if (state == "pending") return Colour::kCyan;
  return state == "reaping" || state == "reaped" || state == "stuck" ? Colour::kRed : Colour::kNone;
}

std::string describe_age(WallTime since, WallTime now) {
  if (since == WallTime()) return "";
  return format_duration(std::chrono::floor<std::chrono::seconds>(now - since));
}

std::string describe_time(WallTime time, const char* format) {
  if (time == WallTime()) return "";
  const time_t seconds = std::chrono::system_clock::to_time_t(time);
  tm local{};
  ::localtime_r(&seconds, &local);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &local)};
}

std::string describe_pause(std::optional<WallTime> until, WallTime now) {
  if (!until) return "until `orphanctl resume`";
  return fmt::format("until {} ({} left)", describe_time(*until),
                     format_duration(std::chrono::ceil<std::chrono::seconds>(*until - now)));
}

std::string count_of(uint64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

}  // namespace orphan::cli

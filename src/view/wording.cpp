#include "orphan/view/wording.h"

#include <fmt/core.h>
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

std::string describe_user(std::optional<uid_t> uid, const View& view) {
  if (!uid) return "";
  return view.user_names ? user_name(*uid) : std::to_string(*uid);
}

std::string describe_command(const Identity& who, bool brief) {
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

std::string describe_leftover(const Record& record, bool brief) {
  if (record.is_process()) return describe_command(record, brief);
  const Record::Docker& docker = record.object;
  std::string text = record.kind + ' ';
  text += docker.name.empty() ? docker.id.substr(0, 12) : docker.name;
  return docker.image.empty() ? text : fmt::format("{} ({})", text, docker.image);
}

std::string describe_relative(const Relative& relative, bool brief) {
  return relative.redacted ? "[hidden]" : describe_command(relative, brief);
}

std::string describe_ending(const Relative& relative) {
  if (!relative.signal.empty()) {
    return relative.signal + (relative.out_of_memory ? ", out of memory" : "");
  }
  if (relative.exit_code) return "exit " + std::to_string(*relative.exit_code);
  return relative.ended ? "status unknown" : "running";
}

Colour ending_colour(const Relative& relative) {
  const bool failed = !relative.signal.empty() || relative.exit_code.value_or(0) != 0;
  return failed ? Colour::kRed : Colour::kDim;
}

std::string describe_state(const Identity& who) {
  return who.reason.empty() ? who.state : who.state + ": " + who.reason;
}

Colour state_colour(std::string_view state) {
  if (state == "spared") return Colour::kGreen;
  if (state == "would-reap") return Colour::kYellow;
  if (state == "pending") return Colour::kCyan;
  return state == "reaping" || state == "reaped" || state == "stuck" ? Colour::kRed : Colour::kNone;
}

std::string describe_age(std::optional<WallTime> since, WallTime now) {
  return since ? format_duration(std::chrono::floor<std::chrono::seconds>(now - *since)) : "";
}

std::string describe_time(std::optional<WallTime> time, const char* format) {
  if (!time) return "";
  const time_t seconds = std::chrono::system_clock::to_time_t(*time);
  tm local{};
  ::localtime_r(&seconds, &local);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &local)};
}

std::string count_of(uint64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

}  // namespace orphan::cli

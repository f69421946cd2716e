#include "values.h"

#include <fmt/format.h>
#include <pwd.h>

#include <charconv>
#include <climits>
#include <ctime>
#include <filesystem>

#include "orphan/sys/duration.h"

namespace orphan::ctl {
namespace {

std::optional<uint32_t> whole_number(std::string_view text, uint32_t least, uint32_t most) {
  uint32_t value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool whole = error == std::errc() && stop == text.data() + text.size();
  return whole && value >= least && value <= most ? std::optional(value) : std::nullopt;
}

Error is_not(const std::string& text, std::string_view expected) {
  return {fmt::format("\"{}\" is not {}", text, expected)};
}

// Takes what one of the formats matches off the front of `text`.
bool take_time(const char*& text, std::initializer_list<const char*> formats, tm& parts) {
  for (const char* format : formats) {
    tm tried = parts;
    if (const char* rest = ::strptime(text, format, &tried)) {
      text = rest;
      parts = tried;
      return true;
    }
  }
  return false;
}

std::optional<WallTime> calendar_time(const std::string& text, WallTime now) {
  using namespace std::chrono;
  const time_t present = system_clock::to_time_t(now);
  tm parts{};
  ::localtime_r(&present, &parts);
  parts.tm_hour = parts.tm_min = parts.tm_sec = 0;
  const char* rest = text.c_str();
  const bool has_day = take_time(rest, {"%Y-%m-%d", "today", "yesterday"}, parts);
  const year_month_day date(year(parts.tm_year + 1900), month(parts.tm_mon + 1),
                            day(parts.tm_mday));
  // Nanoseconds in 64 bits reach no further.
  if (!date.ok() || date.year() < year(1970) || date.year() > year(2200)) return std::nullopt;
  if (text.starts_with("yesterday")) --parts.tm_mday;
  const bool has_time = take_time(rest, {"T%T", "T%R", " %T", " %R"}, parts);
  double fraction = 0;
  if (has_time && *rest == '.')
    rest = std::from_chars(rest, text.data() + text.size(), fraction).ptr;
  const bool has_zone = has_time && take_time(rest, {" %z"}, parts);
  if ((!has_day && !has_time) || *rest != '\0') return std::nullopt;
  const auto offset = parts.tm_gmtoff;
  parts.tm_isdst = -1;
  return system_clock::from_time_t(has_zone ? ::timegm(&parts) - offset : std::mktime(&parts)) +
         round<milliseconds>(duration<double>(fraction));
}

}  // namespace

Result<WallTime> read_moment(const std::string& text, WallTime now) {
  if (const auto time = calendar_time(text, now)) return *time;
  if (const auto ago = read_period(text)) return now - *ago;
  return is_not(text,
                R"(a duration, a date or a time, such as 2h, 2026-01-31 or "2026-01-31 14:00")");
}

Result<> read_pid(const std::string& text, Request& request) {
  request.pid = whole_number(text, 1, INT_MAX);
  if (!request.pid) return is_not(text, "a pid");
  return {};
}

Result<> read_target(const std::string& text, bool ports, Request& request) {
  if (ports && text.starts_with(':')) {
    request.port = whole_number(std::string_view(text).substr(1), 1, UINT16_MAX);
    if (!request.port) return is_not(text, "a port from :1 to :65535");
    return {};
  }
  constexpr size_t kShortObjectId = 12;  // Which can be all digits; no pid is this long.
  if (text.size() < kShortObjectId && text.find_first_not_of("0123456789") == std::string::npos) {
    return read_pid(text, request);
  }
  if (!is_object_name(text)) {
    return is_not(
        text, ports ? "a pid, a :PORT, or a Docker id or name" : "a pid, or a Docker id or name");
  }
  request.object = text;
  return {};
}

Result<std::string> read_holding(const std::string& text) {
  if (text.starts_with(':')) {
    Request request;
    if (auto port = read_target(text, true, request); !port) return port.error();
    return fmt::format(":{}", request.port.value());
  }
  std::error_code error;
  const std::filesystem::path path = std::filesystem::absolute(text, error);
  if (error) return is_not(text, "a path or a :PORT");
  const std::filesystem::path real = std::filesystem::weakly_canonical(path, error);
  return (error ? path.lexically_normal() : real).string();
}

Result<uid_t> read_user(const std::string& text) {
  if (const auto uid = whole_number(text, 0, UINT32_MAX - 1)) return *uid;
  if (const passwd* user = ::getpwnam(text.c_str())) return user->pw_uid;
  return is_not(text, "a user that this system knows, or a uid");
}

Result<uint32_t> read_limit(const std::string& text) {
  if (const auto limit = whole_number(text, 0, UINT32_MAX)) return *limit;
  return is_not(text, "a number of records");
}

Result<Duration> read_period(const std::string& text) {
  auto period = parse_duration(text);
  if (period && *period < std::chrono::milliseconds(1)) return is_not(text, "1ms or longer");
  return period;
}

}  // namespace orphan::ctl

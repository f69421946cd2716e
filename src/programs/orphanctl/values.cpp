#include "values.h"

#include <fmt/format.h>
#include <pwd.h>

#include <charconv>
#include <climits>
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

}  // namespace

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

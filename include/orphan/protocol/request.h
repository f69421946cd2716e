// A request on the control socket, as docs/protocol.md describes it.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "orphan/sys/clock.h"
#include "orphan/sys/result.h"

namespace orphan {

enum class Verb {
  kList,
  kHistory,
  kTop,
  kStatus,
  kTree,
  kWhy,
  kKeep,
  kReap,
  kRun,
  kPause,
  kResume,
  kReload,
  kConfig,
};

// Every member has an initialiser, so that `Request{.verb = ...}` may leave any out.
struct Request {
  Verb verb = Verb::kStatus;
  bool all = false;
  bool confirm = false;
  std::optional<pid_t> pid{};  // Positive, in the peer's PID namespace.
  std::optional<uint16_t> port{};
  std::string object{};  // A Docker id or name.
  std::optional<uint64_t> id{};
  std::optional<Duration> duration{};  // `seconds`, to the millisecond.
  std::optional<Duration> since{};     // `since_seconds`, likewise.
  size_t limit = 1000;                 // 0 is no limit.

  bool operator==(const Request&) const = default;
};

// Checks types, ranges and which fields the command takes. Never throws.
Result<Request> parse_request(std::string_view text);

// The inverse, without the newline. Fields that the command does not take are left out.
std::string format_request(const Request& request);

// Whether `text` can be a Docker id or name.
bool is_object_name(std::string_view text);

std::string error_reply(std::string_view message);

// A refusal of a request that was not looked at, and may be sent again.
std::string busy_reply(std::string_view message);

}  // namespace orphan

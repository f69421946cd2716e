// A request on the control socket, as docs/protocol.md describes it.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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
  kUnkeep,
  kReap,
  kReapListed,
  kAbandoned,
  kRun,
  kPause,
  kResume,
  kReload,
  kConfig,
  kPaths,
};

struct CommandSyntax {
  Verb verb;
  std::string_view name;
  std::array<std::string_view, 7> fields{};  // Those that it takes.
  std::string_view target{};  // In words, if exactly one of pid, port and object is needed.
};

inline constexpr CommandSyntax kCommands[] = {
    {Verb::kList, "list", {"all", "brief"}},
    {Verb::kHistory,
     "history",
     {"limit", "since_seconds", "since", "until", "filter", "all", "follow"}},
    {Verb::kTop, "top", {"since_seconds", "since", "until", "by"}},
    {Verb::kStatus, "status"},
    {Verb::kTree, "tree", {"pid"}},
    {Verb::kWhy, "why", {"pid", "port", "object"}, "one of pid, port and object"},
    {Verb::kKeep, "keep", {"pid"}, "pid"},
    {Verb::kUnkeep, "unkeep", {"pid"}, "pid"},
    {Verb::kReap, "reap", {"pid", "object", "confirm", "id"}, "one of pid and object"},
    {Verb::kReapListed, "reap-listed", {"pids", "seen_ns"}},
    {Verb::kAbandoned, "abandoned"},
    {Verb::kRun, "run"},
    {Verb::kPause, "pause", {"seconds"}},
    {Verb::kResume, "resume"},
    {Verb::kReload, "reload", {"rules"}},
    {Verb::kConfig, "config"},
    {Verb::kPaths, "paths"},
};

// An orphan must match each list that is not empty, and any one entry of it will do.
struct Filter {
  std::vector<uid_t> users{};
  std::vector<std::string> states{};
  std::vector<std::string> reasons{};
  std::vector<std::string> roots{};       // Text or a glob, anywhere in the command line.
  std::vector<std::string> commands{};    // Likewise.
  std::vector<std::string> namespaces{};  // A glob over the whole name.
  std::vector<std::string> pods{};        // Likewise.

  bool operator==(const Filter&) const = default;
};

// What `top` adds up.
enum class Grouping { kProgram, kUser, kNamespace };
inline constexpr std::array<std::string_view, 3> kGroupingNames = {"program", "user", "namespace"};
std::optional<Grouping> parse_grouping(std::string_view name);

inline constexpr size_t kMaxListedPids = 4096;

// Every member has an initialiser, so that `Request{.verb = ...}` may leave any out.
struct Request {
  Verb verb = Verb::kStatus;
  bool all = false;
  bool confirm = false;
  std::optional<pid_t> pid{};  // Positive, in the peer's PID namespace.
  std::optional<uint16_t> port{};
  std::string object{};  // The id or name of an ExternalObject.
  std::optional<uint64_t> id{};
  std::optional<Duration> duration{};  // `seconds`, to the millisecond.
  std::optional<Duration> since{};     // `since_seconds`, likewise.
  uint32_t limit = 1000;               // 0 is no limit.
  Filter filter{};
  bool follow = false;
  std::optional<WallTime> since_time{};  // `since`.
  std::optional<WallTime> until{};
  Grouping by = Grouping::kProgram;
  bool brief = false;  // Of what each orphan holds, only its ports and devices are wanted.
  std::vector<pid_t> pids{};
  std::optional<BootTime> seen_at{};   // `seen_ns`.
  std::optional<std::string> rules{};  // The text of a user's own.

  bool has_period() const { return since || since_time || until; }
  bool in_period(WallTime time, WallTime now) const;

  bool operator==(const Request&) const = default;
};

// Checks types, ranges and which fields the command takes. Never throws.
Result<Request> parse_request(std::string_view text);

// The inverse, without the newline. It leaves out defaults, and what the command does not take.
std::string format_request(const Request& request);

// Whether `text` can be the id or name of an ExternalObject.
bool is_object_name(std::string_view text);

}  // namespace orphan

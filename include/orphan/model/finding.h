// What orphand says about one leftover: the unit of `list`, history, the log and the metrics.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "orphan/model/activity.h"
#include "orphan/model/ending.h"
#include "orphan/model/holds.h"
#include "orphan/model/reason.h"
#include "orphan/model/workload.h"
#include "orphan/sys/clock.h"
#include "orphan/sys/text.h"

namespace orphan {

class JsonFields;

enum class State {
  kPending,
  kReaping,
  kSpared,
  kWouldReap,
  kStuck,
  kReaped,
  kRunning,      // Only from `why`, for a process that is no orphan.
  kUndecidable,  // Only from `replay`, where the verdict turns on something that was not stored.
};

// The public name, such as "would-reap".
std::string_view state_name(State state);
std::optional<State> parse_state(std::string_view name);

// A process as people know it.
struct Who {
  uint64_t id = 0;  // Never reused within a boot. A hexadecimal string in JSON.
  pid_t pid = 0;    // In the daemon's PID namespace; 0 (null in JSON) if it has none to show.
  uid_t uid = 0;    // Real.
  Command command;
  bool command_cut = false;
  uint32_t pid_namespace = 0;  // The inode of its own PID namespace,
  pid_t inner_pid = 0;         // and its pid there.
};

struct Root {
  Who who;
  Ending ending;
  std::optional<WallTime> ended_at;  // Empty while it lives, as under `max_age`.
  bool redacted = false;             // Another user's: only its ending is shown.

  // A process with no known parent has a root with nothing in it.
  bool known() const { return who.pid != 0 || !who.command.empty() || redacted || ended(); }
  bool ended() const { return ended_at || ending.exit_code || ending.signal; }
  std::string signal_text() const;
};

// A leftover that is not a process.
struct ExternalObject {
  std::string kind;  // "container" or "network".
  std::string id;
  std::string name;
  std::string image;
};

// What became of a process that was only reported.
struct Outcome {
  static constexpr const char* kRunning = "running";
  static constexpr const char* kEnded = "ended";
  static constexpr const char* kUsed = "used";

  std::string name;              // One of those. Empty if it was not followed.
  std::optional<WallTime> at{};  // When it ended, or was first seen at work.
  std::string detail{};          // How it ended, or what it did.
};

struct Finding {
  Who who;
  Root root;
  State state = State::kPending;
  Reason reason = Reason::kNone;
  std::string evidence;  // The reason in words.
  std::string rule;      // The rule that decided, if one did.
  uint64_t rss_bytes = 0;
  WallTime started_at;
  WallTime time;                     // When this was found, or when the first signal was sent.
  std::optional<int> signal;         // The last signal sent to it.
  bool zombie = false;               // It was reaped, but its new parent has not waited for it.
  std::optional<Activity> activity;  // Set while it is watched.
  std::optional<Workload> workload;
  std::optional<ExternalObject> object;
  std::optional<Holds> holds{};  // Where it was read.
  Reason cause = Reason::kNone;  // If it is only reported: the reason that would have reaped it.
  Outcome outcome{};
  std::string was{};     // In a replay: the state that it was given at the time.
  uint32_t account = 0;  // Whose share of the history it uses. Not in its JSON.
  uint64_t parent = 0;   // In a live listing: the id of its parent, while that runs.
  // It runs with more rights than its real uid, whose user may not learn what it holds or does.
  bool privileged = false;

  // The public names. Each is empty if there is none.
  std::string state_text() const;
  std::string reason_text() const;
  std::string activity_text() const;
  std::string signal_text() const;
};

// The orphan object of docs/protocol.md. Arguments are not masked here.
void json_fields(JsonFields& field, Finding& finding);
void json_fields(JsonFields& field, Outcome& outcome);
void json_fields(JsonFields& field, Root& root);
void json_fields_after_id(JsonFields& field, Root& root);
void json_fields(JsonFields& field, Who& who);
void json_fields(JsonFields& field, Workload& workload);
void json_fields(JsonFields& field, ExternalObject& object);

}  // namespace orphan

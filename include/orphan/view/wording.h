// The words and colours that all views share. The text is not escaped yet.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "orphan/protocol/replies.h"
#include "orphan/view/terminal.h"

namespace orphan::cli {

struct View {
  Terminal terminal;
  WallTime now = std::chrono::system_clock::now();
  bool user_names = true;  // False when the uids are another machine's.
};

// The name, or else the number. Looked up once for each uid; not for use by several threads.
const std::string& user_name(uid_t uid);
std::string describe_user(uid_t uid, const View& view);

// With empty names if it is in no pod.
const Workload& workload_of(const Finding& finding);

// The command line. `brief` leaves out the program's folder.
std::string describe_command(const Who& who, bool brief);
// The same, or "container web (nginx:1.25)".
std::string describe_leftover(const Finding& finding, bool brief);
// The same, or a stand-in for another user's process.
std::string describe_relative(const Root& relative, bool brief);

// "exit 1", "SIGKILL, out of memory", "running".
std::string describe_ending(const Root& relative);
Colour ending_colour(const Root& relative);

// "spared: nohup", "pending: working".
std::string describe_state(const Finding& finding);
Colour state_colour(std::string_view state);

// "4m12s"; empty for the zero time.
std::string describe_age(WallTime since, WallTime now);
// In local time, by strftime()'s `format`; empty for the zero time.
std::string describe_time(WallTime time, const char* format = "%F %T %Z");
// "until 2026-01-02 03:04:05 UTC (29m left)".
std::string describe_pause(std::optional<WallTime> until, WallTime now);

// "1 process", "2 processes".
std::string count_of(uint64_t count, std::string_view one, std::string_view many);

inline constexpr std::string_view kZombieCure =
    "A zombie has ended, but its new parent has not waited for it. Give its container a PID 1 that "
    "waits, such as tini (`docker run --init`), or set shareProcessNamespace: true on the pod.";
inline constexpr std::string_view kStuckCure =
    "A stuck process has survived SIGKILL. It ends when its cgroup is thawed, or when the disk or "
    "mount that it waits for answers: see /proc/PID/wchan.";

}  // namespace orphan::cli

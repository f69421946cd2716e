// What /proc/PID/stat and /proc/PID/status say. The name in them is untrusted.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "orphan/sys/clock.h"

namespace orphan {

struct ProcStat {
  pid_t pid = 0;
  std::string name;
  char state = 0;  // Of the leader.
  pid_t parent = 0;
  pid_t pgid = 0;
  pid_t sid = 0;
  dev_t terminal = 0;  // The device that controls its POSIX session, or 0.
  uint64_t threads = 0;
  uint64_t start_ticks = 0;  // With the pid, this names one process for a whole boot.
  uint64_t rss_bytes = 0;
  Duration cpu{0};
  Duration cpu_of_children{0};   // Those that it has waited for.
  uint64_t blocked_signals = 0;  // By the leader.
  uint64_t ignored_signals = 0;
  uint64_t caught_signals = 0;
  // Where exec put its arguments. Both are 0 for a caller who may not read its memory.
  uint64_t arguments_start = 0;
  uint64_t arguments_end = 0;
  bool is_thread = false;  // And not a leader.
  bool execed = false;     // Since its fork.
  // A digest of where exec put the program and its arguments, which a fork inherits. It is 0 during
  // an exec or an exit, and for a caller who may not read the process's memory.
  uint64_t image = 0;

  // The leader can exit first, and shows as a zombie while the other threads run on.
  bool leader_ended() const { return state == 'Z' || state == 'X'; }
  bool ended() const { return leader_ended() && threads <= 1; }
  bool blocks(int signal) const { return (blocked_signals >> (signal - 1) & 1) != 0; }
  bool ignores(int signal) const { return (ignored_signals >> (signal - 1) & 1) != 0; }
  bool catches(int signal) const { return (caught_signals >> (signal - 1) & 1) != 0; }
  // /proc gives the start in whole clock ticks, so it lies between these two.
  BootTime started_at() const;
  BootTime started_before() const;
};

struct ProcStatus {
  uid_t uid = 0;
  uid_t euid = 0;
  uid_t suid = 0;
  pid_t inner_pid = 0;  // In its own PID namespace.
  gid_t gid = 0;
  uint64_t pending_signals = 0;  // Sent to the process, not to one thread.
};

std::optional<ProcStat> parse_stat(std::string_view text);
std::optional<ProcStatus> parse_status(std::string_view text);

// Empty if the process has gone.
std::optional<ProcStat> read_stat(pid_t pid);
std::optional<ProcStatus> read_status(pid_t pid);

// Whether /proc belongs to this process's PID namespace. If not, its pids are other processes'.
bool proc_is_own();

// The entries whose names are numbers, as in /proc, /proc/PID/task and /proc/PID/fd.
std::vector<int> numbered_entries(const std::string& directory);

}  // namespace orphan

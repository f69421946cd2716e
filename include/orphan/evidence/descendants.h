// A table of the processes below this one, or below chosen ones, kept in memory and filled from
// /proc.
//
// For the former, the caller must be a child subreaper, so that nothing can leave, and must have no
// child that it waits for itself. A record keeps the parent under which it was first seen. One that
// had lost its parent by then is the root's child.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "orphan/model/placement.h"
#include "orphan/model/process.h"
#include "orphan/sys/proc_stat.h"

namespace orphan {

// Waits for this process's children that have ended, without blocking.
struct Collected {
  bool any = false;
  bool more = false;  // It still has children.
};
Collected collect_ended_children();

class Descendants {
 public:
  static constexpr ProcessId kRoot = 1;

  struct Entry {
    Process process{};
    ProcStat stat{};  // As last read.
    uint64_t image = 0;
    Placement placement{};
    std::vector<ProcessId> children{};
  };

  // `root` stands for the command, which has ended.
  explicit Descendants(const Process& root);
  // `tops` become the root's children. A process that loses its parent before a scan is missed.
  Descendants(const Process& root, const std::vector<ProcStat>& tops);

  static ProcessId id_of(const ProcStat& stat) {
    return stat.start_ticks << ORPHAN_PID_BITS | static_cast<uint64_t>(stat.pid);
  }

  // Reads all of /proc. Returns false if processes came or went too fast to be sure of having all.
  bool scan();
  // Looks only at the pids that were given out last, which takes microseconds.
  void probe();
  // Reads one process again, and notes an exec or its end.
  orphan_presence refresh(ProcessId id);

  // A record lasts at least while its process or any descendant lives.
  Entry* find(ProcessId id);
  // Those that had not ended when they were last read, parents first.
  std::vector<Entry*> live();
  // Whether a descendant has had this pid.
  bool has_seen(pid_t pid) const { return by_pid_.contains(pid); }

 private:
  Entry* adopt(const ProcStat& stat, Entry& parent);
  Entry* parent_of(const ProcStat& stat);
  std::vector<Entry*> in_order();
  void prune();

  const std::optional<pid_t> self_;  // Empty if the tops were chosen.
  std::map<ProcessId, Entry> entries_;
  std::unordered_map<pid_t, ProcessId> by_pid_;
  pid_t probed_ = 0;
};

}  // namespace orphan

// The table of processes that the kernel keeps for the daemon, kept here in memory and filled from
// /proc. It needs no privilege.
//
// A record keeps the parent under which it was first seen, so a table that is scanned again and
// again knows who launched what. A process that had lost its launcher before then gets a stand-in
// for it. That is assumed to have exited 0, which is the ending that spares most.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "orphan/model/finding.h"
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

class ProcTable {
 public:
  static constexpr ProcessId kCommand = 1;

  struct Entry {
    // ORPHAN_UNDESCRIBED says that the record has only the program's name, or nothing.
    Process process{};
    ProcStat stat{};  // As last read. Empty for a stand-in.
    std::set<ProcessId> children{};
    uint64_t image = 0;  // The last ProcStat::image that could be read.
    // When it was last known to be running. It ended between this and the time in its record.
    BootTime running_at{};

    // What ProcSource has learnt.
    bool identified = false;                  // The record has its uid, inner pid and cgroups.
    std::optional<bool> opt_out_in_memory{};  // See environment.h.
    std::optional<BootTime> last_used{};      // See ProcFiles::read().

    // What a daemon has said.
    Placement placement{};
    bool judged_by_daemon = false;   // Which saw its launcher and its first environment.
    std::optional<Root> known_as{};  // For a stand-in.
  };

  // Holds every process that this user may see.
  ProcTable() = default;
  // Holds only the descendants of this process, which must be a child subreaper and must have no
  // child that it waits for itself. Its children become those of `command`, with the id kCommand.
  explicit ProcTable(const Process& command);

  bool is_below_command() const { return below_command_; }

  // Adds the new processes and ends the records of those that have gone. It reads nothing of the
  // others. Returns false if processes came or went too fast to be sure of having all.
  bool scan();
  // Looks only at the pids that were given out last, which takes microseconds.
  void probe();
  // Reads one process again, and notes an exec or its end.
  orphan_presence refresh(ProcessId id);

  // A record lasts at least while its process or any descendant lives.
  Entry* find(ProcessId id);
  // Null unless it was running when it was last read.
  Entry* find_live(pid_t pid);
  // The live processes, oldest first.
  std::vector<Entry*> live();
  // The live ones among this process and its descendants, parents first.
  std::vector<Entry*> live_from(ProcessId top);
  // Whether it lives and its launcher does not.
  bool is_orphan(const Entry& entry);
  // Whether a process of the table has had this pid. Only for the table below a command.
  bool has_seen(pid_t pid) const { return pids_seen_.contains(pid); }

  // Makes it the child of this launcher, which a daemon saw end.
  void set_launcher(Entry& entry, const Root& launcher);
  // A hash of all its cgroups.
  static uint32_t cgroups_of(std::string_view text);

 private:
  // A directory in /proc gets a new inode number when its pid is reused.
  struct Listed {
    uint64_t inode = 0;
    ProcessId id = 0;  // 0 if it is not in the table.
  };
  using Newcomers = std::map<pid_t, ProcStat>;

  Newcomers list_newcomers();
  bool is_parent_certain(const ProcStat& stat, Entry* parent);
  bool admit(const ProcStat& stat);
  bool seems_adopted(const ProcStat& stat, const Entry* parent);
  bool is_oldest_in_cgroup(const ProcStat& stat, uint32_t cgroups);
  Entry* stand_in_for(const ProcStat& stat, const Entry* parent);
  Entry& add_stand_in(ProcessId id, const ProcStat& orphan, uint32_t cgroups);
  void move_below(Entry& entry, Entry* parent);
  void prune();

  const bool below_command_ = false;
  std::unordered_map<ProcessId, Entry> entries_;
  std::unordered_map<pid_t, Listed> listed_;
  std::set<pid_t> pids_seen_;
  std::unordered_map<uint32_t, ProcessId> oldest_by_cgroups_;  // Filled at most once in a scan.
  pid_t probed_ = 0;
  uint32_t scans_ = 0;
  BootTime last_scan_;  // When the last finished scan began.
};

}  // namespace orphan

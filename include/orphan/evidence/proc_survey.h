// Evidence about processes whose past is unknown, from /proc alone.
//
// Each tree gets a stand-in for the parent that it has lost. That is assumed to have exited 0,
// which is the ending that spares most.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "orphan/evidence/proc_files.h"
#include "orphan/evidence/proc_source.h"
#include "orphan/model/evidence.h"

namespace orphan {

class ProcSurvey {
 public:
  struct Look {
    Evidence evidence;  // The root's children are the stand-ins, with one child each.
    std::map<ProcessId, BootTime> last_used;  // See ProcFiles::read().
  };

  // Notes which processes there are. The rest of the survey is of those and their descendants.
  ProcSurvey();

  // Null unless it ran at the start.
  const ProcStat* find(pid_t pid) const;
  // Those that init or a subreaper seems to have adopted and whose stdout is dead. None leads a
  // POSIX session, and none is above this process.
  std::vector<pid_t> strays() const;
  // The other adopted processes of their POSIX sessions, where a pipe or socket could join them.
  std::vector<pid_t> neighbours_of(const std::vector<pid_t>& strays) const;

  // Chooses the trees that look() covers.
  void follow(const std::vector<pid_t>& tops);
  Look look();
  // Of a process of the last look.
  const ProcStat& stat_of(ProcessId id) { return table_.value().find(id)->stat; }

 private:
  bool seems_adopted(const ProcStat& stat) const;
  bool is_main_child_of_init(const ProcStat& stat) const;
  bool is_oldest_in_cgroup(const ProcStat& stat);
  std::optional<Facts> read_facts(Descendants::Entry& entry, ProcFiles& files, Look& look);
  Process stand_in_for(const Descendants::Entry& top, const Facts& facts);

  std::unordered_map<pid_t, ProcStat> all_;
  std::unordered_map<std::string, const ProcStat*> oldest_by_cgroup_;
  ProcReader reader_;
  std::optional<Descendants> table_;
};

}  // namespace orphan

// Reaps what is left below this process, with the daemon's own reaper, judge and gate.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "daemon_link.h"
#include "leftovers.h"
#include "orphan/evidence/proc_source.h"
#include "orphan/reaper/reaper.h"

namespace orphan::ctl {

// The caller is a child subreaper, with its signals blocked by a Wrapper.
class CleanUp : private EventSink {
 public:
  // `command` has ended.
  CleanUp(const Process& command, Config config, DaemonLink& daemon);

  // Returns when all that was signalled has gone or is stuck, and adds what it found.
  void run(Leftovers& leftovers);
  // The signal that cut the grace period short, or 0.
  int interrupted_by() const { return interrupted_by_; }

 private:
  void signalled(const Finding& victim, Duration latency) override;
  void settled(const Finding& finding) override;

  void take_stock();
  bool reap();
  void start_reaper();
  void heed(const siginfo_t& signal);
  bool all_judged();
  bool inherit_verdict(Finding& finding);

  DaemonLink& daemon_;
  std::shared_ptr<const Config> config_;
  Descendants table_;
  ProcReader reader_;
  ProcSource source_;
  Restraints restraints_;
  VerdictNotes notes_;
  Gate gate_;
  std::optional<Reaper> reaper_;
  BootTime wake_ = BootTime::max();
  int interrupted_by_ = 0;

  std::map<ProcessId, Leftover> found_;
  std::map<ProcessId, ProcessId> parents_;  // Before the first signal.
  std::set<ProcessId> awaited_;
};

}  // namespace orphan::ctl

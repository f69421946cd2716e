// Drives the Reaper and the gate on evidence from /proc, with no event loop. `run`, `clean`, `reap`
// and `orphand --user` all reap through this.
#pragma once

#include <functional>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "orphan/evidence/survey.h"
#include "orphan/reaper/reaper.h"

namespace orphan {

class ProcReaper {
 public:
  // `config` is whichever is in force. All must outlive this.
  ProcReaper(ProcSource& source, const std::shared_ptr<const Config>& config,
             Restraints& restraints, EventSink& events, Gate::Sender sender = send_through_pidfd);

  // Has what this ended process left judged.
  void notice(ProcessId launcher);
  void reap_by_hand(ProcessId target);
  // Looks at every open session again.
  void review();
  // Does what is due. Returns when to call it again, or BootTime::max() if no session is open.
  BootTime advance();
  // Whether the planner has said what this process is being given time for.
  bool is_given_time(ProcessId id) const;

 private:
  ProcSource& source_;
  VerdictNotes notes_;
  Gate gate_;
  BootTime wake_ = BootTime::max();
  Reaper reaper_;
};

// Sleeps for at most that long. Returns true if somebody is out of patience: all waits then end.
using Sleep = std::function<bool(Duration)>;

// Reaps `targets` and their descendants, and returns when all that was signalled has gone or is
// stuck. The target ProcTable::kCommand stands for all that the command left; others are reaped by
// hand.
//
// `listed` has those that were there before, parents first. Each gets its outcome, those that ended
// by themselves are removed, and those that were forked meanwhile are added. Returns false if
// processes came and went too fast to be followed.
bool reap_and_wait(ProcSource& source, Config config, std::span<const ProcessId> targets,
                   std::vector<Listed>& listed, const Sleep& sleep);

// Offers the pids to a daemon, and returns those that it is going to reap.
using HandOver = std::function<std::set<pid_t>(const std::vector<pid_t>&)>;

// Reaps by hand those that are listed and are not in dry run, and no other process that the table
// already has. One that another caller is reaping is left to it, and removed from the list.
void reap_listed(ProcSource& source, const Config& config, std::vector<Listed>& listed,
                 const HandOver& hand_over = {});

// Fails if the kernel or a sandbox gives no pidfds, without which nothing is signalled.
Result<> check_pidfds();

}  // namespace orphan

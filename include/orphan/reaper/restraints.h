// What holds back reaping on the whole machine: a pause, the backlog of a dry run and the rate
// limit. Processes and other objects answer to the same ones. For the event loop's thread.
#pragma once

#include <map>

#include "orphan/model/reason.h"
#include "orphan/reaper/dry_runs.h"
#include "orphan/reaper/pause.h"
#include "orphan/reaper/rate_limit.h"

namespace orphan {

struct Session;

// Leaving a dry run or a pause never reaps its backlog. Each `time` is that of a root's end.
struct Restraints {
  Restraints() = default;
  explicit Restraints(const std::string& state_dir)
      : pause(state_dir), dry_runs(state_dir + "/dry-runs") {}

  // Puts in dry run each member that an earlier configuration would only have reported.
  void hold_backlog(Session& session, BootTime time) const;
  // Whether that goes for this orphan or Docker object, for some of this user's, or for all.
  bool holds_back(const Subject& subject, BootTime time) const;
  bool has_backlog(BootTime time, uid_t uid) const;
  bool all_dry(BootTime time) const { return time < dry_run_until || dry_runs.held_all(time); }

  // Why a leak is only reported, whatever rules match it: kDryRun, kPaused or kNone.
  Reason hold_for(BootTime time) const;

  Pause pause;
  RateLimit rate_limit;
  DryRuns dry_runs;
  std::map<uid_t, DryRuns> user_dry_runs;  // Of each user's own rules.
  BootTime dry_run_until;  // When a dry run ended that an earlier release noted in the pins.
};

}  // namespace orphan

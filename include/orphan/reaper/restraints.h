// What holds back reaping on the whole machine: a pause, the backlog of a dry run and the rate
// limit. Processes and other objects answer to the same ones. For the event loop's thread.
#pragma once

#include "orphan/model/reason.h"
#include "orphan/reaper/pause.h"
#include "orphan/reaper/rate_limit.h"

namespace orphan {

struct Restraints {
  Restraints() = default;
  explicit Restraints(const std::string& state_dir) : pause(state_dir) {}

  // Why the leaks of a failure at `time` are only reported: kDryRun, kPaused or kNone. Leaving a
  // dry run or a pause never reaps its backlog.
  Reason hold_for(BootTime time) const {
    if (time < dry_run_until) return Reason::kDryRun;
    return pause.covers(time) ? Reason::kPaused : Reason::kNone;
  }

  Pause pause;
  RateLimit rate_limit;
  BootTime dry_run_until;  // When a dry run last ended.
};

}  // namespace orphan

// Sees the evidence behind the verdicts, which the event sinks do not.
#pragma once

#include <optional>
#include <unordered_set>

#include "orphan/judge/plan.h"
#include "orphan/model/holds.h"

namespace orphan {

// Called on the event loop, and ahead of the signals, so no method may wait for anything.
class SessionObserver {
 public:
  // What the observer remembers of one session.
  struct Trail {
    std::unordered_set<ProcessId> weighed;  // Those that a snapshot has shown as pending.
    unsigned snapshots = 0;
  };

  virtual ~SessionObserver() = default;

  // For each plan that covers a whole session.
  virtual void planned(const Planning& planning, Trail& trail) = 0;
  // For a member that gets its verdict.
  virtual std::optional<Holds> holds_of(const Member& /*member*/) { return std::nullopt; }
};

}  // namespace orphan

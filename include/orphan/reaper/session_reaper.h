// Deals with one session in rounds, until nothing is left to do. A round collects the evidence,
// plans, and acts on the plan.
#pragma once

#include <memory>
#include <optional>

#include "orphan/judge/plan.h"
#include "orphan/reaper/context.h"
#include "orphan/reaper/fork_stopper.h"
#include "orphan/reaper/orphans.h"
#include "orphan/reaper/routine.h"
#include "orphan/reaper/session_observer.h"

namespace orphan {

// How many of its orphans a session may deal with before the others have a turn. A victim takes
// about 0.1 ms.
constexpr size_t kOrphansPerTurn = 128;

class SessionReaper {
 public:
  // `progress` gives when it arose, its share of `splay`, and why its leaks are only to be
  // reported, if they are. `inherited` says that an earlier daemon may have begun on it.
  SessionReaper(ReaperContext& context, SessionKey key, Account account, std::optional<Order> order,
                Progress progress, bool inherited = false);

  // Takes one turn, and returns when it wants the next. That is BootTime::max() while it waits for
  // its evidence, and nothing once it is finished.
  std::optional<BootTime> take_turn();

  // Something has changed, such as the configuration or one of its members.
  void review() { round_by(now()); }
  void port_wanted(ProcessId watched);

  Account account() const { return account_; }
  bool has_victims() const { return orphans_.followed() > 0; }

 private:
  struct Round;

  // Boot time less the time spent suspended since the session was opened, in which no wait runs.
  BootTime now() const { return context_.processes.now() - slept(); }
  Duration slept() const { return context_.processes.suspended() - suspended_before_; }

  Routine run();
  std::shared_ptr<Round> collect();
  bool make_plan(Round& round);
  void take_over(const Session& session);
  void act(Round& round);
  void finish(Round& round);
  void check_victims(std::span<const ProcessId> victims);
  bool may_stop_hoppers(const Session& session) const;
  void round_by(BootTime time);

  ReaperContext& context_;
  const SessionKey key_;
  const Account account_;
  const std::optional<Order> order_;
  const Duration suspended_before_;
  Progress progress_;
  Orphans orphans_;
  bool inherited_;
  bool admitted_ = false;  // By the rate limit.
  SessionObserver::Trail trail_;

  BootTime round_at_;  // This and the next are BootTime::max() while none is wanted.
  BootTime check_at_ = BootTime::max();
  BootTime signalled_at_;  // Of the last signal.
  BootTime rested_at_;     // Rounds that nothing calls for wait until then.
  Duration round_cost_{0};

  OutrunCounter outrun_;
  unsigned refills_ = 0;  // The rounds that found new members past their deadline.
  std::optional<ForkStopper> stopper_;

  Routine routine_;
};

}  // namespace orphan

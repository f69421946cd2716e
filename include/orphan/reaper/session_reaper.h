// Deals with one session: collects the evidence, plans, and has the plan carried out, again and
// again until nothing is left to do.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "orphan/reaper/fork_stopper.h"
#include "orphan/reaper/orphans.h"
#include "orphan/reaper/plan_turns.h"
#include "orphan/reaper/session_observer.h"

namespace orphan {

class SessionReaper {
 public:
  // `progress` gives when it arose, its share of `splay`, and why its leaks are only to be
  // reported, if they are. `inherited` says that an earlier daemon may have begun on it.
  SessionReaper(ReaperContext& context, SessionKey key, Account account, std::optional<Order> order,
                Progress progress, bool inherited = false);

  // Returns when it wants to be advanced again. That is BootTime::max() while it only waits for its
  // evidence or the doorbell, and nothing once it is finished. A huge session does a part of its
  // work, and asks to go on at once.
  std::optional<BootTime> advance();

  // Each of these makes it due.
  void victim_ended(ProcessId id, bool left_something);
  void port_wanted(ProcessId watched);
  // What it has seen may be out of date, or was ruled on under another configuration.
  void invalidate();

  Account account() const { return account_; }
  bool has_victims() const { return orphans_.followed() > 0; }

 private:
  // Boot time less the time spent suspended since the session was opened, in which no wait runs.
  BootTime now() const { return context_.processes.now() - slept(); }
  Duration slept() const { return context_.processes.suspended() - suspended_before_; }

  bool has_work_in_hand() const { return execution_ || round_; }
  void begin_poll();
  void continue_poll();
  bool follow_departures();
  void sweep();
  void finish_sweep();
  std::optional<ForkStopper::Below> what_to_stop() const;
  bool may_stop_hoppers() const;
  void take_over();
  Plan make_plan(size_t from, BootTime at);
  void begin_plan(Plan plan, BootTime at, bool of_sweep);
  void continue_plan();
  void finish_plan();
  void sweep_by(BootTime time);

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

  // A sweep whose evidence is being collected, perhaps on another thread.
  struct Collection;
  std::shared_ptr<Collection> collection_;
  std::optional<ForkStopper> stopper_;

  // The last evidence, kept only while victims are awaited or the session outruns the sweeps.
  struct Sweep {
    std::shared_ptr<const Config> config;
    Session session;
    BootTime at;
  };
  std::unique_ptr<Sweep> last_;
  Duration sweep_cost_{0};
  OutrunCounter outrun_;
  unsigned kill_rounds_ = 0;  // Those that found new members past their deadline.
  std::deque<ProcessId> departed_;

  // A plan for `last_` that is being carried out. However long its steps wait for their turn, the
  // gate checks each signal against the present.
  struct Execution {
    PlanTurns turns;
    BootTime start;  // Every step is taken as of this time, so that a late one is no harsher.
    bool of_sweep = false;  // It covers the whole session.
    bool refilled = false;
    Orphans::Freeze freeze = Orphans::Freeze::kNobody;
    Orphans::Result result{};
    bool invalidated = false;
  };
  std::optional<Execution> execution_;

  // A look at the victims that is under way.
  struct PollRound {
    std::vector<ProcessId> waiting;
    BootTime start;
    bool eventful = false;  // Some were awaited, or have gone.
  };
  std::optional<PollRound> round_;

  std::optional<BootTime> sweep_at_;
  std::optional<BootTime> poll_at_;
  std::optional<BootTime> poll_by_;  // However many signals put the poll off.
  Duration poll_interval_{0};
};

}  // namespace orphan

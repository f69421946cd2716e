// Keeps the open cases and gives each its turn.
#pragma once

#include <map>
#include <random>
#include <set>

#include "orphan/reaper/session_reaper.h"
#include "orphan/sys/event_loop.h"

namespace orphan {

class Reaper {
 public:
  struct Parts {
    const ProcessTable& table;
    Inspector& inspector;
    FactReader& finder;
    VerdictNotes& notes;
    EventSink& observer;
    const Pause& pause;
    RateLimit& rate_limit;
  };

  // Failures before `dry_run_until` are only reported.
  static Result<std::unique_ptr<Reaper>> start(EventLoop& loop, const Parts& parts,
                                               std::shared_ptr<const Config> config,
                                               BootTime dry_run_until);

  void reconfigure(std::shared_ptr<const Config> config, BootTime dry_run_until);

  // This process has ended and left something. Being told twice does no harm.
  void notice(const Process& ended);
  void open(const Order& order);
  // Looks at every open case again, after a loss or a change of mode.
  void review();

  // Advances the cases that are due, for one time slice.
  void run();

 private:
  struct Entry {
    SessionReaper work;
    std::optional<BootTime> due{};
  };

  Reaper(const Parts& parts, const std::shared_ptr<const Config>& config);
  Reason hold_for(const Process& root);
  void add(CaseKey key, const std::optional<Order>& order, BootTime since, Reason hold);
  void schedule(CaseKey key, BootTime time);
  void advance(CaseKey key);
  void poll_victims();
  void drop_vanished_cases();

  const Parts parts_;
  EvidenceCollector surveyor_;
  Victims victims_;
  CaseContext context_;
  Duration shortest_linger_{0};
  BootTime dry_run_until_;

  std::map<CaseKey, Entry> cases_;
  std::set<std::pair<BootTime, CaseKey>> agenda_;
  size_t drop_at_ = 0;
  Subscription timer_;
  Subscription poll_timer_;
  std::optional<BootTime> poll_by_;  // At the latest; empty while no poll is due.
  Duration poll_interval_{0};
  std::minstd_rand random_{std::random_device{}()};
};

}  // namespace orphan

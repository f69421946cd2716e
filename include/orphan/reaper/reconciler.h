// Brings the table back in line with the kernel's own processes: at the start, after a loss, and
// now and then in case one went uncounted.
#pragma once

#include <functional>
#include <unordered_map>

#include "orphan/kernel/tracker.h"
#include "orphan/sys/event_loop.h"
#include "orphan/sys/proc_reader.h"

namespace orphan {

class Reconciler {
 public:
  struct Callbacks {
    // An ended root that has not been dealt with, or a process that is being reaped by order.
    std::function<void(const Process&)> unfinished;
    // One that an earlier daemon stopped and did not reap.
    std::function<void(const Process&)> stopped;
    std::function<void()> done;
    std::function<void()> upkeep;  // At each periodic check.
  };

  static Result<std::unique_ptr<Reconciler>> start(EventLoop& loop, Tracker& tracker,
                                                   Inspector& inspector, ProcReader& reader,
                                                   Callbacks callbacks);

  Result<> run();
  // Runs if something was lost since the last time: now, or as soon as its share of time allows.
  void check();

 private:
  Reconciler(Tracker& tracker, Inspector& inspector, ProcReader& reader, Callbacks callbacks)
      : tracker_(tracker),
        inspector_(inspector),
        reader_(reader),
        callbacks_(std::move(callbacks)) {}
  bool loss_reported() const;
  void warn_of(const Losses& losses, BootTime now);
  void discard_unreferenced(std::unordered_map<ProcessId, uint32_t> childless);
  Result<> fill_in_commands();

  Tracker& tracker_;
  Inspector& inspector_;
  ProcReader& reader_;
  const Callbacks callbacks_;
  Subscription timer_;

  Losses handled_;
  BootTime ran_at_;
  BootTime rest_until_;
  bool follow_up_ = false;
  std::optional<BootTime> warned_at_;
  std::unordered_map<ProcessId, uint32_t> suspects_;  // Ended and childless, with their `refs`.
};

}  // namespace orphan

// Finds the processes that are older than a rule's `max_age`. It is idle if no rule has one.
#pragma once

#include <functional>
#include <memory>
#include <unordered_set>

#include "orphan/core/session.h"
#include "orphan/daemon/fact_finder.h"
#include "orphan/sys/event_loop.h"
#include "orphan/tracker/table.h"

namespace orphan {

class AgeWatch {
 public:
  static Result<std::unique_ptr<AgeWatch>> start(EventLoop& loop, const ProcessTable& table,
                                                 FactFinder& finder,
                                                 std::function<void(const Order&)> too_old);

  void configure(std::shared_ptr<const Config> config);

 private:
  AgeWatch(const ProcessTable& table, FactFinder& finder, std::function<void(const Order&)> too_old)
      : table_(table), finder_(finder), too_old_(std::move(too_old)) {}
  void scan();

  const ProcessTable& table_;
  FactFinder& finder_;
  const std::function<void(const Order&)> too_old_;
  Subscription timer_;
  std::shared_ptr<const Config> config_;
  Duration shortest_{0};
  std::unordered_set<ProcessId> reported_;
};

}  // namespace orphan

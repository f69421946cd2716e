// Finds the processes that are older than a rule's `max_age`. It is idle if no rule has one.
#pragma once

#include <functional>
#include <memory>
#include <unordered_set>

#include "orphan/evidence/fact_reader.h"
#include "orphan/kernel/table.h"
#include "orphan/model/evidence.h"
#include "orphan/rules/config.h"
#include "orphan/sys/event_loop.h"

namespace orphan {

class AgeScanner {
 public:
  static Result<std::unique_ptr<AgeScanner>> start(EventLoop& loop, const ProcessTable& table,
                                                   FactReader& finder,
                                                   std::function<void(const Order&)> too_old);

  void configure(std::shared_ptr<const Config> config);

 private:
  AgeScanner(const ProcessTable& table, FactReader& finder,
             std::function<void(const Order&)> too_old)
      : table_(table), finder_(finder), too_old_(std::move(too_old)) {}
  void scan();

  const ProcessTable& table_;
  FactReader& finder_;
  const std::function<void(const Order&)> too_old_;
  Subscription timer_;
  std::shared_ptr<const Config> config_;
  Duration shortest_{0};
  std::unordered_set<ProcessId> reported_;
};

}  // namespace orphan

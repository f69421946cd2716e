// Answers the kernel side's ring buffer before anything else, but not to the exclusion of all else.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "orphan/kernel/tracker.h"
#include "orphan/sys/event_loop.h"

namespace orphan {

class WakeupReader {
 public:
  using Answer = std::function<void(std::span<const ProcessId>)>;

  static Result<std::unique_ptr<WakeupReader>> start(EventLoop& loop, Tracker& tracker,
                                                     Answer answer);

 private:
  WakeupReader(Tracker& tracker, Answer answer) : tracker_(tracker), answer_(std::move(answer)) {}
  void on_readable();

  Tracker& tracker_;
  const Answer answer_;
  Subscription on_readable_;
  Subscription on_rested_;
  std::vector<ProcessId> ids_;
  Duration busy_{0};  // Since the last rest.
};

}  // namespace orphan

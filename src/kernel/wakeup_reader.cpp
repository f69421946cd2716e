#include "orphan/kernel/wakeup_reader.h"

#include <sys/epoll.h>

namespace orphan {
namespace {

// A ring that is never empty would keep the control socket from ever having a turn.
constexpr Duration kBusyLimit = std::chrono::milliseconds(20);
constexpr Duration kRest = std::chrono::milliseconds(1);

}  // namespace

Result<std::unique_ptr<WakeupReader>> WakeupReader::start(EventLoop& loop, Tracker& tracker,
                                                          Answer answer) {
  std::unique_ptr<WakeupReader> doorbell(new WakeupReader(tracker, std::move(answer)));
  WakeupReader* self = doorbell.get();
  auto watch = loop.watch(tracker.doorbell_fd(), EPOLLIN, Urgency::kReaping,
                          [self](uint32_t) { self->on_readable(); });
  if (!watch) return watch.error();
  self->on_readable_ = std::move(*watch);
  auto timer = loop.timer(Urgency::kReaping, [self] { self->on_readable_->wait_for(EPOLLIN); });
  if (!timer) return timer.error();
  self->on_rested_ = std::move(*timer);
  return doorbell;
}

void WakeupReader::on_readable() {
  const BootTime start = BootClock::now();
  ids_.clear();
  tracker_.drain_doorbell(ids_);
  answer_(ids_);
  busy_ += BootClock::now() - start;
  if (busy_ < kBusyLimit) return;
  busy_ = {};
  on_readable_->cancel();
  on_rested_->fire_after(kRest);
}

}  // namespace orphan

// The daemon's one event loop, over sd-event.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "orphan/sys/clock.h"
#include "orphan/sys/fd.h"
#include "orphan/sys/result.h"

struct sd_event;
struct sd_event_source;

namespace orphan {

// Of the sources that are ready, the most urgent runs first, one for each turn of the loop.
enum class Urgency { kReaping = -10, kNormal = 0, kBackground = 10 };

// A subscription, which ends when this is destroyed. Its own callback may destroy it.
class EventSource {
 public:
  EventSource() = default;
  EventSource(const EventSource&) = delete;
  EventSource& operator=(const EventSource&) = delete;
  ~EventSource();

  void wait_for(uint32_t epoll_events);  // Descriptors only.
  void fire_at(BootTime time);           // Timers only; fires once.
  void fire_after(Duration delay) { fire_at(BootClock::now() + delay); }
  void cancel();

 private:
  friend class EventLoop;
  static int dispatch(void* self, uint32_t events);

  sd_event_source* source_ = nullptr;
  std::function<void(uint32_t)> callback_;
  std::string entry_;  // Folders only.
};
using Subscription = std::unique_ptr<EventSource>;

class EventLoop {
 public:
  static Result<std::unique_ptr<EventLoop>> create();
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;
  ~EventLoop();

  // The descriptor must outlive the subscription.
  Result<Subscription> watch(int fd, uint32_t epoll_events, Urgency urgency,
                             std::function<void(uint32_t)> callback);
  // For changes to the folder itself and to `entry` in it, or to any entry if that is empty.
  // PathWatch is built on this.
  Result<Subscription> watch_folder(const std::string& folder, const std::string& entry,
                                    std::function<void()> callback);
  // Idle until fire_at().
  Result<Subscription> timer(Urgency urgency, std::function<void()> callback);
  // Blocks the signal in this thread, so call it before any other thread starts.
  Result<Subscription> on_signal(int number, std::function<void()> callback);

  // Runs `task` on the loop. This is the only method that other threads may call.
  void post(std::function<void()> task);

  // Also feeds systemd's watchdog, if the unit has one.
  Result<> run();
  void stop();

 private:
  EventLoop() = default;
  void run_posted();

  sd_event* event_ = nullptr;
  UniqueFd wakeup_;
  Subscription on_wakeup_;
  std::mutex mutex_;
  std::vector<std::function<void()>> posted_;
};

// Fires once each time that it is set. Its own callback may destroy it.
class Timer {
 public:
  // Throws if there is no memory for it.
  Timer(EventLoop& loop, Urgency urgency, std::function<void()> callback);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;

  void fire_after(Duration delay);
  // Leaves it alone if it is set to fire earlier.
  void fire_by(BootTime time);
  void cancel();

 private:
  Subscription source_;
  BootTime due_ = BootTime::max();
};

}  // namespace orphan

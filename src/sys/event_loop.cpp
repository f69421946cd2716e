#include "orphan/sys/event_loop.h"

#include <sys/eventfd.h>
#include <systemd/sd-event.h>

#include <csignal>
#include <new>

namespace orphan {

EventSource::~EventSource() {
  sd_event_source_disable_unref(source_);
}

int EventSource::dispatch(void* self, uint32_t events) {
  // A copy, because the callback may destroy its own source.
  const auto callback = static_cast<EventSource*>(self)->callback_;
  callback(events);
  return 0;
}

void EventSource::wait_for(uint32_t epoll_events) {
  sd_event_source_set_io_events(source_, epoll_events);
  sd_event_source_set_enabled(source_, SD_EVENT_ON);
}

void EventSource::fire_at(BootTime time) {
  const Duration local = time.time_since_epoch() + BootClock::namespace_offset();
  sd_event_source_set_time(source_, std::chrono::ceil<std::chrono::microseconds>(local).count());
  sd_event_source_set_enabled(source_, SD_EVENT_ONESHOT);
}

void EventSource::cancel() {
  sd_event_source_set_enabled(source_, SD_EVENT_OFF);
}

Result<std::unique_ptr<EventLoop>> EventLoop::create() {
  std::unique_ptr<EventLoop> loop(new EventLoop);
  if (const int status = sd_event_new(&loop->event_); status < 0) {
    return errno_error("cannot create the event loop", -status);
  }
  loop->wakeup_ = UniqueFd(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  auto source = loop->watch(loop->wakeup_.get(), EPOLLIN, Urgency::kNormal,
                            [self = loop.get()](uint32_t) { self->run_posted(); });
  if (!source) return source.error();
  loop->on_wakeup_ = std::move(*source);
  // The first timer opens the descriptor that all share, so that later ones need only memory.
  if (auto first = loop->timer(Urgency::kNormal, [] {}); !first) return first.error();
  return loop;
}

EventLoop::~EventLoop() {
  posted_.clear();
  on_wakeup_.reset();
  sd_event_unref(event_);
}

Result<Subscription> EventLoop::watch(int fd, uint32_t epoll_events, Urgency urgency,
                                      std::function<void(uint32_t)> callback) {
  auto source = std::make_unique<EventSource>();
  source->callback_ = std::move(callback);
  const auto handler = [](sd_event_source*, int, uint32_t events, void* self) {
    return EventSource::dispatch(self, events);
  };
  const int status =
      sd_event_add_io(event_, &source->source_, fd, epoll_events, handler, source.get());
  if (status < 0) return errno_error("cannot watch a descriptor", -status);
  sd_event_source_set_priority(source->source_, static_cast<int>(urgency));
  return source;
}

Result<Subscription> EventLoop::watch_folder(const std::string& folder, const std::string& entry,
                                             std::function<void()> callback) {
  constexpr uint32_t kChanges = IN_CREATE | IN_DELETE | IN_MOVE | IN_ATTRIB | IN_CLOSE_WRITE |
                                IN_DELETE_SELF | IN_MOVE_SELF | IN_ONLYDIR;
  auto source = std::make_unique<EventSource>();
  source->callback_ = [callback = std::move(callback)](uint32_t) { callback(); };
  source->entry_ = entry;
  const auto handler = [](sd_event_source*, const inotify_event* event, void* self) {
    const std::string& wanted = static_cast<EventSource*>(self)->entry_;
    const bool matters = event->len == 0 || wanted.empty() || wanted == event->name;
    return matters ? EventSource::dispatch(self, event->mask) : 0;
  };
  const int status = sd_event_add_inotify(event_, &source->source_, folder.c_str(), kChanges,
                                          handler, source.get());
  if (status < 0) return errno_error("cannot watch " + folder + " for changes", -status);
  sd_event_source_set_priority(source->source_, static_cast<int>(Urgency::kBackground));
  return source;
}

Result<Subscription> EventLoop::timer(Urgency urgency, std::function<void()> callback) {
  auto source = std::make_unique<EventSource>();
  source->callback_ = [callback = std::move(callback)](uint32_t) { callback(); };
  const auto handler = [](sd_event_source*, uint64_t, void* self) {
    return EventSource::dispatch(self, 0);
  };
  constexpr uint64_t kAccuracyUs = 1;  // The default would be a quarter of a second.
  const int status = sd_event_add_time(event_, &source->source_, CLOCK_BOOTTIME, UINT64_MAX,
                                       kAccuracyUs, handler, source.get());
  if (status < 0) return errno_error("cannot create a timer", -status);
  sd_event_source_set_priority(source->source_, static_cast<int>(urgency));
  source->cancel();
  return source;
}

Result<Subscription> EventLoop::on_signal(int number, std::function<void()> callback) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, number);
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
  auto source = std::make_unique<EventSource>();
  source->callback_ = [callback = std::move(callback)](uint32_t) { callback(); };
  const auto handler = [](sd_event_source*, const signalfd_siginfo*, void* self) {
    return EventSource::dispatch(self, 0);
  };
  const int status = sd_event_add_signal(event_, &source->source_, number, handler, source.get());
  if (status < 0) return errno_error("cannot watch for a signal", -status);
  // Ahead of everything, so that a busy daemon can still be stopped.
  sd_event_source_set_priority(source->source_, SD_EVENT_PRIORITY_IMPORTANT);
  return source;
}

void EventLoop::post(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  posted_.push_back(std::move(task));
  ::eventfd_write(wakeup_.get(), 1);
}

void EventLoop::run_posted() {
  std::vector<std::function<void()>> tasks;
  {
    const std::lock_guard lock(mutex_);
    eventfd_t count = 0;
    ::eventfd_read(wakeup_.get(), &count);
    tasks.swap(posted_);
  }
  for (const auto& task : tasks) task();
}

Result<> EventLoop::run() {
  sd_event_set_watchdog(event_, 1);
  if (const int status = sd_event_loop(event_); status < 0) {
    return errno_error("the event loop failed", -status);
  }
  return {};
}

void EventLoop::stop() {
  sd_event_exit(event_, 0);
}

Timer::Timer(EventLoop& loop, Urgency urgency, std::function<void()> callback) {
  auto source = loop.timer(urgency, [this, callback = std::move(callback)] {
    due_ = BootTime::max();
    callback();
  });
  if (!source) throw std::bad_alloc();
  source_ = std::move(*source);
}

void Timer::fire_after(Duration delay) {
  source_->fire_at(due_ = BootClock::now() + delay);
}

void Timer::fire_by(BootTime time) {
  if (time < due_) source_->fire_at(due_ = time);
}

void Timer::cancel() {
  due_ = BootTime::max();
  source_->cancel();
}

}  // namespace orphan

#include "orphan/sys/sleep_interrupter.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <ctime>

namespace orphan {
namespace {

constexpr long kTickNs = 1'000'000;

// SIGURG is ignored by default, so handling it changes nothing for anyone who sends it.
class ThreadTimer {
 public:
  ThreadTimer() {
    struct sigaction action {};
    action.sa_handler = [](int) {};
    action.sa_flags = SA_RESTART;
    ::sigaction(SIGURG, &action, nullptr);
    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = SIGURG;
    event._sigev_un._tid = ::gettid();
    created_ = ::timer_create(CLOCK_MONOTONIC, &event, &timer_) == 0;
  }
  ThreadTimer(const ThreadTimer&) = delete;
  ThreadTimer& operator=(const ThreadTimer&) = delete;
  ~ThreadTimer() {
    if (created_) ::timer_delete(timer_);
  }

  void tick_every(long nanoseconds) const {
    const int saved = errno;
    const itimerspec period{{0, nanoseconds}, {0, nanoseconds}};
    if (created_) ::timer_settime(timer_, 0, &period, nullptr);
    errno = saved;
  }

 private:
  timer_t timer_{};
  bool created_ = false;
};

thread_local const ThreadTimer timer;

}  // namespace

SleepInterrupter::SleepInterrupter() {
  timer.tick_every(kTickNs);
}

SleepInterrupter::~SleepInterrupter() {
  timer.tick_every(0);
}

}  // namespace orphan

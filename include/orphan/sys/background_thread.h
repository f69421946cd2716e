// A thread for work that is not reaping. It takes no signals, because they are the event loop's,
// and it does not share the raised priority of that loop.
#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <memory>
#include <thread>
#include <utility>

namespace orphan {

// The same holds for the threads that it starts in turn.
template <typename Body>
std::thread start_background_thread(Body body) {
  // A thread inherits its mask, which leaves no moment at which it could take a signal.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  const auto unblock = [](const sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); };
  const std::unique_ptr<const sigset_t, decltype(unblock)> restore(&before, unblock);
  return std::thread([body = std::move(body)]() mutable {
    if (::getpriority(PRIO_PROCESS, ::gettid()) < 0) ::setpriority(PRIO_PROCESS, ::gettid(), 0);
    body();
  });
}

}  // namespace orphan

// A thread that takes no signals, because they are the event loop's.
#pragma once

#include <csignal>
#include <thread>
#include <utility>

namespace orphan {

// The threads that it starts in turn take none either.
template <typename Body>
std::thread start_quiet_thread(Body body) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  std::thread thread(std::move(body));
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return thread;
}

}  // namespace orphan

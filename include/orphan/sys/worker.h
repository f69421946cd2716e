// A background thread that stops promptly.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "orphan/sys/clock.h"
#include "orphan/sys/result.h"

namespace orphan {

class Worker {
 public:
  Worker() = default;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { join(); }

  // The thread takes no signal: the event loop gets the daemon's, and SIGPIPE does no harm.
  Result<> start(const char* name, std::function<void()> body);

  // Both return false once the thread should end.
  bool sleep(Duration duration);
  bool wait_for_wake();

  void wake();
  void ask_to_stop();
  bool stopping() const;
  void join();

 private:
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  bool woken_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace orphan

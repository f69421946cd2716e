#include "orphan/sys/worker.h"

#include <pthread.h>

#include <system_error>

#include "orphan/sys/background_thread.h"

namespace orphan {

Result<> Worker::start(const char* name, std::function<void()> body) {
  try {
    thread_ = start_background_thread([name, body = std::move(body)] {
      pthread_setname_np(pthread_self(), name);
      body();
    });
  } catch (const std::system_error& error) {
    return errno_error("cannot start a thread", error.code().value());
  }
  return {};
}

bool Worker::sleep(Duration duration) {
  std::unique_lock lock(mutex_);
  return !changed_.wait_for(lock, duration, [this] { return stopping_; });
}

bool Worker::wait_for_wake() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return stopping_ || woken_; });
  woken_ = false;
  return !stopping_;
}

void Worker::wake() {
  const std::lock_guard lock(mutex_);
  woken_ = true;
  changed_.notify_all();
}

void Worker::ask_to_stop() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
}

bool Worker::stopping() const {
  const std::lock_guard lock(mutex_);
  return stopping_;
}

void Worker::join() {
  ask_to_stop();
  if (thread_.joinable()) thread_.join();
}

}  // namespace orphan

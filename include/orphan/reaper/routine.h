// A coroutine that says, each time that it pauses, when it wants to go on.
#pragma once

#include <coroutine>
#include <optional>
#include <utility>

#include "orphan/sys/clock.h"

namespace orphan {

class Routine {
 public:
  struct promise_type {  // NOLINT(readability-identifier-naming): the language's name
    Routine get_return_object() { return Routine(Handle::from_promise(*this)); }
    static std::suspend_always initial_suspend() noexcept { return {}; }
    static std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(BootTime time) {
      wake_at = time;
      return {};
    }
    static void return_void() {}
    static void unhandled_exception() { throw; }

    BootTime wake_at;
  };

  Routine(const Routine&) = delete;
  Routine& operator=(const Routine&) = delete;
  Routine(Routine&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  ~Routine() {
    if (handle_) handle_.destroy();
  }

  // Runs it to its next co_yield, and returns that time. Empty once it has finished.
  std::optional<BootTime> resume() {
    handle_.resume();
    return handle_.done() ? std::nullopt : std::optional(handle_.promise().wake_at);
  }

 private:
  using Handle = std::coroutine_handle<promise_type>;
  explicit Routine(Handle handle) : handle_(handle) {}

  Handle handle_;
};

}  // namespace orphan

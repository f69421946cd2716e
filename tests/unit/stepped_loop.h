// An event loop that runs only while a test waits for something, so that the test may otherwise
// call what belongs to the loop's thread.
#pragma once

#include <future>
#include <thread>

#include "orphan/sys/event_loop.h"

namespace orphan {

class SteppedLoop {
 public:
  SteppedLoop() {
    park([this] { thread_ = std::thread([this] { static_cast<void>(loop_->run()); }); });
  }
  SteppedLoop(const SteppedLoop&) = delete;
  SteppedLoop& operator=(const SteppedLoop&) = delete;
  ~SteppedLoop() {
    loop_->stop();
    resume_.set_value();
    thread_.join();
  }

  EventLoop& operator*() { return *loop_; }

  bool eventually(const std::function<bool()>& condition) {
    for (const BootTime deadline = BootClock::now() + std::chrono::seconds(20); !condition();) {
      if (BootClock::now() > deadline) return false;
      resume_.set_value();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      park([] {});
    }
    return true;
  }

  // Lets everything happen that would, before a check that nothing did.
  void idle() {
    int steps = 0;
    eventually([&] { return ++steps > 50; });
  }

 private:
  void park(const std::function<void()>& meanwhile) {
    const auto parked = std::make_shared<std::promise<void>>();
    const auto arrival = parked->get_future();
    resume_ = {};
    loop_->post([parked, resumed = resume_.get_future().share()] {
      parked->set_value();
      resumed.wait();
    });
    meanwhile();
    arrival.wait();
  }

  std::unique_ptr<EventLoop> loop_ = std::move(*EventLoop::create());
  std::promise<void> resume_;
  std::thread thread_;
};

}  // namespace orphan

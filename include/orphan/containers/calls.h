// Runs each piece of work with the Engine on a thread of its own, which lasts only as long as that.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "orphan/containers/engine.h"
#include "orphan/sys/event_loop.h"

namespace orphan::docker {

// For the event loop's thread. Once this is destroyed, nothing that it posted runs.
class Calls {
 public:
  using Task = std::function<void()>;
  // Runs on the thread, and returns what the loop does with the result.
  using Work = std::function<Task(Engine&)>;

  Calls(EventLoop& loop, std::string socket) : loop_(loop), socket_(std::move(socket)) {}
  Calls(const Calls&) = delete;
  Calls& operator=(const Calls&) = delete;
  ~Calls();

  Result<> start(Work work);
  // For work that has news before its end.
  void post(Task task);
  // Breaks off all work and drops its results.
  void cancel();
  size_t running() const { return calls_.size(); }

 private:
  struct Call;

  EventLoop& loop_;
  std::string socket_;
  uint64_t next_number_ = 0;
  std::map<uint64_t, std::shared_ptr<Call>> calls_;
  std::shared_ptr<int> wanted_ = std::make_shared<int>();  // Posted tasks run while this lasts.
};

}  // namespace orphan::docker

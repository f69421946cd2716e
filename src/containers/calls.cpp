#include "orphan/containers/calls.h"

#include "orphan/sys/worker.h"

namespace orphan::docker {

struct Calls::Call {
  explicit Call(const std::string& socket) : engine(socket) {}

  Engine engine;
  std::atomic<bool> done = false;
  Worker thread;  // Last, so that it is joined first.
};

Calls::~Calls() {
  cancel();
}

Result<> Calls::start(Work work) {
  const uint64_t number = next_number_++;
  auto call = std::make_shared<Call>(socket_);
  auto started =
      call->thread.start("docker", [this, number, &self = *call, work = std::move(work)] {
        post([this, number, finish = work(self.engine)] {
          calls_.erase(number);
          finish();
        });
        self.done = true;
      });
  if (started) calls_.emplace(number, std::move(call));
  return started;
}

void Calls::post(Task task) {
  loop_.post([wanted = std::weak_ptr(wanted_), task = std::move(task)] {
    if (!wanted.expired()) task();
  });
}

void Calls::cancel() {
  for (const auto& [number, call] : calls_) {
    for (call->engine.cancel(); !call->done; call->engine.cancel()) {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }
  calls_.clear();
  wanted_ = std::make_shared<int>();
}

}  // namespace orphan::docker

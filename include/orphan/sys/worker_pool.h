// The threads that do what would hold up the event loop.
//
// Work is divided into lanes, each with a share of the threads, so that no kind waits for another.
// Within a lane an account has one job running at a time, and accounts take turns. So one user can
// occupy one thread of a lane, whatever they run. Root's account, 0, does not count against a
// share.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace orphan {

enum class Lane {
  kReaping,  // Only these threads have the event loop's priority, so a fork loop cannot starve
             // them.
  kSparing,
  kQuestions,
  kRecording,
};

// The whole budget, but for one more job of root's in each lane.
constexpr size_t share_of(Lane lane) {
  return lane == Lane::kReaping || lane == Lane::kSparing ? 3 : 2;
}

class WorkerPool {
 public:
  WorkerPool() = default;
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  // Finishes the jobs in hand and drops the rest.
  ~WorkerPool();

  // For the event loop's thread. Threads are started as they are needed.
  void submit(Lane lane, uint32_t account, std::function<void()> job);
  bool has_jobs_of(Lane lane, uint32_t account) const;
  // Drops the jobs of the lane that wait, and returns when those in hand have finished.
  void drain(Lane lane);

 private:
  struct Queue {
    Lane lane;
    uint32_t account = 0;
    std::deque<std::function<void()>> jobs{};
    bool running = false;
  };

  size_t threads_wanted(bool for_reaping) const;
  std::list<Queue>::iterator next_turn(bool for_reaping);
  void serve(bool for_reaping);

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Queue> queues_;  // The one that has waited longest is first.
  bool closing_ = false;
  std::vector<std::thread> for_reaping_;
  std::vector<std::thread> for_the_rest_;
};

// One lane, whose jobs each borrow a tool that is for one thread at a time.
template <typename Tool>
class Workers {
 public:
  using Job = std::function<void(Tool&)>;
  using NewTool = std::function<std::shared_ptr<Tool>()>;

  // `new_tool` is called on a worker, when all the tools made so far are in use.
  Workers(WorkerPool& pool, Lane lane, NewTool new_tool)
      : pool_(pool), lane_(lane), new_tool_(std::move(new_tool)) {}
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers() { drain(); }

  void submit(uint32_t account, Job job) {
    pool_.submit(lane_, account, [this, job = std::move(job)] {
      std::shared_ptr<Tool> tool = borrow();
      job(*tool);
      if constexpr (requires { tool->forget(); }) tool->forget();  // What it has cached.
      const std::lock_guard lock(mutex_);
      idle_.push_back(std::move(tool));
    });
  }
  bool has_jobs_of(uint32_t account) const { return pool_.has_jobs_of(lane_, account); }
  void drain() { pool_.drain(lane_); }

 private:
  std::shared_ptr<Tool> borrow() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return new_tool_();
    std::shared_ptr<Tool> tool = std::move(idle_.back());
    idle_.pop_back();
    return tool;
  }

  WorkerPool& pool_;
  const Lane lane_;
  const NewTool new_tool_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<Tool>> idle_;
};

}  // namespace orphan

#include "orphan/sys/worker_pool.h"

#include <algorithm>

#include "orphan/sys/background_thread.h"

namespace orphan {

WorkerPool::~WorkerPool() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : for_reaping_) thread.join();
  for (std::thread& thread : for_the_rest_) thread.join();
}

void WorkerPool::submit(Lane lane, uint32_t account, std::function<void()> job) {
  const std::lock_guard lock(mutex_);
  auto queue = std::ranges::find_if(
      queues_, [&](const Queue& one) { return one.lane == lane && one.account == account; });
  if (queue == queues_.end()) queue = queues_.insert(queue, {lane, account});
  queue->jobs.push_back(std::move(job));
  if (lane == Lane::kReaping && for_reaping_.size() < threads_wanted(true)) {
    for_reaping_.emplace_back([this] { serve(true); });
  } else if (lane != Lane::kReaping && for_the_rest_.size() < threads_wanted(false)) {
    for_the_rest_.push_back(start_background_thread([this] { serve(false); }));
  }
  changed_.notify_all();
}

bool WorkerPool::has_jobs_of(Lane lane, uint32_t account) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(
      queues_, [&](const Queue& one) { return one.lane == lane && one.account == account; });
}

void WorkerPool::drain(Lane lane) {
  std::unique_lock lock(mutex_);
  for (Queue& queue : queues_) {
    if (queue.lane == lane) queue.jobs.clear();
  }
  queues_.remove_if([&](const Queue& one) { return one.lane == lane && !one.running; });
  changed_.wait(lock, [&] { return std::ranges::count(queues_, lane, &Queue::lane) == 0; });
}

size_t WorkerPool::threads_wanted(bool for_reaping) const {
  size_t wanted = 0;
  for (const Lane lane : {Lane::kReaping, Lane::kSparing, Lane::kQuestions, Lane::kRecording}) {
    if ((lane == Lane::kReaping) != for_reaping) continue;
    size_t users = 0;
    for (const Queue& queue : queues_) {
      if (queue.lane == lane) ++(queue.account == 0 ? wanted : users);
    }
    wanted += std::min(users, share_of(lane));
  }
  return wanted;
}

std::list<WorkerPool::Queue>::iterator WorkerPool::next_turn(bool for_reaping) {
  const auto has_room = [&](Lane lane) {
    const auto takes_share = [&](const Queue& one) {
      return one.lane == lane && one.running && one.account != 0;
    };
    return static_cast<size_t>(std::ranges::count_if(queues_, takes_share)) < share_of(lane);
  };
  return std::ranges::find_if(queues_, [&](const Queue& one) {
    return !one.running && (one.lane == Lane::kReaping) == for_reaping &&
           (one.account == 0 || has_room(one.lane));
  });
}

void WorkerPool::serve(bool for_reaping) {
  std::unique_lock lock(mutex_);
  while (!closing_) {
    const auto queue = next_turn(for_reaping);
    if (queue == queues_.end()) {
      changed_.wait(lock);
      continue;
    }
    std::function<void()> job = std::move(queue->jobs.front());
    queue->jobs.pop_front();
    queue->running = true;
    lock.unlock();
    std::exchange(job, nullptr)();
    lock.lock();
    queue->running = false;
    queue->jobs.empty() ? void(queues_.erase(queue))
                        : queues_.splice(queues_.end(), queues_, queue);
    changed_.notify_all();
  }
}

}  // namespace orphan

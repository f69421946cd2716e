#include "orphan/evidence/background_collector.h"

#include <algorithm>
#include <utility>

namespace orphan {

BackgroundCollector::~BackgroundCollector() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void BackgroundCollector::submit(Account account, Job job) {
  const std::lock_guard lock(mutex_);
  auto queue = std::find_if(queues_.begin(), queues_.end(),
                            [&](const Queue& one) { return one.account == account; });
  if (queue == queues_.end()) queue = queues_.insert(queue, {account});
  queue->jobs.push_back(std::move(job));
  // They keep the event loop's priority, or a session that forks without end could starve them.
  if (threads_.size() < std::min(kThreads, queues_.size())) {
    threads_.emplace_back([this] { with_source_([this](EvidenceSource& one) { serve(one); }); });
  }
  changed_.notify_one();
}

bool BackgroundCollector::has_jobs_of(Account account) const {
  const std::lock_guard lock(mutex_);
  return std::any_of(queues_.begin(), queues_.end(),
                     [&](const Queue& one) { return one.account == account; });
}

void BackgroundCollector::serve(EvidenceSource& source) {
  std::unique_lock lock(mutex_);
  while (!closing_) {
    const auto queue =
        std::find_if(queues_.begin(), queues_.end(), [](const Queue& one) { return !one.running; });
    if (queue == queues_.end()) {
      changed_.wait(lock);
      continue;
    }
    Job job = std::move(queue->jobs.front());
    queue->jobs.pop_front();
    queue->running = true;
    lock.unlock();
    std::exchange(job, nullptr)(source);
    source.forget();
    lock.lock();
    queue->running = false;
    queue->jobs.empty() ? void(queues_.erase(queue))
                        : queues_.splice(queues_.end(), queues_, queue);
  }
}

}  // namespace orphan

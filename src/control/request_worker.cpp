#include "orphan/control/request_worker.h"

#include "orphan/sys/background_thread.h"

namespace orphan {

RequestWorker::RequestWorker(std::unique_ptr<ProcessSource> source)
    : source_(std::move(source)), thread_(start_background_thread([this] { serve(); })) {}

RequestWorker::~RequestWorker() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void RequestWorker::submit(uid_t uid, Task task) {
  const std::lock_guard lock(mutex_);
  if (!tasks_.contains(uid)) join_queue(uid);
  tasks_[uid].push_back(std::move(task));
  changed_.notify_one();
}

void RequestWorker::join_queue(uid_t uid) {
  turns_.insert(uid == 0 ? turns_.begin() : turns_.end(), uid);
}

void RequestWorker::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return closing_ || !turns_.empty(); });
    if (closing_) return;
    const uid_t uid = turns_.front();
    turns_.pop_front();
    std::deque<Task>& waiting = tasks_[uid];
    const Task task = std::move(waiting.front());
    waiting.pop_front();
    lock.unlock();
    task(*source_);
    lock.lock();
    waiting.empty() ? void(tasks_.erase(uid)) : join_queue(uid);
  }
}

}  // namespace orphan

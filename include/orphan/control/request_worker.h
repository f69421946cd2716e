// A thread that works out answers one after another. Users take turns, and root goes first.
#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "orphan/control/process_source.h"

namespace orphan {

class RequestWorker {
 public:
  using Task = std::function<void(ProcessSource&)>;

  explicit RequestWorker(std::unique_ptr<ProcessSource> source);
  RequestWorker(const RequestWorker&) = delete;
  RequestWorker& operator=(const RequestWorker&) = delete;
  // Finishes the task in hand and drops the rest.
  ~RequestWorker();

  // The socket's limits on connections bound the queue.
  void submit(uid_t uid, Task task);

 private:
  void serve();
  void join_queue(uid_t uid);

  const std::unique_ptr<ProcessSource> source_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<uid_t, std::deque<Task>> tasks_;  // A user stays here while their task is in hand,
  std::deque<uid_t> turns_;                  // and only then joins this again.
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace orphan

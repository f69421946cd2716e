// Collects evidence off the event loop, for sessions that are too large or too slow to read there.
//
// An account has one job running at a time, and accounts take turns. So one user can occupy one
// thread, whatever they run.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

#include "orphan/evidence/evidence_source.h"

namespace orphan {

class BackgroundCollector {
 public:
  static constexpr size_t kThreads = 3;

  using Job = std::function<void(EvidenceSource&)>;
  // Runs on each thread: makes that thread's source, and calls its argument with it.
  using WithSource = std::function<void(const Job&)>;

  explicit BackgroundCollector(WithSource with_source) : with_source_(std::move(with_source)) {}
  BackgroundCollector(const BackgroundCollector&) = delete;
  BackgroundCollector& operator=(const BackgroundCollector&) = delete;
  // Finishes the jobs in hand and drops the rest.
  ~BackgroundCollector();

  // Threads are started as they are needed.
  void submit(Account account, Job job);
  bool has_jobs_of(Account account) const;

 private:
  struct Queue {
    Account account = 0;
    std::deque<Job> jobs{};
    bool running = false;
  };

  void serve(EvidenceSource& source);

  const WithSource with_source_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Queue> queues_;  // The one that has waited longest is first.
  bool closing_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace orphan

// A thread that works out inquiries one after another. Root has a desk of its own, so that other
// users can keep neither root nor the event loop waiting.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "orphan/query/inquiry.h"

namespace orphan {

class Desk {
 public:
  using Task = std::function<void(const InquiryTools&)>;
  using MakeTools = std::function<InquiryTools(Probe&, FactFinder&)>;

  Desk(Probe probe, const Locator& locator, MakeTools make_tools);
  Desk(const Desk&) = delete;
  Desk& operator=(const Desk&) = delete;
  // Finishes the task in hand and drops the rest.
  ~Desk();

  // The socket's limits on connections bound the queue.
  void submit(Task task);

 private:
  void serve(Probe probe, const Locator& locator, const MakeTools& make_tools);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> tasks_;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace orphan

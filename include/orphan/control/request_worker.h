// A thread that works out inquiries one after another. Root has a desk of its own, so that other
// users can keep neither root nor the event loop waiting.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "orphan/control/inquiry.h"

namespace orphan {

class RequestWorker {
 public:
  using Task = std::function<void(const InquiryTools&)>;
  using MakeTools = std::function<InquiryTools(Inspector&, FactReader&)>;

  RequestWorker(Inspector inspector, const Locator& locator, MakeTools make_tools);
  RequestWorker(const RequestWorker&) = delete;
  RequestWorker& operator=(const RequestWorker&) = delete;
  // Finishes the task in hand and drops the rest.
  ~RequestWorker();

  // The socket's limits on connections bound the queue.
  void submit(Task task);

 private:
  void serve(Inspector inspector, const Locator& locator, const MakeTools& make_tools);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> tasks_;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace orphan

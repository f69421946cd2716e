#include "orphan/control/request_worker.h"

#include "orphan/sys/background_thread.h"

namespace orphan {

RequestWorker::RequestWorker(Inspector inspector, const Locator& locator, MakeTools make_tools)
    : thread_(
          start_background_thread([this, inspector, &locator, make_tools = std::move(make_tools)] {
            serve(inspector, locator, make_tools);
          })) {}

RequestWorker::~RequestWorker() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void RequestWorker::submit(Task task) {
  {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
  }
  changed_.notify_one();
}

void RequestWorker::serve(Inspector inspector, const Locator& locator,
                          const MakeTools& make_tools) {
  FactReader finder(inspector, locator);
  const InquiryTools tools = make_tools(inspector, finder);
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return closing_ || !tasks_.empty(); });
    if (closing_) return;
    const Task task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task(tools);
    lock.lock();
  }
}

}  // namespace orphan

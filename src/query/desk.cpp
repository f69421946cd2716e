#include "orphan/query/desk.h"

#include "orphan/sys/background_thread.h"

namespace orphan {

Desk::Desk(Probe probe, const Locator& locator, MakeTools make_tools)
    : thread_(start_background_thread([this, probe, &locator, make_tools = std::move(make_tools)] {
        serve(probe, locator, make_tools);
      })) {}

Desk::~Desk() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void Desk::submit(Task task) {
  {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
  }
  changed_.notify_one();
}

void Desk::serve(Probe probe, const Locator& locator, const MakeTools& make_tools) {
  FactFinder finder(probe, locator);
  const InquiryTools tools = make_tools(probe, finder);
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

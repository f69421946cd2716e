// Notices, without polling, when what a path leads to appears, changes, goes or is replaced.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "orphan/sys/event_loop.h"

namespace orphan {

// Neither the paths, their folders nor a link's target need exist. For a folder, a change to any of
// its entries counts.
class PathWatch {
 public:
  // `changed` runs on the loop `delay` after the first change of a burst. It may find none.
  PathWatch(EventLoop& loop, std::vector<std::string> paths, Duration delay,
            std::function<void()> changed);

  // Call it again after a change that inotify does not report, such as a mount.
  Result<> start();

 private:
  Result<> follow(const std::string& path);
  Result<> watch(const std::string& folder, const std::string& entry);

  EventLoop& loop_;
  const std::vector<std::string> paths_;
  const Duration delay_;
  Timer due_;
  std::vector<Subscription> folders_;
};

}  // namespace orphan

// Notices changes to the configuration files, since nobody sends SIGHUP when a ConfigMap changes.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "orphan/sys/event_loop.h"

namespace orphan {

class ConfigWatch {
 public:
  // Calls `changed` on the loop shortly after the file, conf.d beside it, or the volume that holds
  // them has changed, once for a burst of changes. The file need not exist, but its folder must.
  static Result<std::unique_ptr<ConfigWatch>> start(EventLoop& loop, const std::string& config_path,
                                                    std::function<void()> changed);

 private:
  ConfigWatch(EventLoop& loop, std::function<void()> changed);
  void read_changes();
  bool matters(int watch, std::string_view name) const;
  void watch_drop_ins();

  std::string folder_;
  std::string file_;
  UniqueFd inotify_;
  int folder_watch_ = -1;
  Subscription on_readable_;
  Timer settled_;
};

}  // namespace orphan

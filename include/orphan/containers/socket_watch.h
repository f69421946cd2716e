// Notices, without polling, when the Engine's socket appears, goes or is replaced.
#pragma once

#include <functional>
#include <string>

#include "orphan/sys/path_watch.h"

namespace orphan::docker {

class SocketWatch {
 public:
  // `on_change` runs on the loop. Neither the path's folders nor a link's target need exist yet.
  SocketWatch(EventLoop& loop, std::string path, std::function<void()> on_change);

  bool exists() const { return !identity_.empty(); }
  // Why it does not, as in "/run/docker.sock does not exist".
  const std::string& absence() const { return absence_; }
  // Looks now, for the changes that inotify does not report, such as a mount.
  void look();

 private:
  bool identify();

  std::string path_;
  std::function<void()> on_change_;
  std::string identity_;
  std::string absence_;
  PathWatch watch_;
};

}  // namespace orphan::docker

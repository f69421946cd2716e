#include "orphan/containers/socket_watch.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <utility>

#include "orphan/sys/log.h"

namespace orphan::docker {

SocketWatch::SocketWatch(EventLoop& loop, std::string path, std::function<void()> on_change)
    : path_(std::move(path)),
      on_change_(std::move(on_change)),
      watch_(loop, {path_}, Duration(0), [this] {
        if (identify()) on_change_();
      }) {
  if (const Result<> started = watch_.start(); !started) {
    log::warning("{}; reload once Docker has started", started.error().message);
  }
  identify();
}

// Returns whether the socket has changed.
bool SocketWatch::identify() {
  std::string identity;
  struct stat file {};
  if (::stat(path_.c_str(), &file) != 0) {
    const int code = errno;
    absence_ = code == ENOENT ? path_ + " does not exist"
                              : errno_error("cannot look at " + path_, code).message;
  } else if (!S_ISSOCK(file.st_mode)) {
    absence_ = path_ + " is not a socket";
  } else {
    identity = fmt::format("{} {} {} {}.{}", file.st_dev, file.st_ino, file.st_uid,
                           file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
  }
  return std::exchange(identity_, identity) != identity;
}

void SocketWatch::look() {
  (void)watch_.start();  // A failure was logged at the first try.
  if (identify()) on_change_();
}

}  // namespace orphan::docker

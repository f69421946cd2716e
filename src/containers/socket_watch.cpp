#include "orphan/containers/socket_watch.h"

#include <fmt/format.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include <array>
#include <filesystem>

#include "orphan/sys/log.h"

namespace orphan::docker {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxLinks = 8;
constexpr uint32_t kChanges = IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO | IN_ATTRIB |
                              IN_DELETE_SELF | IN_MOVE_SELF | IN_ONLYDIR;

}  // namespace

SocketWatch::SocketWatch(EventLoop& loop, std::string path, std::function<void()> on_change)
    : path_(std::move(path)),
      on_change_(std::move(on_change)),
      inotify_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
  auto subscription = !inotify_ ? errno_error("cannot watch for " + path_)
                                : loop.watch(inotify_.get(), EPOLLIN, Urgency::kNormal,
                                             [this](uint32_t) { look(); });
  if (subscription) {
    on_event_ = std::move(*subscription);
  } else {
    log::warning("{}; reload once Docker has started", subscription.error().message);
  }
  watch_folders();
  identify();
}

// Watches the nearest folder that exists on the way to the path, and to each link's target.
void SocketWatch::watch_folders() {
  std::set<int> wanted;
  fs::path path = path_;
  for (int links = 0; links < kMaxLinks; ++links) {
    fs::path step = path;
    fs::path rest;
    for (; step.has_relative_path(); step = step.parent_path()) {
      const int watch = ::inotify_add_watch(inotify_.get(), step.parent_path().c_str(), kChanges);
      if (watch >= 0) {
        wanted.insert(watch);
        break;
      }
      rest = rest.empty() ? step.filename() : step.filename() / rest;
    }
    std::error_code error;
    const fs::path target = fs::read_symlink(step, error);
    if (!error) {
      path = step.parent_path() / (rest.empty() ? target : target / rest);
    } else if (rest.empty() || !fs::is_directory(step, error)) {
      break;  // Otherwise the folder appeared just before the watch did.
    }
  }
  for (const int watch : watches_) {
    if (!wanted.contains(watch)) ::inotify_rm_watch(inotify_.get(), watch);
  }
  watches_ = std::move(wanted);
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
  std::array<char, 4096> events{};
  if (::read(inotify_.get(), events.data(), events.size()) < 0 && errno == EINTR) return;
  watch_folders();
  if (identify()) on_change_();
}

}  // namespace orphan::docker

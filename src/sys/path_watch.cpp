#include "orphan/sys/path_watch.h"

#include <unistd.h>

#include <deque>
#include <filesystem>
#include <utility>

#include "orphan/sys/log.h"

namespace orphan {

PathWatch::PathWatch(EventLoop& loop, std::vector<std::string> paths, Duration delay,
                     std::function<void()> changed)
    : loop_(loop),
      paths_(std::move(paths)),
      delay_(delay),
      due_(loop, Urgency::kBackground, [this, changed = std::move(changed)] {
        if (const Result<> started = start(); !started) log::warning("{}", started.error().message);
        changed();
      }) {}

Result<> PathWatch::start() {
  // The old watches go last, so that there is no moment without any.
  const std::vector<Subscription> old = std::exchange(folders_, {});
  for (const std::string& path : paths_) {
    if (auto followed = follow(path); !followed) return followed;
  }
  return {};
}

// Walks the path as the kernel would. It watches each link, such as the ..data of a ConfigMap, and
// the entry at which the walk ends.
Result<> PathWatch::follow(const std::string& path) {
  namespace fs = std::filesystem;
  constexpr int kMostLinks = 40;
  std::error_code ignored;  // The entry then reads as missing, and is watched for.
  const fs::path whole = fs::absolute(path, ignored);
  std::deque<fs::path> rest(whole.begin(), whole.end());
  fs::path folder;
  for (int links = 0; !rest.empty() && links < kMostLinks;) {
    const fs::path name = std::move(rest.front());
    rest.pop_front();
    const fs::path entry = folder / name;
    const fs::file_type type = fs::symlink_status(entry, ignored).type();
    if (type == fs::file_type::directory && !rest.empty()) {
      folder = entry;
      continue;
    }
    if (auto watched = watch(folder, name); !watched) return watched;
    // It may have changed just before the watch began.
    if (fs::symlink_status(entry, ignored).type() != type) due_.fire_by(BootClock::now() + delay_);
    if (type == fs::file_type::directory) return watch(entry, "");
    if (type != fs::file_type::symlink) break;
    const fs::path target = fs::read_symlink(entry, ignored);
    rest.insert(rest.begin(), target.begin(), target.end());
    ++links;
  }
  return {};
}

Result<> PathWatch::watch(const std::string& folder, const std::string& entry) {
  const auto notice = [this] { due_.fire_by(BootClock::now() + delay_); };
  Result<Subscription> subscription = loop_.watch_folder(folder, entry, notice);
  if (subscription) {
    folders_.push_back(std::move(*subscription));
    return {};
  }
  Error error = subscription.error();
  if (error.code == ENOENT && ::access(folder.c_str(), F_OK) != 0) {
    notice();  // It has just been removed.
    return {};
  }
  if (error.code == EMFILE) error.message += " (raise fs.inotify.max_user_instances)";
  if (error.code == ENOSPC) error.message += " (raise fs.inotify.max_user_watches)";
  return error;
}

}  // namespace orphan

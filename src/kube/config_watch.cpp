#include "orphan/kube/config_watch.h"

#include <sys/epoll.h>
#include <sys/inotify.h>

#include <array>
#include <cstring>

namespace orphan {
namespace {

constexpr uint32_t kChanges =
    IN_CLOSE_WRITE | IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO | IN_ONLYDIR;
// The kubelet and editors both take several steps to make one change.
constexpr auto kSettle = std::chrono::milliseconds(250);

}  // namespace

ConfigWatch::ConfigWatch(EventLoop& loop, std::function<void()> changed)
    : settled_(loop, Urgency::kBackground, [this, changed = std::move(changed)] {
        watch_drop_ins();
        changed();
      }) {}

Result<std::unique_ptr<ConfigWatch>> ConfigWatch::start(EventLoop& loop,
                                                        const std::string& config_path,
                                                        std::function<void()> changed) {
  std::unique_ptr<ConfigWatch> watch(new ConfigWatch(loop, std::move(changed)));
  ConfigWatch* self = watch.get();
  const size_t name_at = config_path.rfind('/') + 1;
  self->folder_ = name_at == 0 ? "./" : config_path.substr(0, name_at);
  self->file_ = config_path.substr(name_at);

  self->inotify_.reset(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  if (self->inotify_) {
    self->folder_watch_ =
        ::inotify_add_watch(self->inotify_.get(), self->folder_.c_str(), kChanges);
  }
  if (self->folder_watch_ < 0) {
    const int code = errno;
    Error error = errno_error("cannot watch " + self->folder_ + " for changes", code);
    if (code == EMFILE) error.message += " (raise fs.inotify.max_user_instances)";
    if (code == ENOSPC) error.message += " (raise fs.inotify.max_user_watches)";
    return error;
  }
  self->watch_drop_ins();

  auto readable = loop.watch(self->inotify_.get(), EPOLLIN, Urgency::kBackground,
                             [self](uint32_t) { self->read_changes(); });
  if (!readable) return readable.error();
  self->on_readable_ = std::move(*readable);
  return watch;
}

// conf.d may be absent, new or replaced. The folder's own watch tells when to try again.
void ConfigWatch::watch_drop_ins() {
  ::inotify_add_watch(inotify_.get(), (folder_ + "conf.d").c_str(), kChanges);
}

bool ConfigWatch::matters(int watch, std::string_view name) const {
  // A volume's files are links into ..data, which the kubelet replaces in one rename.
  if (name == "..data") return true;
  if (watch == folder_watch_) return name == file_ || name == "conf.d";
  return name.ends_with(".toml");
}

void ConfigWatch::read_changes() {
  std::array<char, 4096> buffer;
  const ssize_t size = ::read(inotify_.get(), buffer.data(), buffer.size());
  for (ssize_t at = 0; at < size;) {
    inotify_event event{};
    std::memcpy(&event, &buffer[at], sizeof event);
    const char* name = event.len > 0 ? &buffer[at + sizeof event] : "";
    if ((event.mask & IN_Q_OVERFLOW) != 0 || matters(event.wd, name)) {
      settled_.fire_after(kSettle);
    }
    at += sizeof event + event.len;
  }
}

}  // namespace orphan

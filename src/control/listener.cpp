#include "listener.h"

#include <sys/epoll.h>
#include <sys/socket.h>

#include "orphan/sys/log.h"

namespace orphan {
namespace {

constexpr int kAcceptsPerTurn = 32;
constexpr Duration kAcceptPause = std::chrono::milliseconds(100);
// Not at once, so that `rm -r` on the folder can finish.
constexpr Duration kRepairDelay = std::chrono::milliseconds(500);
constexpr Duration kRepairRetry = std::chrono::seconds(30);

}  // namespace

// Whatever another user can cause has the lowest urgency, so that a flood starves nothing.
Result<> Listener::start(const std::string& path) {
  auto resume = loop_.timer(Urgency::kBackground, [this] { on_connect_->wait_for(EPOLLIN); });
  if (!resume) return resume.error();
  auto timer = loop_.timer(Urgency::kBackground, [this] { repair(); });
  if (!timer) return timer.error();
  resume_accepting_ = std::move(*resume);
  repair_ = std::move(*timer);
  if (auto listening = listen(path); !listening) return listening;
  name_.emplace(loop_, std::vector{path}, kRepairDelay, [this] { repair(); });
  if (const Result<> watched = name_->start(); !watched) {
    log::warning("{}; a removed socket will not be made again", watched.error().message);
  }
  return {};
}

Result<> Listener::listen(const std::string& path) {
  auto socket = SocketFile::listen(path);
  if (!socket) return socket.error();
  auto on_connect = loop_.watch((*socket)->fd(), EPOLLIN, Urgency::kBackground,
                                [this](uint32_t) { accept_some(); });
  if (!on_connect) return on_connect.error();
  on_connect_ = std::move(*on_connect);
  socket_ = std::move(*socket);
  return {};
}

void Listener::repair() {
  if (socket_->has_name()) return;
  const std::string path = socket_->path();
  if (const Result<> listening = listen(path); !listening) {
    log::warning("the control socket has gone: {}", listening.error().message);
    return repair_->fire_after(kRepairRetry);
  }
  log::warning("{} had been removed, and was made again", path);
}

void Listener::accept_some() {
  for (int i = 0; i < kAcceptsPerTurn; ++i) {
    UniqueFd fd(::accept4(socket_->fd(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!fd && errno == EAGAIN) return;
    if (!fd) {
      // Out of descriptors or memory. The socket stays readable, so watching it would spin.
      on_connect_->cancel();
      resume_accepting_->fire_after(kAcceptPause);
      return accepted_(UniqueFd());
    }
    accepted_(std::move(fd));
  }
}

}  // namespace orphan

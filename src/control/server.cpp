#include "orphan/control/server.h"

#include <fmt/format.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>
#include <deque>
#include <unordered_map>
#include <utility>

#include "listener.h"
#include "orphan/protocol/reply_text.h"
#include "orphan/sys/sleep_interrupter.h"
#include "orphan/sys/text.h"

namespace orphan {
namespace {

constexpr size_t kBytesPerTurn = size_t{256} << 10;
constexpr size_t kUsualRequestBytes = 4096;

std::string busy(std::string message) {
  return error_reply({std::move(message), EBUSY});
}

// A reply and then an end of file can always be read from one of these, even after it has closed.
class ClientSocket {
 public:
  explicit ClientSocket(UniqueFd fd) : fd_(std::move(fd)) {}
  ClientSocket(ClientSocket&&) = default;
  ClientSocket& operator=(ClientSocket&&) = delete;
  ~ClientSocket() {
    // Closing with unread input would give the client ECONNRESET.
    if (!fd_) return;
    const SleepInterrupter interrupter;
    ::shutdown(fd_.get(), SHUT_RDWR);
    std::array<char, 65536> discarded;
    for (size_t total = 0; total < kBytesPerTurn; total += discarded.size()) {
      if (::recv(fd_.get(), discarded.data(), discarded.size(), 0) <= 0) break;
    }
    fd_.reset();
  }

  int fd() const { return fd_.get(); }
  ssize_t receive(char* into, size_t size) const {
    const SleepInterrupter interrupter;
    return ::recv(fd_.get(), into, size, 0);
  }
  ssize_t send(std::string_view data) const {
    return ::send(fd_.get(), data.data(), std::min(data.size(), kBytesPerTurn), MSG_NOSIGNAL);
  }

 private:
  UniqueFd fd_;
};

struct Connection {
  enum class Phase { kReading, kHandling, kFollowing, kWriting };

  Connection(ClientSocket socket, Peer peer) : socket(std::move(socket)), peer(peer) {}

  ClientSocket socket;
  Peer peer;
  Phase phase = Phase::kReading;
  std::string buffer;  // The request, and then the reply.
  size_t sent = 0;
  size_t held = 0;  // Counted in the quotas.
  bool follows = false;
  Subscription ready;
  Subscription deadline;
};

struct Refused {
  ClientSocket socket;
  BootTime until;
};

}  // namespace

class Server::Connections : public std::enable_shared_from_this<Connections> {
 public:
  Connections(EventLoop& loop, Handler handler, const SocketLimits& limits)
      : loop_(loop),
        listener_(
            loop,
            [this](UniqueFd fd) { fd ? admit(ClientSocket(std::move(fd))) : refused_.clear(); }),
        handler_(std::move(handler)),
        limits_(limits),
        quotas_(limits) {}

  Result<> start(const std::string& path);

 private:
  using Id = uint64_t;

  void admit(ClientSocket socket);
  void refuse(ClientSocket socket, const std::string& reply);
  void close_refused();
  void advance(Id id, bool late, bool hung_up = false);
  void read_request(Id id, Connection& connection, bool late);
  void handle(Id id, Connection& connection);
  void reply(Id id, std::string text);
  void write_reply(Id id, Connection& connection, bool late);
  bool has_room_to_follow(uid_t uid) const;
  bool stream(Id id, std::string_view lines);
  bool write_stream(Id id, Connection& connection);
  ClientSocket remove(Id id);

  EventLoop& loop_;
  Listener listener_;
  Handler handler_;
  SocketLimits limits_;
  Quotas quotas_;
  Id last_id_ = 0;
  std::unordered_map<Id, Connection> open_;
  std::deque<Refused> refused_;
  Subscription on_refused_expiry_;
};

Result<> Server::Connections::start(const std::string& path) {
  auto expiry = loop_.timer(Urgency::kBackground, [this] { close_refused(); });
  if (!expiry) return expiry.error();
  on_refused_expiry_ = std::move(*expiry);
  return listener_.start(path);
}

void Server::Connections::admit(ClientSocket socket) {
  ucred credentials{};
  socklen_t size = sizeof credentials;
  if (::getsockopt(socket.fd(), SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0) return;
  const Peer peer{credentials.pid, credentials.uid, BootClock::now()};
  if (auto admitted = quotas_.admit(peer.uid, peer.connected_at); !admitted) {
    return refuse(std::move(socket), busy(admitted.error().message));
  }

  const Id id = ++last_id_;
  Connection& connection = open_.try_emplace(id, std::move(socket), peer).first->second;
  const Urgency urgency = peer.uid == 0 ? Urgency::kNormal : Urgency::kBackground;
  auto deadline = loop_.timer(urgency, [this, id] { advance(id, true); });
  if (!deadline) return refuse(remove(id), busy(deadline.error().message));
  auto ready = loop_.watch(connection.socket.fd(), EPOLLIN, urgency, [this, id](uint32_t events) {
    advance(id, false, (events & EPOLLHUP) != 0);
  });
  if (!ready) return refuse(remove(id), busy(ready.error().message));
  connection.ready = std::move(*ready);
  connection.deadline = std::move(*deadline);
  connection.deadline->fire_after(limits_.time_to_send);
}

// Nothing has been sent on the socket yet, so a short reply fits its buffer.
void Server::Connections::refuse(ClientSocket socket, const std::string& reply) {
  if (socket.send(reply + '\n') < 0) return;
  ::shutdown(socket.fd(), SHUT_WR);
  refused_.push_back({std::move(socket), BootClock::now() + limits_.time_to_leave});
  close_refused();
}

void Server::Connections::close_refused() {
  const BootTime now = BootClock::now();
  while (!refused_.empty() &&
         (refused_.size() > limits_.refused_connections || refused_.front().until <= now)) {
    refused_.pop_front();
  }
  if (!refused_.empty()) on_refused_expiry_->fire_at(refused_.front().until);
}

// A late connection gets one more try, because it may be the daemon that was held up.
void Server::Connections::advance(Id id, bool late, bool hung_up) {
  const auto alive = shared_from_this();  // The handler may destroy the server.
  Connection& connection = open_.at(id);
  if (connection.phase == Connection::Phase::kReading) {
    read_request(id, connection, late);
  } else if (connection.phase == Connection::Phase::kFollowing) {
    hung_up ? void(remove(id)) : void(write_stream(id, connection));
  } else {
    write_reply(id, connection, late);
  }
}

void Server::Connections::read_request(Id id, Connection& connection, bool late) {
  std::string& request = connection.buffer;
  const size_t had = request.size();
  request.resize(std::min(std::max(2 * had, kUsualRequestBytes), limits_.request_bytes + 1));
  const ssize_t got = connection.socket.receive(&request[had], request.size() - had);
  if ((got < 0 && errno != EAGAIN) || (got == 0 && had == 0)) {
    remove(id);
    return;
  }
  request.resize(had + std::max<ssize_t>(got, 0));

  if (const size_t newline = request.find('\n', had); newline != std::string::npos || got == 0) {
    request.resize(std::min(newline, request.size()));
    handle(id, connection);
  } else if (request.size() > limits_.request_bytes) {
    // Closed at once: a client that is still writing would otherwise block and not see this.
    const std::string message =
        fmt::format("request too long: the limit is {} bytes", limits_.request_bytes);
    remove(id).send(error_reply({message}) + '\n');
  } else if (late) {
    refuse(remove(id), error_reply({fmt::format("no request within {}: send one JSON object and a "
                                                "newline",
                                                format_duration(limits_.time_to_send))}));
  }
}

void Server::Connections::handle(Id id, Connection& connection) {
  connection.phase = Connection::Phase::kHandling;
  connection.ready->cancel();
  connection.deadline->cancel();
  const auto request = parse_request(connection.buffer);
  if (!request) return reply(id, error_reply(request.error()));
  const Peer peer = connection.peer;  // An immediate reply destroys the connection.
  Reply answer = [weak = weak_from_this(), id](std::string text) {
    if (const auto self = weak.lock()) self->reply(id, std::move(text));
  };
  answer.stream = [weak = weak_from_this(), id](std::string_view lines) {
    const auto self = weak.lock();
    return self && self->stream(id, lines);
  };
  handler_(*request, peer, std::move(answer));
}

void Server::Connections::reply(Id id, std::string text) {
  const auto found = open_.find(id);
  if (found == open_.end() || found->second.phase != Connection::Phase::kHandling) return;
  Connection& connection = found->second;
  if (!text.ends_with('\n')) text += '\n';
  if (auto held = quotas_.hold(connection.peer.uid, text.size()); !held) {
    return refuse(remove(id), error_reply(held.error()));
  }
  connection.phase = Connection::Phase::kWriting;
  connection.held = text.size();
  connection.buffer = std::move(text);
  connection.ready->wait_for(EPOLLOUT);
  connection.deadline->fire_after(limits_.time_to_read);
  write_reply(id, connection, false);
}

void Server::Connections::write_reply(Id id, Connection& connection, bool late) {
  const ssize_t sent =
      connection.socket.send(std::string_view(connection.buffer).substr(connection.sent));
  const bool broken = sent < 0 && errno != EAGAIN;
  connection.sent += std::max<ssize_t>(sent, 0);
  if (broken || late || connection.sent == connection.buffer.size()) remove(id);
}

bool Server::Connections::has_room_to_follow(uid_t uid) const {
  size_t own = 0;
  size_t of_users = 0;
  for (const auto& [id, connection] : open_) {
    own += connection.follows && connection.peer.uid == uid ? 1 : 0;
    of_users += connection.follows && connection.peer.uid != 0 ? 1 : 0;
  }
  if (uid == 0) return own < limits_.root_followers;
  return own < limits_.user_followers && of_users < limits_.all_users_followers;
}

bool Server::Connections::stream(Id id, std::string_view lines) {
  const auto found = open_.find(id);
  if (found == open_.end()) return false;
  Connection& connection = found->second;
  const bool is_root = connection.peer.uid == 0;
  if (connection.phase == Connection::Phase::kHandling) {
    if (!has_room_to_follow(connection.peer.uid)) {
      reply(id, busy(fmt::format(
                    "too many followers: the limit is {} for each user, {} for all and {} for root",
                    limits_.user_followers, limits_.all_users_followers, limits_.root_followers)));
      return false;
    }
    connection.phase = Connection::Phase::kFollowing;
    connection.follows = true;
    connection.buffer.clear();
  }
  if (connection.phase != Connection::Phase::kFollowing) return false;

  const size_t limit = is_root ? limits_.root_follower_unread_bytes : limits_.follower_unread_bytes;
  if (connection.buffer.size() - connection.sent + lines.size() <= limit) {
    connection.buffer += lines;
    return write_stream(id, connection);
  }
  connection.buffer += error_reply({fmt::format("the reader fell more than {} behind (`orphanctl "
                                                "history` has the records that it missed)",
                                                format_bytes(limit))}) +
                       '\n';
  connection.phase = Connection::Phase::kWriting;
  connection.ready->wait_for(EPOLLOUT);
  connection.deadline->fire_after(limits_.time_to_read);
  return false;
}

bool Server::Connections::write_stream(Id id, Connection& connection) {
  std::string& buffer = connection.buffer;
  const ssize_t sent = connection.socket.send(std::string_view(buffer).substr(connection.sent));
  if (sent < 0 && errno != EAGAIN) {
    remove(id);
    return false;
  }
  connection.sent += std::max<ssize_t>(sent, 0);
  if (2 * connection.sent >= buffer.size())
    buffer = buffer.substr(std::exchange(connection.sent, 0));
  connection.ready->wait_for(buffer.empty() ? EPOLLHUP : EPOLLOUT);
  return true;
}

ClientSocket Server::Connections::remove(Id id) {
  auto node = open_.extract(id);
  quotas_.release(node.mapped().peer.uid, node.mapped().held);
  return std::move(node.mapped().socket);
}

Result<std::unique_ptr<Server>> Server::listen(EventLoop& loop, const std::string& path,
                                               Handler handler, const SocketLimits& limits) {
  auto connections = std::make_shared<Connections>(loop, std::move(handler), limits);
  if (auto started = connections->start(path); !started) return started.error();
  return std::unique_ptr<Server>(new Server(std::move(connections)));
}

}  // namespace orphan

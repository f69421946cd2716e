// The daemon's end of the control socket. It never blocks, and does bounded work in each turn.
#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>
#include <string>

#include "orphan/control/limits.h"
#include "orphan/protocol/request.h"
#include "orphan/sys/event_loop.h"

namespace orphan {

// From SO_PEERCRED, so as they were at connect().
struct Peer {
  pid_t pid = 0;          // In the daemon's PID namespace; 0 for a peer outside it.
  uid_t uid = 0;          // Effective.
  BootTime connected_at;  // When it was accepted. A process that started later is not the peer.
};

// Takes one JSON object. Call it once, on the loop, however late: the connection counts against
// its user until then. It does nothing if the client or the server has gone.
struct Reply : std::function<void(std::string)> {
  using std::function<void(std::string)>::function;

  // In place of that object: sends whole lines, and makes the client a follower. Returns false once
  // the connection has ended, as it does if there are too many followers or this one falls behind.
  std::function<bool(std::string_view lines)> stream = [](std::string_view) { return false; };
};
using Handler = std::function<void(const Request&, const Peer&, Reply)>;

class Server {
 public:
  // The loop must outlive the server.
  static Result<std::unique_ptr<Server>> listen(EventLoop& loop, const std::string& path,
                                                Handler handler, const SocketLimits& limits = {});

 private:
  class Connections;
  explicit Server(std::shared_ptr<Connections> connections)
      : connections_(std::move(connections)) {}

  std::shared_ptr<Connections> connections_;  // Each Reply refers to it weakly.
};

}  // namespace orphan

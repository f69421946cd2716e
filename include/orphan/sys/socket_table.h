// The Unix, TCP and UDP sockets of one network namespace, from sock_diag(7).
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "orphan/sys/clock.h"

namespace orphan {

struct SocketTable {
  struct Unix {
    uint64_t peer = 0;  // Its inode; 0 if no process holds it.
    std::string name;
    bool listens = false;
    bool shut_down = false;  // In both directions, as the end of its peer leaves it.
  };
  struct Tcp {
    bool listens = false;
    bool connected = false;
    uint16_t port = 0;
    uint16_t peer_port = 0;
    bool local_peer = false;
    uint64_t bytes = 0;  // Received, and acknowledged by its peer.
    Duration rest{0};    // Since data last moved.
  };

  // By inode.
  std::unordered_map<uint64_t, Unix> unix_sockets;
  std::unordered_map<uint64_t, Tcp> tcp_sockets;
  std::unordered_map<uint64_t, std::pair<uint16_t, uint16_t>>
      udp_sockets;  // Its port and its peer's.
  // By port, the time since a connection to or from it was closed, if that is under a minute.
  std::map<uint16_t, Duration> closed;
};

// Those that this process sees. Reading another namespace than the caller's takes root.
std::optional<SocketTable> read_socket_table(pid_t pid, bool in_own_namespace);

}  // namespace orphan

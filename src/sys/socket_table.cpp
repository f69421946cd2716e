#include "orphan/sys/socket_table.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>
#include <string_view>
#include <thread>
#include <vector>

#include "orphan/sys/fd.h"

namespace orphan {
namespace {

using namespace std::chrono_literals;

enum TcpState { kEstablished = 1, kFinWait1 = 4, kFinWait2 = 5, kListen = 10 };
constexpr uint8_t kTimeWaitTimer = 3;  // It runs in FIN_WAIT2 too, once the socket is closed.
constexpr Duration kTimeWaitLasts = 60s;
constexpr uint8_t kBothDirections = 3;
constexpr uint32_t kAllStates = ~0U;

// Older kernels send less of a structure than the headers declare.
template <typename T>
T read_as(std::string_view bytes) {
  T value{};
  if (!bytes.empty()) std::memcpy(&value, bytes.data(), std::min(bytes.size(), sizeof value));
  return value;
}

// The attribute that follows a message's fixed part; empty if it is not there.
template <typename Fixed>
std::string_view attribute(std::string_view message, uint16_t type) {
  for (size_t at = NLMSG_ALIGN(sizeof(Fixed)); at < message.size();) {
    const auto header = read_as<rtattr>(message.substr(at));
    if (header.rta_len < sizeof header) break;
    if (header.rta_type == type) return message.substr(at, header.rta_len).substr(sizeof header);
    at += RTA_ALIGN(header.rta_len);
  }
  return {};
}

void add_unix(std::string_view message, SocketTable& table) {
  const auto fixed = read_as<unix_diag_msg>(message);
  const auto part = [&](uint16_t type) { return attribute<unix_diag_msg>(message, type); };
  std::string_view name = part(UNIX_DIAG_NAME);
  if (name.ends_with('\0')) name.remove_suffix(1);
  table.unix_sockets[fixed.udiag_ino] = {
      read_as<uint32_t>(part(UNIX_DIAG_PEER)), std::string(name), fixed.udiag_state == kListen,
      read_as<uint8_t>(part(UNIX_DIAG_SHUTDOWN)) == kBothDirections};
}

void add_tcp(std::string_view message, SocketTable& table) {
  const auto fixed = read_as<inet_diag_msg>(message);
  const uint16_t port = ntohs(fixed.id.idiag_sport);
  const uint16_t peer_port = ntohs(fixed.id.idiag_dport);
  const bool local = std::ranges::equal(fixed.id.idiag_src, fixed.id.idiag_dst);
  const int state = fixed.idiag_state;
  if (fixed.idiag_timer == kTimeWaitTimer) {
    const Duration ago = kTimeWaitLasts - std::chrono::milliseconds(fixed.idiag_expires);
    for (const uint16_t end : {port, local ? peer_port : port}) {
      Duration& latest = table.closed.try_emplace(end, ago).first->second;
      latest = std::min(latest, ago);
    }
    return;
  }
  const auto info = read_as<tcp_info>(attribute<inet_diag_msg>(message, INET_DIAG_INFO));
  table.tcp_sockets[fixed.idiag_inode] = {
      state == kListen,
      state == kEstablished || state == kFinWait1 || state == kFinWait2,
      port,
      peer_port,
      local,
      info.tcpi_bytes_received + info.tcpi_bytes_acked,
      std::chrono::milliseconds(std::min(info.tcpi_last_data_sent, info.tcpi_last_data_recv))};
}

void add_udp(std::string_view message, SocketTable& table) {
  const auto fixed = read_as<inet_diag_msg>(message);
  table.udp_sockets[fixed.idiag_inode] = {ntohs(fixed.id.idiag_sport), ntohs(fixed.id.idiag_dport)};
}

template <typename Query>
bool dump(int socket, const Query& query, void (*add)(std::string_view, SocketTable&),
          SocketTable& table) {
  struct {
    nlmsghdr header;
    Query query;
  } request = {{sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP, 0, 0}, query};
  if (::send(socket, &request, sizeof request, 0) < 0) return false;
  std::vector<char> buffer(size_t{64} << 10);
  for (ssize_t got = 0; (got = ::recv(socket, buffer.data(), buffer.size(), 0)) > 0;) {
    const std::string_view all(buffer.data(), got);
    for (size_t at = 0; at < all.size();) {
      const auto header = read_as<nlmsghdr>(all.substr(at));
      if (header.nlmsg_len < sizeof header || header.nlmsg_type == NLMSG_ERROR) return false;
      const std::string_view message = all.substr(at, header.nlmsg_len).substr(sizeof header);
      if (header.nlmsg_type == NLMSG_DONE) return read_as<int>(message) == 0;
      add(message, table);
      at += NLMSG_ALIGN(header.nlmsg_len);
    }
  }
  return false;
}

// A socket stays in the namespace in which it was made, so only a passing thread has to enter that.
UniqueFd open_diag(pid_t pid, bool in_own_namespace) {
  const auto open = [] {
    return UniqueFd(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  };
  if (in_own_namespace) return open();
  const UniqueFd other(::open(fmt::format("/proc/{}/ns/net", pid).c_str(), O_RDONLY | O_CLOEXEC));
  UniqueFd socket;
  std::thread([&] {
    if (::setns(other.get(), CLONE_NEWNET) == 0) socket = open();
  }).join();
  return socket;
}

}  // namespace

std::optional<SocketTable> read_socket_table(pid_t pid, bool in_own_namespace) {
  const UniqueFd socket = open_diag(pid, in_own_namespace);
  SocketTable table;
  unix_diag_req local{};
  local.sdiag_family = AF_UNIX;
  local.udiag_states = kAllStates;
  local.udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER;
  if (!socket || !dump(socket.get(), local, add_unix, table)) return std::nullopt;
  for (const uint8_t family : {AF_INET, AF_INET6}) {
    const inet_diag_req_v2 tcp{family, IPPROTO_TCP, 1 << (INET_DIAG_INFO - 1), 0, kAllStates, {}};
    // A kernel may have no IPv6.
    if (!dump(socket.get(), tcp, add_tcp, table) && family == AF_INET) return std::nullopt;
    // Nor need it have the module that lists UDP sockets.
    dump(socket.get(), inet_diag_req_v2{family, IPPROTO_UDP, 0, 0, kAllStates, {}}, add_udp, table);
  }
  return table;
}

}  // namespace orphan

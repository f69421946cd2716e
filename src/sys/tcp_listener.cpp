#include "orphan/sys/tcp_listener.h"

#include <netdb.h>
#include <sys/socket.h>

#include <charconv>
#include <cstdint>
#include <cstring>
#include <string>

namespace orphan {

Result<UniqueFd> listen_on_tcp(std::string_view address) {
  const size_t colon = address.rfind(':');
  std::string host(address.substr(0, colon));
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  uint16_t port = 0;
  const auto [end, invalid] = std::from_chars(address.begin() + (colon + 1), address.end(), port);
  if (colon == std::string_view::npos || invalid != std::errc() || end != address.end() ||
      (!bracketed && host.find(':') != std::string::npos)) {
    return Error{"the address must be HOST:PORT, as in 127.0.0.1:9753"};
  }

  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (::getaddrinfo(host.empty() ? "0.0.0.0" : host.c_str(), std::to_string(port).c_str(), &hints,
                    &found) != 0) {
    return Error{"no such address here"};
  }
  const Owned<addrinfo, ::freeaddrinfo> owner(found);
  int code = 0;
  for (; found != nullptr; found = found->ai_next) {
    UniqueFd socket(::socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    const int yes = 1;
    if (socket && ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 &&
        ::bind(socket.get(), found->ai_addr, found->ai_addrlen) == 0 &&
        ::listen(socket.get(), SOMAXCONN) == 0) {
      return socket;
    }
    code = errno;
  }
  return Error{std::strerror(code), code};
}

}  // namespace orphan

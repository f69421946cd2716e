#include "orphan/protocol/client.h"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/time.h>

#include <algorithm>
#include <array>

#include "orphan/protocol/socket_file.h"

namespace orphan {
namespace {

// Repeats a blocking call on the socket across signals. Past the deadline it fails with EAGAIN.
template <typename Call>
ssize_t until(BootTime deadline, int fd, int timeout_option, const Call& call) {
  while (true) {
    // Zero would mean no limit.
    const int64_t us = std::max<int64_t>((deadline - BootClock::now()).count() / 1000, 1);
    const timeval left{us / 1000000, us % 1000000};
    ::setsockopt(fd, SOL_SOCKET, timeout_option, &left, sizeof left);
    const ssize_t result = call();
    if (result >= 0 || errno != EINTR) return result;
  }
}

Error explain(int code, const std::string& path, Duration timeout) {
  if (code == ENOENT || code == ECONNREFUSED) {
    return {fmt::format("orphand is not running: nothing listens on {} (start it with `systemctl "
                        "start orphand`, or name its socket with --socket)",
                        path),
            code};
  }
  if (code == EAGAIN) {
    return {fmt::format("orphand did not answer on {} within {} (see `systemctl status orphand`, "
                        "or wait longer with --timeout)",
                        path, format_duration(timeout)),
            ETIMEDOUT};
  }
  Error error = errno_error("cannot talk to orphand on " + path, code);
  if (code == EACCES) error.message += " (the socket's folder must be open to this user)";
  return error;
}

Result<UniqueFd> send_request(const std::string& path, const Request& request, Duration timeout) {
  const auto address = socket_address(path);
  if (!address) return address.error();
  const BootTime deadline = BootClock::now() + timeout;
  UniqueFd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int fd = socket.get();
  const auto connect = [&] {
    return ::connect(fd, reinterpret_cast<const sockaddr*>(&*address), sizeof *address);
  };
  if (!socket || until(deadline, fd, SO_SNDTIMEO, connect) != 0) {
    return explain(errno, path, timeout);
  }

  // If this fails the daemon has closed the connection, and its reason is there to be read.
  const std::string line = format_request(request) + '\n';
  until(deadline, fd, SO_SNDTIMEO,
        [&] { return ::send(fd, line.data(), line.size(), MSG_NOSIGNAL); });
  return socket;
}

}  // namespace

Result<std::string> ask_daemon(const std::string& path, const Request& request, Duration timeout) {
  const BootTime deadline = BootClock::now() + timeout;
  const Result<UniqueFd> socket = send_request(path, request, timeout);
  if (!socket) return socket.error();
  const int fd = socket->get();
  std::string reply;
  std::array<char, 65536> buffer;
  while (true) {
    const ssize_t got = until(deadline, fd, SO_RCVTIMEO,
                              [&] { return ::recv(fd, buffer.data(), buffer.size(), 0); });
    if (got == 0 || (got < 0 && errno == ECONNRESET)) break;
    if (got < 0) return explain(errno, path, timeout);
    // Pages that are never touched cost nothing, and growing by steps would copy a long list twice.
    if (!reply.empty()) reply.reserve(std::max(reply.capacity(), size_t{16} << 20));
    reply.append(buffer.data(), got);
  }
  if (!reply.ends_with('\n')) {
    return Error{
        "orphand closed the connection before the end of its reply (try again, and see "
        "`journalctl -u orphand`)",
        ECONNRESET};
  }
  return reply;
}

Error follow_daemon(const std::string& path, const Request& request, Duration timeout,
                    const std::function<Result<>(std::string_view line)>& take) {
  const Result<UniqueFd> socket = send_request(path, request, timeout);
  if (!socket) return socket.error();
  const int fd = socket->get();
  std::string text;
  std::array<char, 65536> buffer;
  for (bool answered = false;;) {
    const ssize_t got =
        until(BootClock::now() + (answered ? std::chrono::hours(1) : timeout), fd, SO_RCVTIMEO,
              [&] { return ::recv(fd, buffer.data(), buffer.size(), 0); });
    if (got < 0 && errno == EAGAIN && answered) continue;
    if (got < 0 && errno != ECONNRESET) return explain(errno, path, timeout);
    if (got <= 0) {
      return {"orphand closed the connection: it has stopped, or this reader fell behind",
              ECONNRESET};
    }
    answered = true;
    text.append(buffer.data(), got);
    size_t start = 0;
    for (size_t end = 0; (end = text.find('\n', start)) != std::string::npos; start = end + 1) {
      if (auto taken = take(std::string_view(text).substr(start, end - start)); !taken)
        return taken.error();
    }
    text.erase(0, start);
  }
}

}  // namespace orphan

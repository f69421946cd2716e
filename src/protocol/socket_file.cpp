#include "orphan/protocol/socket_file.h"

#include <fmt/format.h>
#include <sys/socket.h>

#include "orphan/sys/files.h"

namespace orphan {
namespace {

// Short, so that a request does not queue for long behind a flood.
constexpr int kBacklog = 512;

UniqueFd new_socket() {
  return UniqueFd(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

Error cannot_listen(const std::string& path) {
  const int code = errno;
  return errno_error("cannot listen on " + path, code);
}

Result<> remove_if_stale(const std::string& path, const sockaddr_un& address) {
  struct stat found {};
  if (::lstat(path.c_str(), &found) != 0) return {};
  if (!S_ISSOCK(found.st_mode)) {
    return Error{fmt::format("cannot listen on {}: it exists and is not a socket (remove it, or "
                             "name another with --socket)",
                             path),
                 EEXIST};
  }
  const UniqueFd probe = new_socket();
  if (!probe) return cannot_listen(path);
  if (::connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ||
      errno == EAGAIN) {
    return Error{fmt::format("cannot listen on {}: another daemon is listening there (stop it, or "
                             "name another with --socket)",
                             path),
                 EADDRINUSE};
  }
  if (errno != ECONNREFUSED || ::unlink(path.c_str()) != 0) return cannot_listen(path);
  return {};
}

}  // namespace

Result<sockaddr_un> socket_address(const std::string& path) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  if (path.empty() || path.size() >= sizeof address.sun_path) {
    return Error{fmt::format("cannot use \"{}\" as the socket: its path must have 1 to {} bytes",
                             path, sizeof address.sun_path - 1),
                 ENAMETOOLONG};
  }
  path.copy(address.sun_path, path.size());
  return address;
}

Result<std::unique_ptr<SocketFile>> SocketFile::listen(const std::string& path) {
  const auto address = socket_address(path);
  if (!address) return address.error();
  if (const size_t slash = path.rfind('/'); slash != std::string::npos && slash > 0) {
    if (auto made = make_directory(path.substr(0, slash), 0755); !made) return made.error();
  }
  if (auto removed = remove_if_stale(path, *address); !removed) return removed.error();

  UniqueFd fd = new_socket();
  if (!fd || ::bind(fd.get(), reinterpret_cast<const sockaddr*>(&*address), sizeof *address) != 0) {
    return cannot_listen(path);
  }
  std::unique_ptr<SocketFile> file(new SocketFile(std::move(fd), path));
  if (::chmod(path.c_str(), 0666) != 0 || ::listen(file->fd(), kBacklog) != 0) {
    return cannot_listen(path);
  }
  return file;
}

SocketFile::SocketFile(UniqueFd fd, std::string path) : fd_(std::move(fd)), path_(std::move(path)) {
  ::lstat(path_.c_str(), &bound_);
}

SocketFile::~SocketFile() {
  if (has_name()) ::unlink(path_.c_str());
}

bool SocketFile::has_name() const {
  struct stat found {};
  return ::lstat(path_.c_str(), &found) == 0 && found.st_dev == bound_.st_dev &&
         found.st_ino == bound_.st_ino;
}

}  // namespace orphan

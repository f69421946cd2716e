// A Unix socket's name in the file system.
#pragma once

#include <sys/stat.h>
#include <sys/un.h>

#include <memory>
#include <string>

#include "orphan/sys/fd.h"
#include "orphan/sys/result.h"

namespace orphan {

inline constexpr char kDefaultSocket[] = "/run/orphand/orphand.sock";

Result<sockaddr_un> socket_address(const std::string& path);

// A non-blocking listener that anybody may connect to. Its name goes with it.
class SocketFile {
 public:
  // Creates the folder. Replaces a socket that nobody listens on, and nothing else.
  static Result<std::unique_ptr<SocketFile>> listen(const std::string& path);
  SocketFile(const SocketFile&) = delete;
  SocketFile& operator=(const SocketFile&) = delete;
  ~SocketFile();

  int fd() const { return fd_.get(); }
  const std::string& path() const { return path_; }
  // Whether the name still leads to it: it may have been removed, or passed to another daemon.
  bool has_name() const;

 private:
  SocketFile(UniqueFd fd, std::string path);

  UniqueFd fd_;
  std::string path_;
  struct stat bound_ {};
};

}  // namespace orphan

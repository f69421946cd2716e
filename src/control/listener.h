// Accepts connections on the control socket, and makes the socket again if it is removed.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "orphan/protocol/socket_file.h"
#include "orphan/sys/path_watch.h"

namespace orphan {

class Listener {
 public:
  // `accepted` gets no descriptor when there is none left, and should then close what it can.
  Listener(EventLoop& loop, std::function<void(UniqueFd)> accepted)
      : loop_(loop), accepted_(std::move(accepted)) {}

  Result<> start(const std::string& path);

 private:
  Result<> listen(const std::string& path);
  void accept_some();
  void repair();

  EventLoop& loop_;
  std::function<void(UniqueFd)> accepted_;
  std::unique_ptr<SocketFile> socket_;
  std::optional<PathWatch> name_;
  Subscription on_connect_;
  Subscription resume_accepting_;
  Subscription repair_;
};

}  // namespace orphan

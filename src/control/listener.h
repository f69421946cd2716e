// Accepts connections on the control socket, and makes the socket again if it is removed.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "orphan/protocol/socket_file.h"
#include "orphan/sys/event_loop.h"

namespace orphan {

class Listener {
 public:
  // `accepted` gets no descriptor when there is none left, and should then close what it can.
  Listener(EventLoop& loop, std::function<void(UniqueFd)> accepted)
      : loop_(loop), accepted_(std::move(accepted)) {}

  Result<> start(const std::string& path);

 private:
  Result<> listen(const std::string& path);
  void watch_name();
  void accept_some();
  void repair();

  EventLoop& loop_;
  std::function<void(UniqueFd)> accepted_;
  std::unique_ptr<SocketFile> socket_;
  UniqueFd name_changes_;
  Subscription on_connect_;
  Subscription on_name_change_;
  Subscription resume_accepting_;
  Subscription repair_;
};

}  // namespace orphan

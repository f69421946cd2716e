// The few calls that orphand makes to the Docker Engine.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "orphan/judge/object_judge.h"
#include "orphan/sys/http_client.h"

namespace orphan::docker {

// RFC 3339 with any offset, as the Engine writes times.
std::optional<WallTime> parse_engine_time(const std::string& text);

// One call at a time. Its callback runs in a later turn of the loop, and may call again or destroy
// this. The first call settles the API version, so use a new Engine for each piece of work.
//
// An error's code is ENOENT if the object has gone, ENOTCONN if the Engine gave no answer, and 0 if
// it refused.
class Engine {
 public:
  template <typename T = void>
  using Callback = std::function<void(const Result<T>&)>;

  Engine(EventLoop& loop, std::string socket, Duration patience = std::chrono::seconds(60))
      : socket_(std::move(socket)), patience_(patience), http_(loop) {}

  void inspect_container(const std::string& id, Callback<ObjectDetails> done);
  // Its users include stopped containers, and take a second request.
  void inspect_network(const std::string& id, bool with_users, Callback<ObjectDetails> done);

  void stop_container(const std::string& id, Duration grace, Callback<> done);
  void remove_container(const std::string& id, Callback<> done);
  void remove_network(const std::string& id, Callback<> done);

  // Reports the id of each object that is destroyed, until the stream breaks. Only `broke` may
  // destroy this.
  void watch(std::function<void()> opened, std::function<void(const std::string&)> destroyed,
             std::function<void(const Error&)> broke);

 private:
  void send(HttpRequest request, Callback<HttpReply> done);
  void call(HttpRequest request, Callback<HttpReply> done);
  void add_users(ObjectDetails network, Callback<ObjectDetails> done);

  const std::string socket_;
  const Duration patience_;
  HttpClient http_;
  std::string prefix_;  // Such as "/v1.41".
};

}  // namespace orphan::docker

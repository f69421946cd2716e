// The few calls that orphand makes to the Docker Engine. They block, so never on the event loop.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "orphan/sys/clock.h"
#include "orphan/sys/result.h"

namespace httplib {
class Client;
}

namespace orphan::docker {

struct Details {
  std::string name;
  std::string image;
  WallTime created;
  bool keep_label = false;
  std::string restart_policy;  // Empty if it has none.
};

// RFC 3339 with any offset, as the Engine writes times.
std::optional<WallTime> parse_engine_time(const std::string& text);

// An error's code is ENOENT if the object has gone, ENOTCONN if the Engine gave no answer, and 0 if
// it refused. The first call settles the API version, so use a new one for each piece of work.
class Engine {
 public:
  explicit Engine(const std::string& socket, Duration patience = std::chrono::seconds(60));
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  Result<Details> inspect_container(const std::string& id);
  Result<Details> inspect_network(const std::string& id);
  // The names of the containers on a network, stopped ones included.
  Result<std::vector<std::string>> users_of(const std::string& network_id, const std::string& name);

  Result<> stop_container(const std::string& id, Duration grace);
  Result<> remove_container(const std::string& id);
  Result<> remove_network(const std::string& id);

  // Reports the id of each object that is destroyed, until the stream breaks.
  Error watch(const std::function<void()>& on_open,
              const std::function<void(const std::string&)>& on_destroyed);

  // From any thread. It can miss a call that is just beginning, so repeat it until that returns.
  void cancel();

 private:
  struct Exchange;
  Result<std::string> send(Exchange& exchange);
  Result<std::string> call(Exchange exchange);
  Result<> negotiate();

  std::string socket_;
  Duration patience_;
  std::unique_ptr<httplib::Client> client_;
  std::string prefix_;  // Such as "/v1.41".
  std::atomic<bool> cancelled_ = false;
};

}  // namespace orphan::docker

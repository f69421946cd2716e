// A Docker Engine on a Unix socket of its own, with just the calls that orphand makes.
#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "orphan/sys/clock.h"

namespace httplib {
class Server;
struct Request;
struct Response;
}  // namespace httplib

namespace orphan::docker {

class MockEngine {
 public:
  struct Object {
    std::string name;
    bool is_network = false;
    std::string network = {};  // Of a container, as its creator named it.
    std::string restart_policy = "no";
    std::string label = {};
    bool running = true;
    WallTime created = std::chrono::system_clock::now();
    std::string label_value = {};
    std::string image = "busybox";
    std::string command = "null";  // JSON.
  };

  MockEngine();
  MockEngine(const MockEngine&) = delete;
  MockEngine& operator=(const MockEngine&) = delete;
  ~MockEngine();

  // Minor versions. Like the real one, it refuses a path with any version outside them.
  void start(int oldest_api = 12, int newest_api = 41);
  void stop();
  const std::string& folder() const { return folder_; }
  std::string socket() const { return folder_ + "/engine.sock"; }

  // Returns the id.
  std::string add(const Object& object);
  void replace(const std::string& id, const Object& object);
  void destroy(const std::string& id);
  // Docker's event for that is "destroy".
  void name_the_event(const std::string& action);
  bool has(const std::string& id);

  // The next `times` requests whose method and path contain `part` get this reply instead.
  void override(const std::string& part, int times, int status, const std::string& body);
  // Stops take until this is turned off.
  void hang(bool on);

  // Such as "POST /v1.41/containers/NAME/stop t=10", with names for ids.
  std::vector<std::string> requests(const std::string& containing = "");
  std::vector<std::string> changes();

 private:
  struct Override {
    std::string part;
    int times = 0;
    int status = 0;
    std::string body;
  };
  void handle(const httplib::Request& request, httplib::Response& response);
  void serve_object(const std::string& method, const std::vector<std::string>& path,
                    httplib::Response& response, std::unique_lock<std::mutex>& lock);
  void serve_events(httplib::Response& response);
  std::string list_containers(const std::string& filters);
  void erase(const std::string& id);

  std::string folder_;
  std::unique_ptr<httplib::Server> server_;
  std::thread thread_;
  std::mutex mutex_;
  std::condition_variable changed_;
  int oldest_api_ = 0;
  int newest_api_ = 0;
  bool stopping_ = false;
  bool hanging_ = false;
  Override override_;
  std::map<std::string, Object> objects_;
  std::map<std::string, std::string> names_;
  std::vector<std::string> destroyed_;
  std::string action_ = "destroy";
  std::vector<std::string> requests_;
};

}  // namespace orphan::docker

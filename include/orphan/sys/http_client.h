// HTTP and HTTPS requests on the event loop, over libcurl. Nothing here blocks.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "orphan/sys/event_loop.h"

namespace orphan {

struct HttpRequest {
  std::string method = "GET";
  std::string url = {};
  std::map<std::string, std::string> query = {};
  std::vector<std::string> headers = {};
  std::string body = {};
  std::string unix_socket = {};  // If set, the URL's host is only a name.
  std::string ca_file = {};      // The only authority that is trusted.
  Duration silence{0};           // How long the server may say nothing.
  size_t max_body = 0;           // Of what is collected in HttpReply::body.
  // These see only a successful reply, and must leave its client alone. `on_data` takes the body
  // as it arrives, and ends the request by failing.
  std::function<void()> on_accepted = {};
  std::function<Result<>(std::string_view)> on_data = {};
};

struct HttpReply {
  enum class Failure {
    kNone,
    kUnreachable,
    kNoHandshake,
    kUnreadableCa,
    kUntrusted,  // The certificate is for another host, or from another authority.
    kBroken,     // The connection broke or fell silent.
    kUnusable,   // The connection was sound, but what came over it was not: see `problem`.
  };

  bool accepted() const { return status / 100 == 2; }

  int status = 0;  // 0 if none arrived.
  Failure failure = Failure::kNone;
  std::string problem = {};
  std::map<std::string, std::string> headers = {};  // By their names in lower case.
  std::string body = {};
};

// One request at a time, each on a new connection. It uses no proxy and follows no redirect.
class HttpClient {
 public:
  using Callback = std::function<void(HttpReply)>;

  // Initialises libcurl. If that fails every server is unreachable, and this says why.
  static Result<> load();

  explicit HttpClient(EventLoop& loop);
  // Breaks off the request under way, whose callback is then not called.
  ~HttpClient();

  // `done` runs in a later turn of the loop. It may send again, or destroy the client.
  void send(HttpRequest request, Callback done);

 private:
  class Transfer;
  void finish();

  EventLoop& loop_;
  Timer finish_;
  std::unique_ptr<Transfer> transfer_;
  Callback done_;
};

}  // namespace orphan

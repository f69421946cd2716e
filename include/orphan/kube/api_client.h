// HTTPS requests to the Kubernetes API server, as a pod's service account.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "orphan/sys/clock.h"
#include "orphan/sys/fd.h"

namespace orphan::kube {

struct ApiServer {
  std::string host;  // Empty if there is none to ask.
  int port = 443;
  // Both are read for each request, because the kubelet replaces them.
  std::string ca_file;
  std::string token_file;
};

struct ApiRequest {
  std::string path;
  std::multimap<std::string, std::string> query;
  std::string body;     // JSON to POST. Without it the request is a GET.
  Duration silence{0};  // How long the server may say nothing.
  // These see only a successful reply. `on_data` ends it by returning false.
  std::function<void()> on_accepted;
  std::function<bool(std::string_view)> on_data;
};

struct ApiReply {
  int status = 0;       // HTTP's, or 0 if none arrived.
  std::string problem;  // Empty if the request succeeded and its reply was read to the end.
};

// One request at a time.
class ApiClient {
 public:
  explicit ApiClient(ApiServer server) : server_(std::move(server)) {}

  ApiReply send(const ApiRequest& request);
  // From any thread: fails the request under way, even one still connecting, and all later ones.
  void cancel();

 private:
  void adopt(int socket);

  const ApiServer server_;
  std::mutex mutex_;
  UniqueFd socket_;  // A duplicate, so that cancel() cannot hit a reused descriptor.
  bool cancelled_ = false;
};

}  // namespace orphan::kube

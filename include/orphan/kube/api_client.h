// HTTPS requests to the Kubernetes API server, as a pod's service account.
#pragma once

#include <string>
#include <utility>

#include "orphan/sys/http_client.h"

namespace orphan::kube {

struct ApiServer {
  std::string host;  // Empty if there is none to ask.
  int port = 443;
  // Both are read for each request, because the kubelet replaces them.
  std::string ca_file;
  std::string token_file;
};

// One request at a time.
class ApiClient {
 public:
  ApiClient(EventLoop& loop, ApiServer server) : server_(std::move(server)), http_(loop) {}

  // The request's `url` is only a path. The reply's `problem` is empty if it succeeded and was read
  // to the end. Without a token, `done` is called at once.
  void send(HttpRequest request, HttpClient::Callback done);

 private:
  const ApiServer server_;
  HttpClient http_;
};

}  // namespace orphan::kube

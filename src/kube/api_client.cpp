#include "orphan/kube/api_client.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <httplib.h>
#include <netinet/tcp.h>

#include <algorithm>

#include "orphan/kube/pod_json.h"
#include "orphan/sys/files.h"

namespace orphan::kube {
namespace {

constexpr auto kConnectTimeout = std::chrono::seconds(10);
constexpr size_t kMaxTokenBytes = size_t{64} << 10;
constexpr size_t kMaxRefusalBytes = size_t{16} << 10;

Result<std::string> read_token(const std::string& path) {
  auto token = read_file(path, kMaxTokenBytes);
  if (!token) return Error{token.error().message + " (mount a service account token)"};
  token->erase(token->find_last_not_of(" \r\n") + 1);
  if (token->empty() ||
      !std::all_of(token->begin(), token->end(), [](char c) { return c > ' ' && c <= '~'; })) {
    return Error{path + " does not hold a token"};
  }
  return token;
}

// A quiet watch and a vanished server look alike, unless the kernel asks. This takes a minute.
void keep_alive(int socket) {
  const auto set = [socket](int level, int option, int value) {
    ::setsockopt(socket, level, option, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
}

std::string explain(httplib::Error error, const ApiServer& server) {
  const std::string address = fmt::format("{} port {}", server.host, server.port);
  switch (error) {
    case httplib::Error::Connection:
    case httplib::Error::ConnectionTimeout:
      return "cannot connect to " + address;
    case httplib::Error::SSLConnection:
      return "no TLS handshake with " + address;
    case httplib::Error::SSLLoadingCerts:
      return "cannot load the cluster's CA from " + server.ca_file;
    case httplib::Error::SSLServerVerification:
      return fmt::format("the certificate of {} is not for that host or not signed by {}", address,
                         server.ca_file);
    default:
      return fmt::format("the connection to {} broke or timed out", address);
  }
}

bool successful(int status) {
  return status / 100 == 2;
}

}  // namespace

ApiReply ApiClient::send(const ApiRequest& request) {
  const auto token = read_token(server_.token_file);
  if (!token) return {0, token.error().message};

  httplib::SSLClient client(server_.host, server_.port);
  client.set_ca_cert_path(server_.ca_file);
  client.enable_server_certificate_verification(true);
  client.set_bearer_token_auth(*token);
  client.set_connection_timeout(kConnectTimeout);
  client.set_read_timeout(request.silence);
  client.set_write_timeout(kConnectTimeout);
  client.set_socket_options([this](int socket) { adopt(socket); });

  ApiReply reply;
  std::string refusal;
  httplib::Request http;
  http.method = request.body.empty() ? "GET" : "POST";
  http.path = request.query.empty() ? request.path
                                    : httplib::append_query_params(request.path, request.query);
  http.headers = {{"Accept", "application/json"}, {"User-Agent", "orphand/" ORPHAND_VERSION}};
  if (!request.body.empty()) http.headers.emplace("Content-Type", "application/json");
  http.body = request.body;
  http.response_handler = [&](const httplib::Response& response) {
    reply.status = response.status;
    if (successful(reply.status) && request.on_accepted) request.on_accepted();
    return true;
  };
  http.content_receiver = [&](const char* data, size_t size, uint64_t, uint64_t) {
    if (successful(reply.status)) return !request.on_data || request.on_data({data, size});
    refusal.append(data, size);
    return refusal.size() < kMaxRefusalBytes;
  };

  httplib::Response response;
  auto error = httplib::Error::Success;
  const bool complete = client.send(http, response, error);
  if (complete) reply.status = response.status;  // The handler does not see a 204.
  if (reply.status != 0 && !successful(reply.status)) {
    reply.problem = fmt::format("HTTP {}: {}", reply.status, parse_refusal(refusal));
  } else if (!complete) {
    reply.problem = explain(error, server_);
  }
  const std::lock_guard lock(mutex_);
  socket_.reset();
  return reply;
}

// httplib's own stop() waits for a connection attempt to end, so we keep a hold on the socket.
void ApiClient::adopt(int socket) {
  keep_alive(socket);
  const std::lock_guard lock(mutex_);
  socket_.reset(::fcntl(socket, F_DUPFD_CLOEXEC, 0));
  if (cancelled_) ::shutdown(socket, SHUT_RDWR);
}

void ApiClient::cancel() {
  const std::lock_guard lock(mutex_);
  cancelled_ = true;
  if (socket_) ::shutdown(socket_.get(), SHUT_RDWR);
}

}  // namespace orphan::kube

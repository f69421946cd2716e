#include "orphan/kube/api_client.h"

#include <fmt/format.h>

#include <algorithm>

#include "orphan/sys/files.h"
#include "orphan/sys/foreign_json.h"

namespace orphan::kube {
namespace {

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

std::string explain(const HttpReply& reply, const ApiServer& server) {
  if (reply.status != 0 && !reply.accepted()) {
    return fmt::format("HTTP {}: {}", reply.status, refusal_in(reply.body));
  }
  const std::string address = fmt::format("{} port {}", server.host, server.port);
  switch (reply.failure) {
    case HttpReply::Failure::kUnreachable:
      return "cannot connect to " + address;
    case HttpReply::Failure::kNoHandshake:
      return "no TLS handshake with " + address;
    case HttpReply::Failure::kUnreadableCa:
      return "cannot load the cluster's CA from " + server.ca_file;
    case HttpReply::Failure::kUntrusted:
      return fmt::format("the certificate of {} is not for that host or not signed by {}", address,
                         server.ca_file);
    case HttpReply::Failure::kBroken:
      return fmt::format("the connection to {} broke or timed out", address);
    default:
      return reply.problem;
  }
}

}  // namespace

void ApiClient::send(HttpRequest request, HttpClient::Callback done) {
  const auto token = read_token(server_.token_file);
  if (!token)
    return done({.failure = HttpReply::Failure::kUnreachable, .problem = token.error().message});
  const bool ipv6 = server_.host.find(':') != std::string::npos;
  request.url = fmt::format("https://{}:{}{}", ipv6 ? "[" + server_.host + "]" : server_.host,
                            server_.port, request.url);
  request.headers.emplace_back("Accept: application/json");
  request.headers.push_back("Authorization: Bearer " + *token);
  request.ca_file = server_.ca_file;
  request.max_body = kMaxRefusalBytes;
  http_.send(std::move(request), [this, done = std::move(done)](HttpReply reply) {
    reply.problem = explain(reply, server_);
    done(std::move(reply));
  });
}

}  // namespace orphan::kube

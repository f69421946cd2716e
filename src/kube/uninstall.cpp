#include "orphan/kube/uninstall.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <utility>

#include "orphan/kube/cluster.h"
#include "orphan/sys/foreign_json.h"
#include "orphan/sys/log.h"

namespace orphan::kube {
namespace {

constexpr int kUnauthorized = 401;
constexpr int kForbidden = 403;
constexpr int kNotFound = 404;
constexpr size_t kMaxDaemonSetBytes = size_t{2} << 20;  // More than etcd stores.
// Well within the 30 s that a pod has to stop.
constexpr Duration kTimeToAsk = std::chrono::seconds(15);

bool own_pod_in_grace_period = false;

// Unlike other replies, one that succeeds has its `body`.
HttpReply get(const ApiServer& server, const std::string& url, BootTime deadline) {
  const auto loop = EventLoop::create();
  if (!loop) return {.problem = loop.error().message};
  HttpReply reply{.problem = "the API server did not answer in time"};
  std::string body;
  const auto collect = [&](std::string_view data) -> Result<> {
    if (body.append(data).size() > kMaxDaemonSetBytes) return Error{"the reply is too long"};
    return {};
  };
  ApiClient client(**loop, server);
  Timer give_up(**loop, Urgency::kNormal, [&] { (*loop)->stop(); });
  give_up.fire_by(deadline);
  client.send({.url = url, .silence = kTimeToAsk, .on_data = collect}, [&](HttpReply answer) {
    reply = std::move(answer);
    give_up.fire_after(Duration(0));
  });
  if (const auto ran = (*loop)->run(); !ran) return {.problem = ran.error().message};
  reply.body = std::move(body);
  return reply;
}

bool is_name(const std::string& text) {
  return !text.empty() && text.front() != '.' && check_node_name(text);
}

}  // namespace

void note_own_pod(bool in_grace_period) {
  own_pod_in_grace_period = in_grace_period;
}

Result<bool> is_deleted(const ApiServer& server, const std::string& daemon_set, Duration limit) {
  const size_t slash = std::min(daemon_set.find('/'), daemon_set.size());
  const std::string space = daemon_set.substr(0, slash);
  const std::string name = daemon_set.substr(std::min(slash + 1, daemon_set.size()));
  if (!is_name(space) || !is_name(name)) return Error{"that is not of the form NAMESPACE/NAME"};
  if (server.host.empty()) return Error{"there is no API server"};
  if (auto loaded = HttpClient::load(); !loaded) return loaded.error();

  const BootTime deadline = BootClock::now() + limit;
  const HttpReply reply =
      get(server, fmt::format("/apis/apps/v1/namespaces/{}/daemonsets/{}", space, name), deadline);
  if (reply.problem.empty()) {
    const auto object = nlohmann::json::parse(reply.body, nullptr, /*allow_exceptions=*/false);
    return !text_of(member_of(object, "metadata"), "deletionTimestamp").empty();
  }
  if (reply.status == kNotFound) return true;
  // An uninstall deletes the account and its role along with the DaemonSet. A rollback to a chart
  // that does not grant this request leaves the right to list pods.
  if (own_pod_in_grace_period && (reply.status == kUnauthorized || reply.status == kForbidden)) {
    const int status =
        get(server, fmt::format("/api/v1/namespaces/{}/pods?limit=1", space), deadline).status;
    if (status == kUnauthorized || status == kForbidden) return true;
  }
  return Error{reply.problem};
}

bool was_uninstalled() {
  const char* daemon_set = std::getenv("ORPHAND_DAEMONSET");
  if (daemon_set == nullptr || *daemon_set == '\0') return false;
  const Result<bool> deleted =
      is_deleted(Cluster::Surroundings::detect().server, daemon_set, kTimeToAsk);
  if (!deleted) {
    log::warning("cannot tell whether the DaemonSet {} was deleted: {}; the pins stay", daemon_set,
                 deleted.error().message);
  } else if (*deleted) {
    log::info("the DaemonSet {} was deleted, so tracking ends", daemon_set);
  }
  return deleted && *deleted;
}

}  // namespace orphan::kube

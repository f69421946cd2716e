#include "orphan/kube/cluster.h"

#include <charconv>
#include <cstdlib>

#include "orphan/kube/uninstall.h"
#include "orphan/sys/files.h"
#include "orphan/sys/log.h"

namespace orphan {
namespace {

constexpr std::string_view kServiceAccount = "/var/run/secrets/kubernetes.io/serviceaccount/";

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

// The name goes into a field selector, where a comma or an equals sign would change its meaning.
Result<> check_node_name(const std::string& node) {
  if (node.size() <= 253 &&
      node.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") == std::string::npos) {
    return {};
  }
  return Error{fmt::format(
      "kubernetes_node '{}' is not a node's name (give it as `kubectl get nodes` shows it)", node)};
}

Cluster::Surroundings Cluster::Surroundings::detect() {
  Surroundings found;
  const std::string port = environment("KUBERNETES_SERVICE_PORT");
  uint16_t number = 0;
  const auto parsed = std::from_chars(port.data(), port.data() + port.size(), number);
  if (number != 0 && parsed.ptr == port.data() + port.size()) {
    found.server = {environment("KUBERNETES_SERVICE_HOST"), number,
                    std::string(kServiceAccount) + "ca.crt",
                    std::string(kServiceAccount) + "token"};
  }
  found.daemon_pod_uid = environment("ORPHAND_POD_UID");
  const auto own = read_file("/proc/self/cgroup");
  if (own && kube::parse_cgroups(*own).kind == kube::Location::Kind::kNode) {
    found.own_pod_uid = found.daemon_pod_uid;
  }
  return found;
}

Cluster::Cluster(EventLoop& loop, const Config& config, Surroundings surroundings)
    : loop_(loop), surroundings_(std::move(surroundings)) {
  reconfigure(config);
}

Cluster::~Cluster() {
  const auto own = pods_.pods().find(surroundings_.daemon_pod_uid);
  kube::note_own_pod(own != pods_.pods().end() && own->second.in_grace_period);
}

void Cluster::reconfigure(const Config& config) {
  send_events_ = config.kubernetes_events;
  pods_.set_reach(kube::Reach::from(config));
  if (watch_ && node_ == config.kubernetes_node) return;
  node_ = config.kubernetes_node;
  watch_.reset();
  events_.reset();
  pods_.replace({});
  if (node_.empty()) return;
  if (const auto connected = connect(); !connected) {
    failure_ = connected.error().message;
    log::warning("{}; processes in pods are spared", failure_);
  }
}

Result<> Cluster::connect() {
  if (auto valid = check_node_name(node_); !valid) return valid;
  if (surroundings_.server.host.empty()) {
    return Error{
        "no API server: KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT do not name one "
        "(run orphand in a pod, or unset kubernetes_node)"};
  }
  if (auto loaded = HttpClient::load(); !loaded) return loaded;
  watch_.emplace(loop_, surroundings_.server, node_, surroundings_.limits, pods_);
  events_.emplace(loop_, surroundings_.server, node_, surroundings_.limits);
  return {};
}

Feature Cluster::health() const {
  const auto feature = [](const char* state, std::string detail) {
    return Feature{"kubernetes", state, std::move(detail)};
  };
  if (node_.empty()) return feature("off", "kubernetes_node is not set");
  if (!watch_ || !events_) return feature("failed", failure_);
  if (!watch_->problem().empty()) return feature("failed", printable(watch_->problem()));
  if (!watch_->listed()) return feature("on", "listing the pods of node " + node_);
  return feature("on", fmt::format("node {}, pods known: {}{}", node_, pods_.pods().size(),
                                   send_events_ ? "; " + events_->summary() : ""));
}

void Cluster::session_closed(std::span<const Finding> victims) {
  if (!events_ || !send_events_) return;
  for (kube::PodEvent& event : kube::describe_session(victims)) events_->submit(std::move(event));
}

}  // namespace orphan

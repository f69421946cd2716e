#include "orphan/kube/cluster.h"

#include <charconv>
#include <cstdlib>

#include "orphan/kube/event_sender.h"
#include "orphan/kube/placement.h"
#include "orphan/kube/pod_watch.h"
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

struct Cluster::Connection {
  static Result<std::shared_ptr<Connection>> open(const std::string& node,
                                                  const Surroundings& surroundings) {
    if (auto valid = check_node_name(node); !valid) return valid.error();
    if (surroundings.server.host.empty()) {
      return Error{
          "no API server: KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT do not name one "
          "(run orphand in a pod, or unset kubernetes_node)"};
    }
    auto connection = std::make_shared<Connection>(node, surroundings);
    if (auto started = connection->watch.start(); !started) return started.error();
    if (auto started = connection->events.start(); !started) return started.error();
    return connection;
  }

  Connection(const std::string& node, const Surroundings& surroundings)
      : watch(surroundings.server, node, surroundings.limits),
        events(surroundings.server, node, surroundings.limits) {}

  kube::PodWatch watch;
  kube::EventSender events;
};

// Replaced whole on a reload, so that a caller sees one configuration.
struct Cluster::State {
  std::string node;
  kube::Reach reach;
  bool send_events = false;
  std::shared_ptr<Connection> connection;
  std::string failure;  // Why there is no connection, though there is a node.
};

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
  const auto own = read_file("/proc/self/cgroup");
  if (own && kube::parse_cgroups(*own).kind == kube::Location::Kind::kNode) {
    found.own_pod_uid = environment("ORPHAND_POD_UID");
  }
  return found;
}

Cluster::Cluster(Surroundings surroundings)
    : surroundings_(std::move(surroundings)), state_(std::make_shared<State>()) {}

Cluster::~Cluster() = default;

Result<std::unique_ptr<Cluster>> Cluster::start(const Config& config) {
  return start(config, Surroundings::detect());
}

Result<std::unique_ptr<Cluster>> Cluster::start(const Config& config, Surroundings surroundings) {
  if (auto valid = check_node_name(config.kubernetes_node); !valid) return valid.error();
  std::unique_ptr<Cluster> cluster(new Cluster(std::move(surroundings)));
  cluster->reconfigure(config);
  return cluster;
}

void Cluster::reconfigure(const Config& config) {
  const auto before = state();
  auto next = std::make_shared<State>();
  next->node = config.kubernetes_node;
  next->reach = kube::Reach::from(config);
  next->send_events = config.kubernetes_events;
  if (next->node == before->node && before->connection) {
    next->connection = before->connection;
  } else if (!next->node.empty()) {
    if (auto opened = Connection::open(next->node, surroundings_)) {
      next->connection = std::move(*opened);
    } else {
      next->failure = opened.error().message;
      log::warning("{}; processes in pods are spared", next->failure);
    }
  }
  {
    const std::lock_guard lock(mutex_);
    state_ = next;
  }
  // Here and not in the destructor, which a caller of locate() might be the one to run.
  if (before->connection && before->connection != next->connection) {
    before->connection->watch.stop();
    before->connection->events.stop();
  }
}

std::shared_ptr<const Cluster::State> Cluster::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

Cluster::Health Cluster::health() const {
  const auto now = state();
  if (now->node.empty()) return {"off", "kubernetes_node is not set"};
  if (!now->connection) return {"failed", now->failure};
  const auto progress = now->connection->watch.progress();
  if (!progress.problem.empty()) return {"failed", printable(progress.problem)};
  if (!progress.listed) return {"on", "listing the pods of node " + now->node};

  std::string detail =
      fmt::format("node {}, pods known: {}", now->node, now->connection->watch.pods().size());
  if (now->send_events) {
    const auto events = now->connection->events.totals();
    detail += fmt::format("; Events: {} sent, {} rate-limited, {} failed", events.sent,
                          events.limited, events.failed);
    if (!events.problem.empty()) detail += "; " + printable(events.problem);
  }
  return {"on", detail};
}

Placement Cluster::locate(std::string_view cgroups) const {
  const auto now = state();
  const kube::Location location = kube::parse_cgroups(cgroups, surroundings_.own_pod_uid);
  std::shared_ptr<const kube::Pod> pod;
  if (now->connection && !location.pod_uid.empty()) {
    pod = now->connection->watch.pods().find(location.pod_uid, location.container_id);
  }
  return kube::place(location, pod.get(), now->reach);
}

void Cluster::session_closed(std::span<const Finding> victims) {
  const auto now = state();
  if (!now->connection || !now->send_events) return;
  for (kube::PodEvent& event : kube::describe_session(victims)) {
    now->connection->events.submit(std::move(event));
  }
}

}  // namespace orphan

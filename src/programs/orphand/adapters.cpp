#include "adapters.h"

#include <sys/stat.h>

#include <future>
#include <utility>

#include "orphan/containers/leftovers.h"
#include "orphan/kube/cluster.h"
#include "orphan/kube/config_watch.h"
#include "orphan/sys/log.h"
#include "orphan/telemetry/metrics_server.h"

namespace orphan {

Adapters::Adapters(Parts parts) : parts_(std::move(parts)) {}

Adapters::~Adapters() = default;

Result<> Adapters::prepare(const Options& options, const Config& config) {
  // The kubelet makes a missing host path with mode 0755, and a pod cannot ask for another.
  if (!config.kubernetes_node.empty()) ::chmod(options.state_dir.c_str(), 0700);
  return check_node_name(config.kubernetes_node);
}

Result<std::unique_ptr<Adapters>> Adapters::start(Parts parts,
                                                  std::shared_ptr<const Config> config) {
  std::unique_ptr<Adapters> self(new Adapters(parts));
  if (auto served = self->serve_metrics(config->metrics_listen); !served) return served.error();
  auto cluster = Cluster::start(*config);
  if (!cluster) return cluster.error();
  self->cluster_ = std::move(*cluster);
  parts.events.add(*self->cluster_);
  if (!config->kubernetes_node.empty()) self->watch_config();
  self->docker_ = DockerLeftovers::start(parts.loop, parts.tracker, parts.inspector, parts.events,
                                         parts.restraints, std::move(config));
  return self;
}

Result<> Adapters::reconfigure(std::shared_ptr<const Config> config) {
  if (auto served = serve_metrics(config->metrics_listen); !served) return served;
  cluster_->reconfigure(*config);
  docker_->reconfigure(std::move(config));
  return {};
}

// The old server goes first, since the new address may overlap its own.
Result<> Adapters::serve_metrics(const std::string& listen) {
  if (listen == metrics_listen_) return {};
  metrics_server_.reset();
  const std::string before = std::exchange(metrics_listen_, "");
  if (listen.empty()) return {};
  auto server = MetricsServer::start(listen, parts_.metrics, [this] {
    const auto promise = std::make_shared<std::promise<std::optional<Status>>>();
    auto answer = promise->get_future();
    parts_.loop.post([this, promise] {
      parts_.status([promise](std::optional<Status> status) { promise->set_value(status); });
    });
    const bool ready = answer.wait_for(std::chrono::seconds(2)) == std::future_status::ready;
    return ready ? answer.get() : std::nullopt;
  });
  if (!server) {
    (void)serve_metrics(before);
    return server.error();
  }
  metrics_server_ = std::move(*server);
  metrics_listen_ = listen;
  return {};
}

void Adapters::watch_config() {
  if (auto watch = ConfigWatch::start(parts_.loop, parts_.options.config.path, parts_.reload)) {
    config_watch_ = std::move(*watch);
  } else {
    log::warning("{}; reload with SIGHUP", watch.error().message);
  }
}

void Adapters::process_changed(ProcessId id) {
  docker_->rang(id);
}

void Adapters::rescan() {
  docker_->rescan();
}

const Locator& Adapters::locator() const {
  return *cluster_;
}

ObjectSource& Adapters::objects() {
  return *docker_;
}

std::vector<StatusReply::Feature> Adapters::features() const {
  const auto docker = docker_->health();
  const auto cluster = cluster_->health();
  return {{"docker", docker.state, docker.detail}, {"kubernetes", cluster.state, cluster.detail}};
}

}  // namespace orphan

#include "adapters.h"

#include <sys/stat.h>

#include <utility>

#include "orphan/containers/leftovers.h"
#include "orphan/kube/cluster.h"
#include "orphan/sys/log.h"
#include "orphan/telemetry/metrics_server.h"

namespace orphan {

Adapters::Adapters(Parts parts, std::shared_ptr<const Config> config) : parts_(std::move(parts)) {
  parts_.events.pass_arguments(config->record_arguments);
  cluster_ = std::make_unique<Cluster>(parts_.loop, *config, Cluster::Surroundings::detect());
  parts_.events.add(*cluster_);
  if (!config->kubernetes_node.empty()) watch_config();
  docker_ = std::make_unique<DockerLeftovers>(
      DockerLeftovers::Parts{parts_.loop, parts_.tracker, parts_.inspector, parts_.events,
                             parts_.restraints},
      std::move(config));
}

Adapters::~Adapters() = default;

Result<> Adapters::prepare(const Options& options, const Config& config) {
  // The kubelet makes a missing host path with mode 0755, and a pod cannot ask for another.
  if (!config.kubernetes_node.empty()) ::chmod(options.state_dir.c_str(), 0700);
  return check_node_name(config.kubernetes_node);
}

Result<std::unique_ptr<Adapters>> Adapters::start(Parts parts,
                                                  std::shared_ptr<const Config> config) {
  const std::string listen = config->metrics_listen;
  std::unique_ptr<Adapters> self(new Adapters(std::move(parts), std::move(config)));
  if (auto served = self->serve_metrics(listen); !served) return served.error();
  return self;
}

Result<> Adapters::reconfigure(std::shared_ptr<const Config> config) {
  if (auto served = serve_metrics(config->metrics_listen); !served) return served;
  parts_.events.pass_arguments(config->record_arguments);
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
  auto server = MetricsServer::start(parts_.loop, listen, parts_.metrics, parts_.status);
  if (!server) {
    (void)serve_metrics(before);
    return server.error();
  }
  metrics_server_ = std::move(*server);
  metrics_listen_ = listen;
  return {};
}

// Nobody sends SIGHUP when a ConfigMap changes.
void Adapters::watch_config() {
  // The kubelet and editors both take several steps to make one change.
  constexpr Duration kSettle = std::chrono::milliseconds(250);
  const std::string& file = parts_.options.config.path;
  const std::string drop_ins = file.substr(0, file.rfind('/') + 1) + "conf.d";
  config_watch_.emplace(parts_.loop, std::vector{file, drop_ins}, kSettle, parts_.reload);
  if (const Result<> started = config_watch_->start(); !started) {
    log::warning("{}; reload with SIGHUP", started.error().message);
  }
}

void Adapters::process_changed(ProcessId id) {
  docker_->process_changed(id);
}

void Adapters::repair_pins() {
  docker_->repair_pins();
}

void Adapters::rescan() {
  docker_->rescan();
}

const Locator& Adapters::locator() const {
  return cluster_->locator();
}

ObjectSource& Adapters::objects() {
  return *docker_;
}

std::vector<Feature> Adapters::features() const {
  return {docker_->health(), cluster_->health()};
}

}  // namespace orphan

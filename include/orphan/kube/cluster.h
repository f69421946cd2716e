// The daemon's view of Kubernetes: which pod a process is in, and Events on that pod.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "orphan/kube/api_client.h"
#include "orphan/kube/limits.h"
#include "orphan/model/event_sink.h"
#include "orphan/model/placement.h"
#include "orphan/rules/config.h"
#include "orphan/sys/result.h"

namespace orphan {

Result<> check_node_name(const std::string& node);

// With no `kubernetes_node` it starts no thread and uses no network, and a workload has only the
// ids from its cgroup path.
class Cluster : public Locator, public EventSink {
 public:
  struct Surroundings {
    // What the kubelet and the chart give a pod.
    static Surroundings detect();

    kube::ApiServer server;
    std::string own_pod_uid;  // Only if the daemon's own cgroup path does not show it.
    kube::Limits limits;
  };

  // Fails only on a node name that cannot be one. It does not wait for the
  // API server: until that answers, processes in pods are undecided.
  static Result<std::unique_ptr<Cluster>> start(const Config& config);
  static Result<std::unique_ptr<Cluster>> start(const Config& config, Surroundings surroundings);
  ~Cluster() override;

  // What is known of the pods is kept unless `kubernetes_node` changed.
  void reconfigure(const Config& config);

  struct Health {
    std::string state;  // "on", "off" or "failed".
    std::string detail;
  };
  Health health() const;

  Placement locate(std::string_view cgroups) const override;
  void session_closed(std::span<const Finding> victims) override;

 private:
  struct Connection;
  struct State;

  explicit Cluster(Surroundings surroundings);
  std::shared_ptr<const State> state() const;

  const Surroundings surroundings_;
  mutable std::mutex mutex_;
  std::shared_ptr<const State> state_;
};

}  // namespace orphan

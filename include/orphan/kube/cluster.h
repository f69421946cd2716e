// The daemon's view of Kubernetes: which pod a process is in, and Events on that pod.
#pragma once

#include <optional>
#include <string>

#include "orphan/kube/event_sender.h"
#include "orphan/kube/pod_watch.h"
#include "orphan/model/event_sink.h"
#include "orphan/model/status.h"

namespace orphan {

Result<> check_node_name(const std::string& node);

// With no `kubernetes_node` it loads no library and uses no network, and a workload has only the
// ids from its cgroup path. For the event loop's thread, except for what locator() returns.
class Cluster : public EventSink {
 public:
  struct Surroundings {
    // What the kubelet and the chart give a pod.
    static Surroundings detect();

    kube::ApiServer server;
    std::string own_pod_uid;  // Only if the daemon's own cgroup path does not show it.
    kube::Limits limits;
    std::string daemon_pod_uid;  // In any case.
  };

  // Until the API server answers, processes in pods are undecided.
  Cluster(EventLoop& loop, const Config& config, Surroundings surroundings);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster() override;

  // What is known of the pods is kept unless `kubernetes_node` changed.
  void reconfigure(const Config& config);
  Feature health() const;
  const Locator& locator() const { return pods_; }
  void session_closed(std::span<const Finding> victims) override;

 private:
  Result<> connect();

  EventLoop& loop_;
  const Surroundings surroundings_;
  kube::PodTable pods_{surroundings_.own_pod_uid};
  std::string node_;
  bool send_events_ = false;
  std::string failure_;  // Why there is no watch, though there is a node.
  std::optional<kube::PodWatch> watch_;
  std::optional<kube::EventSender> events_;
};

}  // namespace orphan

// Decides what a process's place in the cluster asks of orphand.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "orphan/kube/cgroup.h"
#include "orphan/model/placement.h"
#include "orphan/rules/config.h"

namespace orphan::kube {

inline constexpr std::string_view kPolicyAnnotation = "orphand.io/policy";

struct Pod {
  std::string uid;
  std::string static_uid;  // For a mirror pod, the uid under which the kubelet runs it.
  std::string pod_namespace;
  std::string name;
  std::optional<std::string> policy;              // The annotation, as written.
  std::map<std::string, std::string> containers;  // Names by id.
  bool in_grace_period = false;  // It is being deleted, and the API keeps it until it has stopped.
};

// The part of the configuration that bears on it.
struct Reach {
  static Reach from(const Config& config);

  Scope scope = Scope::kAll;
  std::vector<std::string> exclude_namespaces;
  bool watching = false;    // kubernetes_node is set.
  bool uses_names = false;  // A rule or exclude_namespaces needs a pod's names.
};

// Pure. `pod` is null if it is not known.
Placement place(const Location& location, const Pod* pod, const Reach& reach);

bool valid_policy_annotation(std::string_view value);

// What is known of this node's pods. The event loop's thread writes it, and any thread may ask it
// where a process runs.
class PodTable : public Locator {
 public:
  using Pods = std::map<std::string, Pod>;  // By uid.

  // See parse_cgroups() for `own_pod_uid`.
  explicit PodTable(std::string own_pod_uid) : own_pod_uid_(std::move(own_pod_uid)) {}

  Placement locate(std::string_view cgroups) const override;

  // The rest is for the event loop's thread.
  const Pods& pods() const { return pods_; }
  void set_reach(Reach reach);
  void replace(Pods pods);
  void put(const Pod& pod);
  void remove(const std::string& uid);

 private:
  const Pod* find(const Location& location) const;

  const std::string own_pod_uid_;
  mutable std::mutex mutex_;
  Reach reach_;
  Pods pods_;
};

}  // namespace orphan::kube

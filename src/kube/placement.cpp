#include "orphan/kube/placement.h"

#include <fmt/format.h>

#include <algorithm>

#include "orphan/rules/glob.h"

namespace orphan::kube {
namespace {

using Kind = Location::Kind;
using Standing = Placement::Standing;

Placement standing(Standing value, std::string evidence) {
  Placement placement;
  placement.standing = value;
  placement.evidence = std::move(evidence);
  return placement;
}

Placement place_container(const Location& location, const Pod* pod, const Reach& reach) {
  if (!reach.watching) {
    if (!reach.uses_names) return {};
    return standing(Standing::kExcluded,
                    "it is in a pod, and exclude_namespaces or a rule goes by names that are not "
                    "known without kubernetes_node");
  }
  if (pod == nullptr) {
    return standing(Standing::kUndecided, "the API server has not described its pod yet");
  }
  // Before the annotation, so that a pod's owner cannot undo the administrator's choice.
  if (any_glob_matches(reach.exclude_namespaces, pod->pod_namespace)) {
    return standing(Standing::kExcluded,
                    fmt::format("namespace {} is in exclude_namespaces", pod->pod_namespace));
  }
  if (pod->policy == "off") {
    return standing(Standing::kOptedOut, fmt::format("its pod has {}: off", kPolicyAnnotation));
  }
  if (pod->policy && !valid_policy_annotation(*pod->policy)) {
    return standing(
        Standing::kOptedOut,
        fmt::format("its pod's {} is not off, careful, standard, thorough or everything",
                    kPolicyAnnotation));
  }
  // A rule may keep this container by name.
  if (!pod->containers.contains(location.container_id)) {
    return standing(Standing::kUndecided, "its pod's status does not name its container yet");
  }
  Placement placement;
  if (pod->policy) placement.policy = parse_policy(*pod->policy);
  return placement;
}

Placement decide(const Location& location, const Pod* pod, const Reach& reach) {
  switch (location.kind) {
    case Kind::kUnclear:
      if (!reach.watching && !reach.uses_names && reach.scope == Scope::kAll) return {};
      return standing(Standing::kUndecided, "its cgroup does not tell whether it is in a pod");
    case Kind::kNode:
      if (reach.scope == Scope::kAll) return {};
      return standing(Standing::kExcluded, "it is in no pod, and scope is \"pods\"");
    case Kind::kRuntime:
      return standing(Standing::kExcluded, "it is among the pods but in none of their containers");
    case Kind::kOwnContainer:
      return standing(Standing::kExcluded, "it is in orphand's own container");
    case Kind::kContainer:
      break;
  }
  return place_container(location, pod, reach);
}

}  // namespace

Reach Reach::from(const Config& config) {
  const auto by_name = [](const Rule& rule) {
    return !rule.pod_namespace.empty() || !rule.pod.empty() || !rule.container.empty();
  };
  return {config.scope, config.exclude_namespaces, !config.kubernetes_node.empty(),
          !config.exclude_namespaces.empty() ||
              std::any_of(config.rules.begin(), config.rules.end(), by_name)};
}

Placement place(const Location& location, const Pod* pod, const Reach& reach) {
  Placement placement = decide(location, pod, reach);
  if (location.kind != Kind::kContainer && location.kind != Kind::kOwnContainer) return placement;
  Workload& workload = placement.workload.emplace();
  workload.pod_uid = location.pod_uid;
  workload.container_id = location.container_id;
  if (pod != nullptr) {
    workload.pod_namespace = pod->pod_namespace;
    workload.pod = pod->name;
    const auto container = pod->containers.find(location.container_id);
    if (container != pod->containers.end()) workload.container = container->second;
  }
  return placement;
}

bool valid_policy_annotation(std::string_view value) {
  const auto policy = parse_policy(value);
  return policy ? policy_name(*policy) == value : value == "off";
}

Placement PodTable::locate(std::string_view cgroups) const {
  const Location location = parse_cgroups(cgroups, own_pod_uid_);
  const std::lock_guard lock(mutex_);
  return place(location, find(location), reach_);
}

const Pod* PodTable::find(const Location& location) const {
  if (location.pod_uid.empty()) return nullptr;
  if (const auto found = pods_.find(location.pod_uid); found != pods_.end()) return &found->second;
  // A static pod's cgroup does not have the API's uid. Anyone who creates a pod can claim that it
  // mirrors another, but only the kubelet reports its containers.
  for (const auto& [uid, pod] : pods_) {
    if (pod.static_uid == location.pod_uid && pod.containers.contains(location.container_id)) {
      return &pod;
    }
  }
  return nullptr;
}

void PodTable::set_reach(Reach reach) {
  const std::lock_guard lock(mutex_);
  reach_ = std::move(reach);
}

void PodTable::replace(Pods pods) {
  const std::lock_guard lock(mutex_);
  pods_.swap(pods);
}

void PodTable::put(const Pod& pod) {
  const std::lock_guard lock(mutex_);
  pods_[pod.uid] = pod;
}

void PodTable::remove(const std::string& uid) {
  const std::lock_guard lock(mutex_);
  pods_.erase(uid);
}

}  // namespace orphan::kube

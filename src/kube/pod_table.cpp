#include "orphan/kube/pod_table.h"

namespace orphan::kube {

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

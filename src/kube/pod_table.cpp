#include "orphan/kube/pod_table.h"

namespace orphan::kube {

void PodTable::replace(Pods pods) {
  const std::lock_guard lock(mutex_);
  pods_.swap(pods);
}

void PodTable::put(std::shared_ptr<const Pod> pod) {
  const std::lock_guard lock(mutex_);
  pods_[pod->uid].swap(pod);
}

void PodTable::remove(const std::string& uid) {
  const std::lock_guard lock(mutex_);
  pods_.erase(uid);
}

std::shared_ptr<const Pod> PodTable::find(const std::string& uid) const {
  const std::lock_guard lock(mutex_);
  const auto found = pods_.find(uid);
  return found == pods_.end() ? nullptr : found->second;
}

std::shared_ptr<const Pod> PodTable::find(const std::string& uid,
                                          const std::string& container_id) const {
  if (auto pod = find(uid)) return pod;
  // Anyone who creates a pod can claim that it mirrors another. Only the kubelet reports its
  // containers, so a claim without the container counts for nothing.
  const std::lock_guard lock(mutex_);
  for (const auto& entry : pods_) {
    const Pod& pod = *entry.second;
    if (pod.static_uid == uid && pod.containers.contains(container_id)) return entry.second;
  }
  return nullptr;
}

size_t PodTable::size() const {
  const std::lock_guard lock(mutex_);
  return pods_.size();
}

}  // namespace orphan::kube

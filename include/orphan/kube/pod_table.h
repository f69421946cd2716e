// What is known of this node's pods. The event loop's thread writes it, and any thread may ask it
// where a process runs.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "orphan/kube/placement.h"

namespace orphan::kube {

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

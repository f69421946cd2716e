// The Kubernetes container that a process is in.
#pragma once

#include <string>

namespace orphan {

// Names are empty until they are known; the ids come from the cgroup path.
struct Workload {
  std::string pod_namespace;
  std::string pod;
  std::string container;
  std::string pod_uid;
  std::string container_id;

  bool operator==(const Workload&) const = default;
};

}  // namespace orphan

// From a process's cgroup to its pod and container.
#pragma once

#include <string>
#include <string_view>

namespace orphan::kube {

struct Location {
  enum class Kind {
    kUnclear,       // No cgroup is named, or the hierarchies name different containers.
    kNode,          // Outside every pod.
    kRuntime,       // Among the pods but in no container, as conmon or a sandbox's monitor is.
    kOwnContainer,  // The reader's, whose id the path does not show.
    kContainer,
  };

  Kind kind = Kind::kUnclear;
  std::string pod_uid;       // With dashes, as the API writes it; a static pod's has none.
  std::string container_id;  // 64 hexadecimal digits.

  bool operator==(const Location&) const = default;
};

// Pure. `cgroups` is the text of /proc/PID/cgroup, for cgroup v1, v2 or both.
//
// A reader with a cgroup namespace gets paths relative to its own container, so they leave out its
// own pod. Such a reader, and no other, passes that pod's uid.
Location parse_cgroups(std::string_view cgroups, std::string_view own_pod_uid = {});

}  // namespace orphan::kube

// Decides what a process's place in the cluster asks of orphand.
#pragma once

#include <map>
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

}  // namespace orphan::kube

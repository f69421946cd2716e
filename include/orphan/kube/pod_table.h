// What is known of this node's pods.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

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

// Any thread may call any method. None waits for more than a look-up.
class PodTable {
 public:
  using Pods = std::map<std::string, std::shared_ptr<const Pod>>;  // By uid.

  void replace(Pods pods);
  void put(std::shared_ptr<const Pod> pod);
  void remove(const std::string& uid);

  std::shared_ptr<const Pod> find(const std::string& uid) const;
  // By the ids in a cgroup path, which for a static pod are not the API's uid.
  std::shared_ptr<const Pod> find(const std::string& uid, const std::string& container_id) const;
  size_t size() const;

 private:
  mutable std::mutex mutex_;
  Pods pods_;
};

}  // namespace orphan::kube

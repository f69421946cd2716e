// Limits Events for each pod and for the node, so that one noisy pod does not silence the others.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "orphan/kube/limits.h"

namespace orphan::kube {

class EventLimiter {
 public:
  explicit EventLimiter(const Limits& limits) : limits_(limits) {}

  // If the pod may have an Event now, how many it was refused since its last one.
  std::optional<uint64_t> admit(const std::string& pod_uid, BootTime now);

 private:
  // A token bucket, as the time at which it is full again.
  struct Bucket {
    bool has_token(const Rate& rate, BootTime now) const;
    void take(const Rate& rate, BootTime now);

    BootTime full_at;
  };
  struct Account {
    Bucket bucket;
    uint64_t refused = 0;
  };

  const Limits limits_;
  Bucket node_;
  std::map<std::string, Account> pods_;
};

}  // namespace orphan::kube

#include "orphan/kube/event_limiter.h"

#include <algorithm>
#include <utility>

namespace orphan::kube {

bool EventLimiter::Bucket::has_token(const Rate& rate, BootTime now) const {
  return full_at - now <= rate.interval * (rate.burst - 1);
}

void EventLimiter::Bucket::take(const Rate& rate, BootTime now) {
  full_at = std::max(full_at, now) + rate.interval;
}

std::optional<uint64_t> EventLimiter::admit(const std::string& pod_uid, BootTime now) {
  // Forgetting a pod whose bucket is full loses only its count of refusals. The node's rate bounds
  // the number of the others.
  if (pods_.size() >= limits_.pods) {
    std::erase_if(pods_, [now](const auto& pod) { return pod.second.bucket.full_at <= now; });
  }
  Account& account = pods_[pod_uid];
  if (!account.bucket.has_token(limits_.pod_events, now) ||
      !node_.has_token(limits_.node_events, now)) {
    ++account.refused;
    return std::nullopt;
  }
  account.bucket.take(limits_.pod_events, now);
  node_.take(limits_.node_events, now);
  return std::exchange(account.refused, 0);
}

}  // namespace orphan::kube

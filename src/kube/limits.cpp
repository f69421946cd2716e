#include "orphan/kube/limits.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <random>
#include <utility>

namespace orphan::kube {

Duration random_between(Duration low, Duration high) {
  std::random_device source;
  return Duration(std::uniform_int_distribution(low.count(), high.count())(source));
}

Duration wait_asked_by(const HttpReply& reply, const Limits& limits) {
  const auto header = reply.headers.find("retry-after");
  if (header == reply.headers.end() || (reply.status != 429 && reply.status < 500)) return {};
  const std::string& text = header->second;
  uint32_t seconds = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), seconds);
  if (end != text.data() + text.size()) return {};
  if (error == std::errc::result_out_of_range) seconds = UINT32_MAX;
  const auto asked = std::min<Duration>(std::chrono::seconds(seconds), limits.longest_retry_after);
  return random_between(asked, asked * 3 / 2);
}

Duration Backoff::next() {
  const Duration wait = random_between(step_ / 2, step_ * 3 / 2);
  step_ = std::min(step_ * 2, longest_);
  return wait;
}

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

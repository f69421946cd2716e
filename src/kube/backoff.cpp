#include "orphan/kube/backoff.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <random>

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

}  // namespace orphan::kube

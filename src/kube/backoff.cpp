#include "orphan/kube/backoff.h"

#include <algorithm>
#include <random>

namespace orphan::kube {

Duration random_between(Duration low, Duration high) {
  std::random_device source;
  return Duration(std::uniform_int_distribution(low.count(), high.count())(source));
}

Duration Backoff::next() {
  const Duration wait = random_between(step_ / 2, step_ * 3 / 2);
  step_ = std::min(step_ * 2, longest_);
  return wait;
}

}  // namespace orphan::kube

// The pace at which requests to the API server are tried again.
#pragma once

#include "orphan/kube/limits.h"
#include "orphan/sys/http_client.h"

namespace orphan::kube {

Duration random_between(Duration low, Duration high);

// What the reply's Retry-After asks for and up to half as much again, or 0. As in client-go, only a
// number of seconds counts, and only with status 429 or 5xx.
Duration wait_asked_by(const HttpReply& reply, const Limits& limits);

// Exponential, with jitter so that nodes which failed together do not return together.
class Backoff {
 public:
  explicit Backoff(const Limits& limits)
      : first_(limits.first_retry), longest_(limits.longest_retry), step_(first_) {}

  Duration next();
  void reset() { step_ = first_; }

 private:
  Duration first_;
  Duration longest_;
  Duration step_;
};

}  // namespace orphan::kube

// What one node may ask of the API server, and of its own memory. docs/kubernetes.md multiplies
// these by the number of nodes.
#pragma once

#include <chrono>
#include <cstddef>

#include "orphan/sys/clock.h"

namespace orphan::kube {

// `burst` at once, then one for each `interval`.
struct Rate {
  int burst = 0;
  Duration interval{0};
};

struct Limits {
  // Each watch asks for a random length between this and twice this.
  std::chrono::seconds watch_length = std::chrono::minutes(5);
  Duration request_timeout = std::chrono::seconds(30);
  // The wait after a failure doubles from the first to the longest, give or take half.
  Duration first_retry = std::chrono::seconds(1);
  Duration longest_retry = std::chrono::seconds(60);
  // A longer Retry-After counts as this, so that one bad reply cannot stop the watch for good.
  Duration longest_retry_after = std::chrono::minutes(10);

  size_t pods = 4096;
  size_t pod_bytes = size_t{8} << 20;  // As JSON. One pod is held at a time.

  Rate node_events{25, std::chrono::minutes(1)};
  Rate pod_events{5, std::chrono::minutes(5)};
  size_t queued_events = 64;
  int event_attempts = 8;
};

}  // namespace orphan::kube

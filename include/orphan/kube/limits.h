// What one node may ask of the API server, and of its own memory. docs/kubernetes.md multiplies
// these by the number of nodes.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "orphan/sys/clock.h"
#include "orphan/sys/http_client.h"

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

// Limits Events for each pod and for the node, so that one noisy pod does not silence the others.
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

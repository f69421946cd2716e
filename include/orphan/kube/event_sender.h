// Sends Events, one at a time, from a bounded queue. For the event loop's thread.
#pragma once

#include <deque>
#include <string>

#include "orphan/kube/api_client.h"
#include "orphan/kube/limits.h"
#include "orphan/kube/pod_event.h"

namespace orphan::kube {

class EventSender {
 public:
  EventSender(EventLoop& loop, const ApiServer& server, std::string node, const Limits& limits);

  void submit(PodEvent event);
  // As in "Events: 3 sent, 0 rate-limited, 1 failed".
  std::string summary() const;

 private:
  void attempt_after(Duration wait);
  void attempt();
  void attempted(const HttpReply& reply);

  const std::string node_;
  const Limits limits_;
  ApiClient client_;
  EventLimiter limiter_{limits_};
  Backoff backoff_{limits_};
  Timer next_attempt_;
  std::deque<PodEvent> queue_;  // The first is being sent.
  int attempts_ = 0;
  BootTime not_before_;  // A Retry-After holds for the next Event too.

  uint64_t sent_ = 0;
  uint64_t limited_ = 0;
  uint64_t failed_ = 0;  // Refused, given up on, or with no room in the queue.
  std::string problem_;  // Of the last attempt, if it failed.
};

}  // namespace orphan::kube

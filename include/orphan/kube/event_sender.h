// Sends Events from a bounded queue on its own thread.
#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <string>

#include "orphan/kube/api_client.h"
#include "orphan/kube/event_limiter.h"
#include "orphan/kube/pod_event.h"
#include "orphan/sys/worker.h"

namespace orphan::kube {

class EventSender {
 public:
  EventSender(const ApiServer& server, std::string node, const Limits& limits)
      : node_(std::move(node)), limits_(limits), client_(server), limiter_(limits) {}
  EventSender(const EventSender&) = delete;
  EventSender& operator=(const EventSender&) = delete;
  ~EventSender();

  Result<> start();
  // What is still queued is dropped.
  void stop();

  // Never waits for the network.
  void submit(PodEvent event);

  struct Totals {
    uint64_t sent = 0;
    uint64_t limited = 0;
    uint64_t failed = 0;  // Refused, given up on, or with no room in the queue.
    std::string problem;  // Of the last attempt, if it failed.
  };
  Totals totals() const;

 private:
  std::optional<PodEvent> next();
  void deliver(const PodEvent& event);
  void note_attempt(const std::string& problem);

  const std::string node_;
  const Limits limits_;
  ApiClient client_;

  mutable std::mutex mutex_;
  EventLimiter limiter_;
  std::deque<PodEvent> queue_;
  Totals totals_;
  Worker worker_;
};

}  // namespace orphan::kube

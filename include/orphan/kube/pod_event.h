// The Kubernetes Event that tells a pod's owner what was reaped.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "orphan/model/finding.h"

namespace orphan::kube {

struct PodEvent {
  Workload workload;
  std::string reason;   // OrphansReaped, or OrphansFound if nothing was signalled.
  std::string message;  // Printable, with secrets masked.
  WallTime time;
  uint64_t skipped = 0;  // Earlier sessions of this pod that the rate limit left without an Event.
};

// One for each named pod that a session's victims were in.
std::vector<PodEvent> describe_session(std::span<const Finding> victims);

// A core/v1 Event. Its name follows from `event`, so that sending it twice stores it once.
std::string event_json(const PodEvent& event, const std::string& node);

}  // namespace orphan::kube

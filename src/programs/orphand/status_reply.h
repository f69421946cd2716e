// The reply to `status`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "orphan/model/status.h"
#include "orphan/rules/config.h"
#include "orphan/telemetry/metrics.h"

namespace orphan {

struct StatusReply {
  Status status;
  Totals totals;
  Policy policy = Policy::kStandard;
  WallTime started_at;
  std::optional<WallTime> paused_until;
  std::vector<Feature> features;

  std::string to_json() const;
};

// A quoted time, or null.
std::string time_json(std::optional<WallTime> time);

}  // namespace orphan

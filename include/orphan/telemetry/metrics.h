// Totals since the daemon started, for `orphanctl status` and Prometheus. See docs/metrics.md.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "orphan/model/event_sink.h"
#include "orphan/model/status.h"

namespace orphan {

// Any thread may call any method.
class Metrics : public EventSink {
 public:
  // Further users count only towards the totals of all.
  static constexpr size_t kMaxUsers = 16384;

  void signalled(const Finding& victim, Duration latency) override;
  void settled(const Finding& finding) override;

  // One user's, or everybody's.
  Totals totals(std::optional<uid_t> user) const;

  // In Prometheus's text format.
  std::string render(const Status& status) const;

 private:
  // In seconds. Close together just past the default `linger` and `wind_down`.
  static constexpr std::array kLatencyBounds = {0.0005, 0.001, 0.005, 0.025, 0.1, 0.5,
                                                1.0,    1.01,  1.1,   2.5,   5.0, 10.0,
                                                11.0,   30.0,  60.0,  600.0};
  using ByReason = std::array<uint64_t, 256>;

  struct Counts {
    Totals all;
    ByReason reaped{};  // Processes.
    ByReason would_reap{};
    ByReason spared{};
    uint64_t containers = 0;
    uint64_t networks = 0;
    uint64_t killed = 0;
    std::array<uint64_t, kLatencyBounds.size() + 1> latencies{};
    double latency_seconds = 0;
  };

  mutable std::mutex mutex_;
  Counts counts_;
  std::unordered_map<uid_t, Totals> users_;
};

}  // namespace orphan

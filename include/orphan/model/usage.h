// What the looks at an orphan and its subtree have shown so far.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "orphan/model/activity.h"
#include "orphan/model/facts.h"
#include "orphan/sys/clock.h"

namespace orphan {

struct Usage {
  // Where one open file stood at the last look.
  struct Position {
    uint32_t identity = 0;
    uint64_t offset = 0;
    uint64_t size = 0;
  };

  std::optional<BootTime> began;  // The first look by this daemon.
  BootTime looked_at;
  // Between the last two looks. Empty after the first, and while it is runnable without having
  // had much of a CPU, which `undecided` counts.
  std::optional<Activity> activity;
  unsigned undecided = 0;

  BootTime idle_since;
  BootTime quiet_since;                // Without work, though perhaps busy.
  std::optional<BootTime> work_began;  // Set once it has worked.
  std::string last_work;               // In words: "wrote 48M to out.mp4 in the last 30s".
  bool was_busy = false;
  bool had_client = false;  // From outside the session.
  bool restarted = false;   // Its listener's command line has just been started again.
  bool resumed = false;     // An earlier daemon began the watch.

  Counters counters;
  std::vector<Position> positions;  // Sorted by identity.

  Duration worked_for() const { return work_began ? quiet_since - *work_began : Duration(0); }
};

}  // namespace orphan

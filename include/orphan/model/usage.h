// What the looks at an orphan and its subtree have shown so far.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "orphan/model/activity.h"
#include "orphan/model/facts.h"
#include "orphan/model/grounds.h"
#include "orphan/sys/clock.h"

namespace orphan {

struct Usage {
  // Where one open file stood at the last look.
  struct Position {
    uint32_t identity = 0;
    uint64_t offset = 0;
    uint64_t size = 0;
  };

  // What is going to wake a subtree that does nothing now.
  struct Wait {
    // kUnseenWork: it may be at work in a way that a look cannot show.
    enum class For { kTimer, kLock, kReply, kUnseenWork };
    For what = For::kTimer;
    BootTime until;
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
  Grounds last_work;
  bool was_busy = false;
  bool had_client = false;   // From outside the session.
  bool port_wanted = false;  // Another process of its user has just failed to bind its port.
  bool resumed = false;      // An earlier daemon began the watch.

  std::optional<Wait> wait;  // While its activity is kWaiting.
  // The timers that were pending when it came to rest have all rung by this time. Those that it
  // sets after they have been noted are only its ticking.
  BootTime timers_until;
  bool timers_noted = false;
  uint64_t commands_seen = 0;            // A Bloom filter of its members' command lines.
  std::optional<BootTime> doubted_at;    // The last look that could not account for what it did,
  bool doubts_socket = false;            // and whether that was over a socket that is not counted.
  std::optional<BootTime> futile_since;  // Busy with what can lead nowhere.
  size_t sleepers = 0;                   // Members that were not runnable.
  Counters counters;
  std::vector<Position> positions;  // Sorted by identity.

  Duration worked_for() const { return work_began ? quiet_since - *work_began : Duration(0); }
};

}  // namespace orphan

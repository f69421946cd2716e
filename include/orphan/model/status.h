// The daemon's health, for `orphanctl status` and the metrics.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "orphan/sys/clock.h"

namespace orphan {

// Events that the kernel side could not record, since the maps were created.
struct Losses {
  uint64_t map_full = 0;
  uint64_t over_quota = 0;
  uint64_t missed_events = 0;
  uint64_t ring_full = 0;  // Loses nothing: the maps are scanned instead.
};

// An optional part of the daemon, such as its tie to Docker.
struct Feature {
  std::string name;
  std::string state;   // "on", "off" or "failed".
  std::string detail;  // With the cause and the cure.
};

struct Status {
  std::string mode;  // "enforce", "dry-run" or "paused".
  bool pinned = false;
  uint64_t tracked = 0;   // Live processes.
  uint64_t entries = 0;   // Map entries: those, and ended roots that still have children.
  uint64_t capacity = 0;  // Of the map.
  uint64_t open_sessions = 0;
  uint64_t stuck = 0;
  Losses losses;
  uint64_t history_write_errors = 0;
  std::optional<std::string> reload_error;  // Set while the last reload stands refused.
};

}  // namespace orphan

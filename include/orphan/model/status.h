// The daemon's health, for `orphanctl status` and the metrics.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "orphan/model/config_summary.h"
#include "orphan/model/finding.h"
#include "orphan/sys/clock.h"

namespace orphan {

// Events that the kernel side could not record, since the maps were created.
struct Losses {
  uint64_t map_full = 0;
  uint64_t over_quota = 0;
  uint64_t missed_events = 0;
  uint64_t ring_full = 0;  // Loses nothing: the maps are scanned instead.
};

// Since the daemon started.
struct Totals {
  uint64_t reaped = 0;
  uint64_t would_reap = 0;
  uint64_t spared = 0;
  uint64_t bytes_recovered = 0;

  void add(const Finding& settled);
};

// An optional part of the daemon, such as its tie to Docker.
struct Feature {
  std::string name;
  std::string state;   // "on", "off" or "failed".
  std::string detail;  // With the cause and the cure.
};

struct Status {
  std::string version;
  pid_t pid = 0;
  std::string kernel;
  WallTime started_at;
  std::string policy;
  std::string mode;  // "enforce", "dry-run" or "paused".
  std::optional<WallTime> paused_until;
  ConfiguredMode configured;
  std::vector<ConfigWarning> config_warnings;
  bool pinned = false;
  uint64_t tracked = 0;   // Live processes.
  uint64_t entries = 0;   // Map entries: those, and ended roots that still have children.
  uint64_t capacity = 0;  // Of the map.
  uint64_t open_sessions = 0;
  uint64_t stuck = 0;
  Totals totals;
  Losses losses;
  uint64_t history_write_errors = 0;
  std::optional<std::string> reload_error;  // Set while the last reload stands refused.
  std::map<std::string, Feature> features;  // By name.

  // Only for the metrics: how many live orphans there are of each kind.
  std::map<std::tuple<State, Reason, std::optional<Activity>>, uint64_t> orphans;
};

void json_fields(JsonFields& field, Status& status);

}  // namespace orphan

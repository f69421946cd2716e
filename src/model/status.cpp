#include "orphan/model/status.h"

#include "orphan/model/json.h"

namespace orphan {

ORPHAN_JSON_FIELDS(Losses, map_full, over_quota, missed_events, ring_full)
ORPHAN_JSON_FIELDS(Totals, reaped, would_reap, spared, bytes_recovered)
ORPHAN_JSON_FIELDS(Feature, state, detail)

namespace {

struct MapUse {
  uint64_t& entries;
  uint64_t& capacity;
};
ORPHAN_JSON_FIELDS(MapUse, entries, capacity)

}  // namespace

void Totals::add(const Finding& settled) {
  if (settled.state == State::kWouldReap) ++would_reap;
  if (settled.state == State::kSpared) ++spared;
  if (settled.state != State::kReaped) return;
  ++reaped;
  bytes_recovered += settled.rss_bytes;
}

void json_fields(JsonFields& field, Status& status) {
  MapUse map{status.entries, status.capacity};
  field("version", status.version);
  field("pid", status.pid);
  field("kernel", status.kernel);
  field("started_at", status.started_at);
  field("policy", status.policy);
  field("mode", status.mode);
  field("paused_until", status.paused_until);
  field("configured", status.configured);
  field("config_warnings", status.config_warnings);
  field("pinned", status.pinned);
  field("tracked", status.tracked);
  field("map", map);
  field("open_sessions", status.open_sessions);
  field("stuck", status.stuck);
  field("totals", status.totals);
  field("lost", status.losses);
  field("history_write_errors", status.history_write_errors);
  field("reload_error", status.reload_error);
  field("features", status.features);
}

}  // namespace orphan

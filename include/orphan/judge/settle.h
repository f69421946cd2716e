// How long `orphanctl run` waits for a leftover before it counts as a leak. Pure. docs/ci.md has
// the table.
#pragma once

#include <optional>

#include "orphan/judge/session.h"
#include "orphan/model/usage.h"

namespace orphan {

// What ends by itself this soon after the command is no leak. It is shorter than the daemon's
// default `linger`, so that `run` names a leftover before the daemon takes it.
constexpr Duration kTimeToFinish = std::chrono::milliseconds(500);
constexpr Duration kSettleLookInterval = std::chrono::milliseconds(200);

struct Respite {
  BootTime until;  // When to look again.
  Grounds why;
};

// For a member that would be reaped now. Empty once its time is up. The session's configuration
// must have `settle`.
std::optional<Respite> settling(const Session& session, size_t member, const Usage& usage,
                                BootTime now);

}  // namespace orphan

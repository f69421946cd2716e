// Tells whether something is going to wake a subtree that does nothing now.
#pragma once

#include <optional>

#include "orphan/judge/use.h"
#include "work.h"

namespace orphan {

// Whether the shorter waits of `thorough` apply. `clean` and `orphand --user` judge marks by that
// policy because they cannot tell how a launcher ended, not because somebody chose the risk.
bool waits_less(const Member& member);

// For the look that has just set `usage.activity`: notes its timers, and what was in doubt.
void note_wake_ups(const Session& session, size_t member, Doubt doubt, Usage& usage);

// Of all that it waits for, that which lasts longest. Empty if there is nothing, or no longer.
std::optional<Usage::Wait> find_wait(const Session& session, const SessionSockets& sockets,
                                     size_t member, const Usage& usage);

}  // namespace orphan

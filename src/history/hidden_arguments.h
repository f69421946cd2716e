// Finds where a rule would turn on something that a snapshot does not hold.
#pragma once

#include <string>

#include "orphan/history/snapshot.h"

namespace orphan {

// Why it is not known which of the session's rules match this live member. Empty if it is known.
std::string doubt_about_rules(const Snapshot& snapshot, const Session& session,
                              const RulesDigest& rules, size_t member);

}  // namespace orphan

// Decides whose old records outlast their file, so that no user's leaks push out another's.
#pragma once

#include <cstdint>
#include <map>

#include "orphan/model/process.h"

namespace orphan {

// Bytes of records, before compression.
using Tally = std::map<Account, uint64_t>;

// How much of `expiring` each account keeps, `room` in all, beside what it has in `staying`. Those
// who have least are served first, and nobody is brought above the largest of `staying`.
Tally fair_shares(const Tally& expiring, const Tally& staying, uint64_t room);

}  // namespace orphan

// The last check before an object is stopped or removed. A verdict may be an hour old by then, so
// each request to stop and each request to remove passes this first, with evidence that is new.
#pragma once

#include <optional>
#include <string_view>

#include "orphan/judge/object_judge.h"
#include "orphan/reaper/restraints.h"

namespace orphan {

struct Removal {
  // From the time of the verdict.
  std::string_view id;
  WallTime created;
  ProcessId root = 0;
  std::optional<uid_t> ordered_by;  // Set for an order by hand.
  // Read just now.
  ObjectOrigin origin;
  const ObjectDetails& details;
};

// Why the object must be left alone. Empty if the request may be sent, in this turn of the loop.
//
// An order by hand takes the place of the rules' verdict, and passes a pause and a dry run. It
// passes no opt-out, keep rule or protection, and reaches only root's or the asker's own object.
std::optional<ObjectVerdict> check_removal(const Removal& removal, const Config& config,
                                           const Restraints& restraints);

// The part of that check which needs no evidence: a pause or a dry run since the root's end.
std::optional<ObjectVerdict> check_restraints(const Restraints& restraints, BootTime root_ended_at);

}  // namespace orphan

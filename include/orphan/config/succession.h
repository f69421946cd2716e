// What a configuration inherits from the one before it: a dry run ends only when it is told to.
#pragma once

#include "orphan/model/json.h"
#include "orphan/rules/config.h"

namespace orphan {

// Only what decides whether a leak is merely reported, and what succeed() needs to know.
Config dry_part(const Config& config);

// `next`, with each dry run of `earlier` that it does not end with `dry_run = false` or the flag,
// and a warning for each. Fails if a file that had settings is now empty and leaks would be reaped.
Result<Config> succeed(const Config& earlier, Config next);

// For storing a dry_part().
Json write_dry_part(const Config& part);
Result<Config> read_dry_part(const Json& json);

}  // namespace orphan

// Ends what `clean` has listed, and nothing that it saw and left out.
#pragma once

#include "clean_search.h"
#include "options.h"

namespace orphan::ctl {

// Returns when each of `search.found` has gone or its time is up, and sets its state.
//
// A daemon is asked to reap each tree that it would take just as it was listed, so that its history
// has it. The other trees go through a reaper and a gate in this process.
void reap_found(Search& search, Config config, const Options& options, bool has_daemon);

}  // namespace orphan::ctl

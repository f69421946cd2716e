// Turns process records into what people are told.
#pragma once

#include <vector>

#include "orphan/model/facts.h"
#include "orphan/model/finding.h"
#include "orphan/model/process.h"

namespace orphan {

// With the command that was recorded for it.
Who who_is(const Process& process);
Root root_of(const Process& process);

// Everything but the state and the reason. `facts` may be null. A long command line is cut.
Finding make_finding(const Process& process, const Facts* facts, const Root& root);

}  // namespace orphan

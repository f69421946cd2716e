// Answers `list`, `why`, `tree`, `keep` and `unkeep` from /proc, in the replies of
// docs/protocol.md. It covers what the caller may read and signal.
#pragma once

#include <string>

#include "orphan/evidence/proc_source.h"
#include "orphan/protocol/request.h"

namespace orphan {

// The reply's text. The source must be that of all processes. It never sleeps.
Result<std::string> answer_from_proc(ProcSource& source, const Config& config,
                                     const Request& request);

}  // namespace orphan

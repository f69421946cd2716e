// Keeps what looks like a credential out of the log and the history. See docs/history.md.
#pragma once

#include <cstddef>

#include "orphan/model/finding.h"
#include "orphan/sys/text.h"

namespace orphan {

// Replaces each secret by ***, also inside one argument. Masking twice changes nothing.
Command mask_secrets(Command command);

// Makes `out` the copy of `finding` that may be stored: both commands and the evidence are masked,
// and cut to about `limit` bytes each. Passing the same `out` again saves the allocations.
void copy_masked(const Finding& finding, size_t limit, Finding& out);

}  // namespace orphan

// Keeps what looks like a credential out of replies, the log and the history. See docs/history.md.
#pragma once

#include <cstddef>

#include "orphan/model/finding.h"
#include "orphan/sys/text.h"

namespace orphan {

// Replaces each secret by ***, also inside one argument. Masking twice changes nothing.
Command mask_secrets(Command command);

// Makes a finding fit to be shown or stored: both commands and the evidence are masked, and cut to
// about `limit` bytes each.
constexpr size_t kMaxShownBytes = 4096;
Finding masked(Finding finding, size_t limit = kMaxShownBytes);
// The same for one process.
void cut_and_mask(Who& who, size_t limit = kMaxShownBytes);

}  // namespace orphan

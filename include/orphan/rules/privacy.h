// Arguments are private unless they are known to be harmless. See docs/history.md.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "orphan/model/finding.h"
#include "orphan/sys/text.h"

namespace orphan {

// Stands for any text.
inline constexpr std::string_view kMask = "***";
inline constexpr size_t kMaxShownBytes = 4096;

enum class Audience {
  kAnyone,  // All that is stored or sent on: the log, the history, Events and reports.
  kOwner,   // A live listing for the process's user or root, who can read /proc anyway.
};

// Keeps what the audience may see, and the number of arguments. `cut` says that the last argument
// may have lost its end. Masking twice changes nothing.
Command mask_arguments(const Command& command, Audience audience = Audience::kAnyone,
                       bool cut = false);

// For our own sentences, whose only foreign part is the names of files. A download is named after
// its URL, so a name can hold a token.
std::string mask_file_names(std::string_view text);

// Cuts the command to about `limit` bytes, and masks it.
void cut_and_mask(Who& who, size_t limit = kMaxShownBytes, Audience audience = Audience::kAnyone);
// The same for both commands of a finding, and for its words.
Finding masked(Finding finding, size_t limit = kMaxShownBytes,
               Audience audience = Audience::kAnyone);

}  // namespace orphan

// Finds what loads but is unlikely to do what its author meant. docs/configuration.md lists them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "reader.h"

namespace orphan {

// Adds warnings about the user's rules and patterns, once all files and flags have been read.
void warn_of_slips(Draft& draft);

// If the pattern of this key looks like a regular expression or a list. `where` is left empty.
// `others` are all the patterns that the key was given.
std::optional<ConfigWarning> pattern_slip(std::string_view key, std::string_view pattern,
                                          const Globs& others);

}  // namespace orphan

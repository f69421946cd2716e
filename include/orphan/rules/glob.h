// Patterns over command lines and names: `*`, `?`, `[a-z]`, `[!a-z]` and `\` to escape.
// `*` matches anything, slashes and spaces included. A pattern must match the whole text.
//
// This is not fnmatch(3), whose `?` is a byte or a character depending on the locales installed,
// which cannot judge a text that was cut, and which gives no bound on the cost of a user's pattern.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "orphan/sys/result.h"

namespace orphan {

// Takes at most the product of the two lengths in steps, whatever the text.
bool glob_matches(std::string_view pattern, std::string_view text);
bool any_glob_matches(std::span<const std::string> patterns, std::string_view text);

// For a text of which only the start is known: it matches however it goes on.
bool glob_must_match(std::string_view pattern, std::string_view start);
// Likewise: it could go on in a way that matches.
bool glob_may_match(std::string_view pattern, std::string_view start);

// Refuses an unclosed or backward set, and a backslash at the end.
Result<> check_glob(std::string_view pattern);

// The pattern that matches just this text.
std::string escape_glob(std::string_view text);

}  // namespace orphan

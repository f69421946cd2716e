// Reading words as people type them, and saying which one was meant.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace orphan {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

// For a message: in quotes, printable and of bounded length.
std::string in_quotes(std::string_view text);

// The candidate that takes the fewest edits to reach, whatever the case. Empty if there is none.
std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates);

// `did you mean "linger"?`
std::string suggest(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace orphan

// Untrusted text, made safe for each place that it goes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace orphan {

using Command = std::vector<std::string>;  // argv, as raw bytes.

// Splits NUL-separated arguments, dropping the padding that a rewritten title leaves.
// Past `most` arguments, the rest become one, joined by spaces.
Command split_command(std::string_view raw, size_t most = SIZE_MAX);

// The arguments joined by spaces, unescaped. This is what rules match.
std::string join_command(const Command& command);

// For JSON: each byte that is not part of valid UTF-8 becomes U+FFFD.
std::string valid_utf8(std::string_view text);

// For terminals and logs: control characters, line separators, direction overrides and invalid
// bytes become escapes such as \n, \x1b and \u202e. Escaping twice changes nothing.
std::string printable(std::string_view text);

// "512B", "19M", "1.2G".
std::string format_bytes(uint64_t bytes);

}  // namespace orphan

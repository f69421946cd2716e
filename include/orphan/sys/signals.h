// Signal names.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace orphan {

// "SIGTERM", "SIGRTMIN+2".
std::string signal_name(int number);

// Takes "SIGTERM", "TERM", "sigterm", "15" and what signal_name() gives.
std::optional<int> parse_signal(std::string_view text);

}  // namespace orphan

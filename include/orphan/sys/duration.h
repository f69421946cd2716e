// Durations as people write them.
#pragma once

#include <string>
#include <string_view>

#include "orphan/sys/clock.h"
#include "orphan/sys/result.h"

namespace orphan {

// Small enough that a few of these and the time of day can be added without overflow.
constexpr Duration kMaxDuration = std::chrono::days(3650);

// Takes "1.5s", "2 min", "1h30m", "500ms", "7d" and "0".
Result<Duration> parse_duration(std::string_view text);

// Unlike format_duration() it never rounds: parse_duration() gives the same value back.
std::string exact_duration(Duration duration);

}  // namespace orphan

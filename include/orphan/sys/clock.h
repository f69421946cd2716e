// Time. Decisions use the boot clock, which the kernel side stamps too; people get wall time.
#pragma once

#include <chrono>
#include <string>

namespace orphan {

using Duration = std::chrono::nanoseconds;
using WallTime = std::chrono::system_clock::time_point;

// CLOCK_BOOTTIME of the initial time namespace.
struct BootClock {
  using duration = Duration;
  using time_point = std::chrono::time_point<BootClock>;
  static time_point now();
  // For how long the machine has been suspended since it booted.
  static Duration suspended();
  // How far this process's time namespace is ahead of the initial one.
  static Duration namespace_offset();
};
using BootTime = BootClock::time_point;

WallTime to_wall_time(BootTime time);

// The two largest units: "250ms", "1.5s", "4m12s", "3d2h".
std::string format_duration(Duration duration);

// RFC 3339 in UTC, to the millisecond.
std::string format_time(WallTime time);

}  // namespace orphan

#include "orphan/sys/clock.h"

#include <fmt/format.h>

#include <ctime>
#include <sstream>

#include "orphan/sys/files.h"

namespace orphan {

using std::chrono::milliseconds;
using std::chrono::seconds;

Duration BootClock::namespace_offset() {
  static const Duration offset = [] {
    auto text = read_file("/proc/self/timens_offsets");
    std::istringstream lines(text ? *text : "");
    std::string clock;
    int64_t whole = 0;
    int64_t nanoseconds = 0;
    while (lines >> clock >> whole >> nanoseconds) {
      if (clock == "boottime") return seconds(whole) + Duration(nanoseconds);
    }
    return Duration(0);
  }();
  return offset;
}

BootTime BootClock::now() {
  timespec time{};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return BootTime(seconds(time.tv_sec) + Duration(time.tv_nsec) - namespace_offset());
}

// Two clocks cannot be read at one instant, so a difference of less than a second is noise.
Duration BootClock::suspended() {
  thread_local Duration known{0};
  const Duration boot = now().time_since_epoch();
  const Duration behind = boot - std::chrono::steady_clock::now().time_since_epoch();
  if (behind > known + seconds(1)) known = behind;
  return known;
}

WallTime to_wall_time(BootTime time) {
  return std::chrono::system_clock::now() - (BootClock::now() - time);
}

std::string format_duration(Duration duration) {
  const int64_t ms = std::max<int64_t>(0, duration_cast<milliseconds>(duration).count());
  const int64_t s = ms / 1000;
  const auto pair = [](int64_t large, char large_unit, int64_t small, char small_unit) {
    return small == 0 ? fmt::format("{}{}", large, large_unit)
                      : fmt::format("{}{}{}{}", large, large_unit, small, small_unit);
  };
  if (ms > 0 && s == 0) return fmt::format("{}ms", ms);
  if (s < 10 && ms % 1000 >= 100) return fmt::format("{}.{}s", s, ms % 1000 / 100);
  if (s < 60) return fmt::format("{}s", s);
  if (s < 3600) return pair(s / 60, 'm', s % 60, 's');
  if (s < 86400) return pair(s / 3600, 'h', s % 3600 / 60, 'm');
  return pair(s / 86400, 'd', s % 86400 / 3600, 'h');
}

std::string format_time(WallTime time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const int64_t ms = std::chrono::floor<milliseconds>(time - day).count();
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", int{date.year()},
                     unsigned{date.month()}, unsigned{date.day()}, ms / 3600000, ms / 60000 % 60,
                     ms / 1000 % 60, ms % 1000);
}

}  // namespace orphan

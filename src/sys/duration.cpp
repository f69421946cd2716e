#include "orphan/sys/duration.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "orphan/sys/spelling.h"

namespace orphan {
namespace {

using namespace std::chrono_literals;

struct Unit {
  Duration length;
  std::array<std::string_view, 5> names;  // The first is the one that we write.
};

constexpr std::array<Unit, 8> kUnits{{
    {168h, {"w", "week", "weeks"}},
    {24h, {"d", "day", "days"}},
    {1h, {"h", "hr", "hrs", "hour", "hours"}},
    {1min, {"m", "min", "mins", "minute", "minutes"}},
    {1s, {"s", "sec", "secs", "second", "seconds"}},
    {1ms, {"ms", "msec", "millisecond", "milliseconds"}},
    {1us, {"us", "usec", "\u00b5s", "microsecond", "microseconds"}},
    {1ns, {"ns", "nsec", "nanosecond", "nanoseconds"}},
}};

constexpr std::string_view kDigits = "0123456789";

std::string_view take(std::string_view& text, size_t length) {
  const std::string_view head = text.substr(0, length);
  text.remove_prefix(head.size());
  return head;
}

Result<Duration> unit_length(std::string_view name) {
  if (name.empty()) return Error{"a number needs a unit (ms, s, m, h or d)"};
  if (name == "M") return Error{R"("M" could be months; write "m" for minutes)"};
  const std::string lower = lower_case(name);
  for (const Unit& unit : kUnits) {
    if (std::find(unit.names.begin(), unit.names.end(), lower) != unit.names.end()) {
      return unit.length;
    }
  }
  return Error{fmt::format("unknown unit {} (use ms, s, m, h or d)", in_quotes(name))};
}

// Whatever exceeds the limit comes back as just over it.
Duration scale(std::string_view whole, std::string_view fraction, Duration unit) {
  Duration total{0};
  for (const char digit : whole) {
    total = total * 10 + unit * (digit - '0');
    if (total > kMaxDuration) return kMaxDuration + 1ns;
  }
  Duration part{0};
  for (auto digit = fraction.rbegin(); digit != fraction.rend(); ++digit) {
    part = (part + unit * (*digit - '0')) / 10;
  }
  return total + part;
}

Result<Duration> add_terms(std::string_view text) {
  if (text.starts_with('-')) return Error{"it cannot be negative"};
  if (text == "0" || text == "0.0") return Duration(0);
  Duration total{0};
  Duration previous = Duration::max();
  do {
    const std::string_view whole = take(text, text.find_first_not_of(kDigits));
    std::string_view fraction;
    if (text.starts_with('.')) {
      text.remove_prefix(1);
      fraction = take(text, text.find_first_not_of(kDigits));
    }
    if (whole.empty() && fraction.empty()) {
      return Error{R"(write a number and a unit, as in "1.5s" or "1h30m")"};
    }
    if (text.starts_with(',')) return Error{R"(write no comma in a number, as in "1.5s")"};
    text = trim(text);
    const auto unit = unit_length(take(text, text.find_first_of("0123456789. \t")));
    if (!unit) return unit.error();
    if (*unit >= previous) return Error{R"(give each unit once, largest first, as in "1h30m")"};
    previous = *unit;
    total += scale(whole, fraction, *unit);
    if (total > kMaxDuration) return Error{"the limit is " + exact_duration(kMaxDuration)};
    text = trim(text);
  } while (!text.empty());
  return total;
}

}  // namespace

Result<Duration> parse_duration(std::string_view text) {
  auto total = add_terms(trim(text));
  if (total) return total;
  return Error{fmt::format("{} is not a duration: {}", in_quotes(text), total.error().message)};
}

std::string exact_duration(Duration duration) {
  std::string text;
  for (const Unit& unit : kUnits) {
    if (unit.length > 24h || duration < unit.length) continue;
    text += fmt::format("{}{}", duration / unit.length, unit.names[0]);
    duration %= unit.length;
  }
  return text.empty() ? "0s" : text;
}

}  // namespace orphan

#include "values.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "orphan/rules/glob.h"
#include "orphan/sys/duration.h"
#include "orphan/sys/signals.h"
#include "orphan/sys/spelling.h"
#include "orphan/sys/text.h"

namespace orphan {
namespace {

using Names = std::vector<std::string_view>;

Names signs_of_intent() {
  Names names;
  for (auto number = static_cast<int>(Reason::kHandedOff); sign_of_intent(Reason(number));
       ++number) {
    if (const auto name = reason_name(Reason(number)); !name.empty()) names.push_back(name);
  }
  return names;
}

Error is_not(const Written& value, std::string_view expected) {
  return {fmt::format("{} is not {}", in_quotes(value.text), expected)};
}

// Choices are in lower case and have hyphens, but keys have underscores and people mix them up.
std::string choice_word(std::string_view text) {
  std::string word = lower_case(trim(text));
  std::replace(word.begin(), word.end(), '_', '-');
  return word;
}

}  // namespace

std::optional<uint64_t> whole_number(std::string_view text) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

Result<size_t> read_one_of(const Written& value, std::span<const std::string_view> names) {
  const std::string word = choice_word(value.text);
  const auto found = std::find(names.begin(), names.end(), word);
  if (found != names.end()) return static_cast<size_t>(found - names.begin());
  return is_not(value, fmt::format("one of {}; {}", fmt::join(names, ", "), suggest(word, names)));
}

Result<bool> read_bool(const Written& value) {
  const std::string word = lower_case(trim(value.text));
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  return is_not(value, "true or false");
}

Result<Duration> read_duration(const Written& value) {
  return parse_duration(value.text);
}

Result<int> read_signal(const Written& value) {
  const std::string word = lower_case(trim(value.text));
  if (const auto number = parse_signal(word)) return *number;
  if (whole_number(word)) return is_not(value, fmt::format("a signal from 1 to {}", SIGRTMAX));
  std::vector<std::string> names{"SIGTERM"};  // First, so that it wins a tie.
  for (int number = 1; number <= SIGSYS; ++number) names.push_back(signal_name(number));
  return is_not(value, "a signal; " + suggest(word.starts_with("sig") ? word : "sig" + word,
                                              Names(names.begin(), names.end())));
}

Result<uint32_t> read_count(const Written& value, uint32_t least, uint32_t most) {
  const auto number = whole_number(trim(value.text));
  if (number && *number >= least && *number <= most) return static_cast<uint32_t>(*number);
  return is_not(value, fmt::format("a whole number from {} to {}", least, most));
}

Result<uint64_t> read_size(const Written& value) {
  constexpr uint64_t kLeast = uint64_t{4} << 10;
  constexpr uint64_t kMost = uint64_t{1} << 40;
  const std::string text = lower_case(trim(value.text));
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto number = whole_number(std::string_view(text).substr(0, digits));
  std::string_view unit = trim(std::string_view(text).substr(digits));
  int shift = 0;
  if (const size_t power = std::string_view("kmgt").find(unit.empty() ? ' ' : unit[0]); power < 4) {
    shift = 10 * static_cast<int>(power + 1);
    unit.remove_prefix(unit.substr(1).starts_with('i') ? 2 : 1);
  }
  if (number && (unit.empty() || unit == "b") && *number <= kMost >> shift &&
      *number << shift >= kLeast) {
    return *number << shift;
  }
  return is_not(value, R"(a size from 4K to 1T; write a whole number, as in "64M")");
}

Result<std::string> read_line(const Written& value) {
  if (value.form == Written::Form::kBare) return Error{value.text + " must be text in quotes"};
  const std::string text(trim(value.text));
  if (printable(text) != text) return is_not(value, "one line of printable text");
  return text;
}

Result<std::string> read_address(const Written& value) {
  const std::string text(trim(value.text));
  if (text.empty()) return text;
  const size_t colon = text.rfind(':');
  const std::string host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  const auto port = whole_number(std::string_view(text).substr(colon + 1));
  if (colon != std::string::npos && port && *port <= UINT16_MAX && printable(host) == host &&
      host.find_first_of(bracketed ? "/ " : "/ :[]") == std::string::npos) {
    return text;
  }
  return is_not(value, R"(HOST:PORT, as in "127.0.0.1:9753" or "[::1]:9753"; "" turns it off)");
}

Result<std::string> read_socket(const Written& value) {
  constexpr std::string_view kScheme = "unix://";  // As in DOCKER_HOST.
  std::string_view path = trim(value.text);
  if (path.empty()) return std::string();
  if (path.starts_with(kScheme)) path.remove_prefix(kScheme.size());
  if (path.starts_with('/') && printable(path) == path) return std::string(path);
  return is_not(value, R"(the absolute path of a Unix socket; "" turns it off)");
}

Result<std::vector<std::string>> read_list(const Written& value) {
  if (value.form == Written::Form::kBare) return Error{value.text + " must be text in quotes"};
  return value.form == Written::Form::kList ? value.items : std::vector{value.text};
}

Result<Globs> read_globs(const Written& value) {
  auto patterns = read_list(value);
  if (!patterns) return patterns;
  for (const std::string& pattern : *patterns) {
    if (pattern.empty()) return Error{R"(an empty pattern matches nothing; "*" matches anything)"};
    if (const auto checked = check_glob(pattern); !checked) {
      return Error{fmt::format("bad pattern {}: {}", in_quotes(pattern), checked.error().message)};
    }
  }
  return patterns;
}

Result<std::vector<Reason>> read_marks(const Written& value) {
  const auto words = read_list(value);
  if (!words) return words.error();
  std::vector<Reason> marks;
  for (const std::string& word : *words) {
    const Reason mark = parse_reason(choice_word(word)).value_or(Reason::kNone);
    if (always_respected(mark)) {
      return Error{"every policy respects " + in_quotes(word) + ", so no rule can ignore it"};
    }
    if (!sign_of_intent(mark)) {
      return Error{in_quotes(word) + " is not a sign of intent; " +
                   suggest(word, signs_of_intent())};
    }
    marks.push_back(mark);
  }
  return marks;
}

}  // namespace orphan

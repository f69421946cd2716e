#include "orphan/sys/spelling.h"

#include <algorithm>
#include <limits>
#include <vector>

#include "orphan/sys/text.h"

namespace orphan {
namespace {

constexpr size_t kLongestWord = 80;

// Insertions and deletions cost 2. A replacement costs 3, so that "dry" is nearer to "dry_run"
// than to an unrelated word of its own length.
size_t distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  for (size_t i = 0; i < row.size(); ++i) row[i] = 2 * i;
  for (const char c : from) {
    size_t diagonal = row[0];
    row[0] += 2;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (c == to[i - 1] ? 0 : 3);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 2, row[i - 1] + 2});
    }
  }
  return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return lower;
}

std::string in_quotes(std::string_view text) {
  return '"' + printable(text.substr(0, kLongestWord)) + (text.size() > kLongestWord ? "..." : "") +
         '"';
}

std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates) {
  const std::string typed = lower_case(word.substr(0, kLongestWord));
  std::string_view best;
  size_t least = std::numeric_limits<size_t>::max();
  for (const std::string_view candidate : candidates) {
    const std::string lower = lower_case(candidate);
    size_t cost = 4 * distance(typed, lower);
    // An abbreviation, or the right word with something added.
    if (lower.find(typed) != std::string::npos || typed.find(lower) != std::string::npos) cost /= 4;
    if (cost < least) {
      least = cost;
      best = candidate;
    }
  }
  return best;
}

std::string suggest(std::string_view word, std::span<const std::string_view> candidates) {
  return "did you mean " + in_quotes(nearest(word, candidates)) + "?";
}

}  // namespace orphan

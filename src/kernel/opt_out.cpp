#include "orphan/kernel/opt_out.h"

#include <algorithm>
#include <bitset>
#include <cstring>
#include <set>
#include <string>

#include "orphan/sys/spelling.h"

namespace orphan {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kKeep = "\0ORPHAND_KEEP="sv;
constexpr std::array kRefusals = {""sv, "0"sv, "false"sv, "no"sv, "off"sv};
// Jenkins's cookies are BUILD_ID and the several names that end in _COOKIE.
constexpr std::array kCookies = {"_ID=dontKillMe\0"sv, "KIE=dontKillMe\0"sv};
// GitHub's runner ends only the processes that still have the value which it gave this variable.
constexpr std::string_view kTracking = "\0RUNNER_TRACKING_ID="sv;
// Its end, since a job has a dozen variables that begin with RUNNER_.
constexpr std::string_view kTrackingNeedle = "R_TRACKING_ID="sv;

constexpr size_t kComparedBytes = 7;  // Of each word.

bool fill(NeedleTable& table, const std::set<uint64_t>& words) {
  // A free slot holds a word that belongs in another, so nothing can match it.
  const auto slot_of = [&](uint64_t word) {
    return word * table.multiplier >> (64 - ORPHAN_NEEDLE_BITS);
  };
  table.words.fill(*words.begin());
  std::bitset<1 << ORPHAN_NEEDLE_BITS> taken;
  for (const uint64_t word : words) {
    if (taken[slot_of(word)]) return false;
    taken.set(slot_of(word));
    table.words.at(slot_of(word)) = word;
  }
  return true;
}

bool is_refusal(std::string_view value) {
  return std::ranges::count(kRefusals, lower_case(value)) > 0;
}

bool is_runners_own(std::string_view value) {
  constexpr std::string_view kPrefix = "github_";
  constexpr size_t kUuidBytes = 36;
  return value.starts_with(kPrefix) && value.size() == kPrefix.size() + kUuidBytes;
}

bool has_other_value(const std::string& padded, std::string_view name,
                     bool (*is_ordinary)(std::string_view)) {
  for (size_t at = padded.find(name); at != std::string::npos; at = padded.find(name, at + 1)) {
    if (!is_ordinary(padded.c_str() + at + name.size())) return true;
  }
  return false;
}

}  // namespace

bool opts_out(std::string_view environment) {
  const std::string padded = '\0' + std::string(environment) + '\0';
  if (has_other_value(padded, kKeep, is_refusal)) return true;
  if (has_other_value(padded, kTracking, is_runners_own)) return true;
  return std::any_of(kCookies.begin(), kCookies.end(), [&](std::string_view cookie) {
    return padded.find(cookie) != std::string::npos;
  });
}

NeedleTable make_needle_table() {
  std::set<uint64_t> words;
  for (const std::string_view needle : {kKeep, kCookies[0], kCookies[1], kTrackingNeedle}) {
    for (size_t offset = 0; offset < sizeof(uint64_t); ++offset) {
      uint64_t word = 0;
      std::memcpy(&word, needle.data() + offset, kComparedBytes);
      words.insert(word);
    }
  }
  NeedleTable table;
  uint64_t random = 0;
  do {
    random = random * 6364136223846793005ULL + 1442695040888963407ULL;
    table.multiplier = random << 8;  // So that a word's last byte overflows out of the product.
  } while (!fill(table, words));
  return table;
}

}  // namespace orphan

#include "orphan/kernel/opt_out.h"

#include <algorithm>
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

constexpr size_t kComparedBytes = 7;  // Of each word.

bool fill(NeedleTable& table, const std::set<uint64_t>& words) {
  // A free slot holds a word that belongs in another, so nothing can match it.
  const auto slot_of = [&](uint64_t word) {
    return word * table.multiplier >> (64 - ORPHAN_NEEDLE_BITS);
  };
  table.words.fill(*words.begin());
  std::set<uint64_t> taken;
  for (const uint64_t word : words) {
    if (!taken.insert(slot_of(word)).second) return false;
    table.words.at(slot_of(word)) = word;
  }
  return true;
}

}  // namespace

bool opts_out(std::string_view environment) {
  const std::string padded = '\0' + std::string(environment) + '\0';
  for (size_t at = padded.find(kKeep); at != std::string::npos; at = padded.find(kKeep, at + 1)) {
    const std::string value = lower_case(padded.c_str() + at + kKeep.size());
    if (std::count(kRefusals.begin(), kRefusals.end(), value) == 0) return true;
  }
  return std::any_of(kCookies.begin(), kCookies.end(), [&](std::string_view cookie) {
    return padded.find(cookie) != std::string::npos;
  });
}

NeedleTable make_needle_table() {
  std::set<uint64_t> words;
  for (const std::string_view needle : {kKeep, kCookies[0], kCookies[1]}) {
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

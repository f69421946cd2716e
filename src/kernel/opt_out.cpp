#include "orphan/kernel/opt_out.h"

#include <cstring>
#include <set>
#include <string>

namespace orphan {
namespace {

using namespace std::string_view_literals;

// Jenkins's cookies are BUILD_ID and the several names that end in _COOKIE.
constexpr std::array kNeedles = {"\0ORPHAND_KEEP=1\0"sv, "_ID=dontKillMe\0"sv,
                                 "KIE=dontKillMe\0"sv};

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
  for (const std::string_view needle : kNeedles) {
    if (padded.find(needle) != std::string::npos) return true;
  }
  return false;
}

NeedleTable make_needle_table() {
  std::set<uint64_t> words;
  for (const std::string_view needle : kNeedles) {
    for (size_t offset = 0; offset < sizeof(uint64_t); ++offset) {
      uint64_t word = 0;
      std::memcpy(&word, needle.data() + offset, sizeof(word));
      words.insert(word);
    }
  }
  NeedleTable table;
  do {
    table.multiplier = table.multiplier * 6364136223846793005ULL + 1442695040888963407ULL;
  } while (!fill(table, words));
  return table;
}

}  // namespace orphan

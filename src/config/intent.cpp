// What people mean by words that the configuration does not have.
#include <algorithm>
#include <cctype>
#include <vector>

#include "orphan/sys/spelling.h"
#include "slips.h"

namespace orphan {
namespace {

using Words = std::vector<std::string>;

// Each list has a space on both sides of every word.
constexpr std::string_view kKeeps =
    " keep keeps kept spare spares spared protect protects protected preserve preserves retain "
    "whitelist allowlist safelist ";
// These also fit a rule that reaps, as in "ignore-nohup" and "allow-time-to-drain".
constexpr std::string_view kMayKeep =
    " ignore ignored allow allowed exclude excluded exempt skip leave permit ";
// These say keep only where an action is expected.
constexpr std::string_view kInaction = " none nothing never off no noop pass accept save disabled ";
constexpr std::string_view kReports = " warn log list notify alert audit observe monitor dryrun ";
constexpr std::string_view kReaps = " reap reaps reaped kill kills killed terminate remove ";
constexpr std::string_view kNegations = " no not never dont t ";  // "don't" is two words.

bool among(std::string_view list, const std::string& word) {
  return list.find(' ' + word + ' ') != std::string_view::npos;
}

// In lower case. "keepBackups_2" has "keep" and "backups".
Words words_of(std::string_view text) {
  Words words;
  unsigned char last = ' ';
  for (const unsigned char c : text) {
    if (std::isalpha(c) != 0) {
      const bool hump = std::islower(last) != 0 && std::isupper(c) != 0;
      if (std::isalpha(last) == 0 || hump) words.emplace_back();
      words.back() += static_cast<char>(std::tolower(c));
    }
    last = c;
  }
  return words;
}

bool forbids_reaping(const Words& words, size_t at) {
  if (words[at] == "nokill" || words[at] == "noreap" || words[at] == "dontkill") return true;
  if (at > 1 && words[at - 1] == "be" && among(kReaps, words[at])) {
    return among(kNegations, words[at - 2]);
  }
  return at > 0 && among(kNegations, words[at - 1]) && among(kReaps, words[at]);
}

// The first verb decides, so "reap-keep.sh" does not say keep.
bool says_keep(const Words& words, bool loosely) {
  for (size_t at = 0; at < words.size(); ++at) {
    const std::string& word = words[at];
    if (forbids_reaping(words, at)) return true;
    if (among(kReaps, word)) return false;
    if (word == "keep" && at + 1 < words.size() && words[at + 1] == "alive") continue;
    if (among(kKeeps, word) || (loosely && among(kMayKeep, word))) {
      return at == 0 || !among(kNegations, words[at - 1]);
    }
  }
  return false;
}

}  // namespace

std::optional<Action> action_meant(std::string_view word) {
  const Words words = words_of(word);
  if (words.empty()) return std::nullopt;
  if (says_keep(words, true) || among(kInaction, words[0])) return Action::kKeep;
  if (among(kReports, words[0]) || words[0] == "dry") return Action::kReport;
  if (among(kReaps, words[0])) return Action::kReap;
  return std::nullopt;
}

bool name_says_keep(const Rule& rule) {
  const bool explains_it = !rule.ignore_marks.empty() || rule.thorough || rule.watch_children ||
                           rule.linger || rule.wind_down || rule.patience || rule.grace;
  return says_keep(words_of(rule.name), !explains_it);
}

bool reason_says_keep(const Rule& rule) {
  const Words words = words_of(rule.reason);
  for (size_t at = 0; at < words.size(); ++at) {
    if (forbids_reaping(words, at)) return true;
  }
  return false;
}

std::string cure_for_key(std::string_view key, bool in_rule) {
  const Words words = words_of(key);
  if (words.size() == 1 && among(" enforce enforcing mode ", words[0])) {
    return "write dry_run = true to only report, or dry_run = false to reap";
  }
  // "ignore_mark" and "exclude_namespace" are only misspelt.
  const bool misspelt =
      words.size() > 1 && (words[1].starts_with("mar") || words[1].starts_with("name"));
  if (misspelt || !says_keep(words, true)) return "";
  return in_rule ? R"(to spare what the rule matches, write action = "keep")"
                 : R"(to spare a program, write a [[rule]] with its name and action = "keep")";
}

}  // namespace orphan

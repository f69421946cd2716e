#include "orphan/model/config_summary.h"

#include <fmt/format.h>

#include <algorithm>

#include "orphan/model/json.h"
#include "orphan/sys/spelling.h"

namespace orphan {
namespace {

// `the rules "a", "b", "c" and 2 more`.
std::string name_rules(const std::vector<std::string>& names) {
  constexpr size_t kMostNamed = 5;
  const size_t named = std::min(names.size(), kMostNamed);
  std::string text = names.size() == 1 ? "the rule " : "the rules ";
  for (size_t i = 0; i < named; ++i) {
    if (i > 0) text += i + 1 == names.size() ? " and " : ", ";
    text += in_quotes(names[i]);
  }
  return named == names.size() ? text : fmt::format("{} and {} more", text, names.size() - named);
}

std::string brief(const ConfiguredMode& mode) {
  const std::string name = mode.dry_run ? "dry-run" : "enforce";
  return mode.except_rules.empty() ? name : name + " except for " + name_rules(mode.except_rules);
}

}  // namespace

std::string ConfigWarning::text() const {
  return fmt::format("{}: {}; {}", where, problem, cure);
}

std::string ConfiguredMode::text() const {
  if (except_rules.empty()) {
    return dry_run ? "dry-run (leaks are reported, not reaped)" : "enforce (leaks are reaped)";
  }
  const bool one = except_rules.size() == 1;
  if (dry_run) {
    return fmt::format("dry-run, but {} {} (leaks that {} are reaped)", name_rules(except_rules),
                       one ? "enforces" : "enforce", one ? "it matches" : "they match");
  }
  return fmt::format("enforce (leaks are reaped, but for those that {} {})",
                     name_rules(except_rules), one ? "matches" : "match");
}

std::string describe_change(const ConfiguredMode& before, const ConfiguredMode& after) {
  const bool same = before.dry_run == after.dry_run &&
                    std::ranges::is_permutation(before.except_rules, after.except_rules);
  return same ? "" : fmt::format("MODE CHANGED from {} to {}", brief(before), brief(after));
}

void json_fields(JsonFields& field, ConfigWarning& warning) {
  field("where", warning.where);
  field("problem", warning.problem);
  field("cure", warning.cure);
}

void json_fields(JsonFields& field, ConfiguredMode& mode) {
  field("dry_run", mode.dry_run);
  field("except_rules", mode.except_rules);
}

}  // namespace orphan

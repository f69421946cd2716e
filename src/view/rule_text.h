// Writes a rule that matches given programs, whatever their names hold.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "orphan/model/finding.h"

namespace orphan::cli {

struct RuleTarget {
  const Who* root = nullptr;         // Null if it is hidden.
  std::vector<const Who*> programs;  // None for a Docker object.
  std::optional<uid_t> user;
  std::string pod_namespace;
  bool from_history = false;  // Which may have been told to record no arguments.
};

// One line of TOML. A single value is written without brackets.
std::string assignment(std::string_view key, const std::vector<std::string>& values);

// Both are empty if too little is known. Where a name such as `sh` says little, a rule that keeps
// errs on the wide side, and one that reaps on the narrow side.
std::string write_keep_rule(const RuleTarget& target);
std::string write_reap_rule(const RuleTarget& target, std::string_view verb,
                            const std::string& effect);

}  // namespace orphan::cli

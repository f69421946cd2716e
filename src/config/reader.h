// Finds the files of a configuration, and builds it from their TOML.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "orphan/rules/config.h"
#include "orphan/sys/result.h"

namespace orphan {

struct KeyPlace {
  std::string name;
  size_t line = 0;
  bool after_empty_line = false;
};

// How a rule was laid out in its file.
struct RulePlace {
  std::string path;
  size_t line = 0;
  std::vector<KeyPlace> keys;  // In the file's order.
};

// The configuration so far, with the "file:line" of what can be checked only at the end.
struct Draft {
  Config config;
  std::map<std::string, std::string> rule_origins;
  std::map<std::string, std::string> disable_origins;
  std::map<std::string, std::string> exclude_origins;
  std::vector<RulePlace> rule_places;  // One for each of the rules that were read.
  std::vector<ConfigWarning> slips;    // Those that can end in a reap, and so stop the load.
  bool looks_up_names = true;          // False: `user` takes only numbers, and `group` is refused.
};

// A link that leads nowhere is not absent: the rules behind it were meant to be in force.
bool absent(const std::string& path);

// conf.d/*.toml beside the main file, in byte order. Adds a slip for each file that is skipped
// and is not plainly a backup.
Result<std::vector<std::string>> find_drop_ins(const std::string& main_path,
                                               std::vector<ConfigWarning>& slips);

// A single value replaces the earlier one. Lists and rules are added to the earlier ones.
Result<> read_document(Draft& draft, std::string_view text, const std::string& path);

// Refuses what a user may not ask of the system daemon. In user_rules.cpp.
Result<> check_user_limits(const Draft& draft, uid_t uid);

}  // namespace orphan

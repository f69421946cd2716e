// The rules that users have handed to the system daemon, kept in the state directory.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "orphan/reaper/restraints.h"
#include "orphan/rules/config.h"

namespace orphan {

// For the event loop's thread.
class UserRuleStore {
 public:
  // Loads what is stored. `restraints` gets the memory of each user's dry runs.
  UserRuleStore(const std::string& state_dir, Restraints& restraints);

  // Returns whether anything has changed. After an error, nothing has.
  Result<bool> replace(uid_t uid, const std::string& text);

  const std::map<uid_t, UserRules>& rules() const { return rules_; }
  // About this user's file, such as that a dry run goes on.
  std::vector<ConfigWarning> warnings(uid_t uid) const;

 private:
  Result<Config> parse(uid_t uid, const std::string& text);
  void put_in_force(uid_t uid, const std::string& text, const Config& own);
  Result<> count_change(uid_t uid);
  std::string path(uid_t uid, const char* suffix) const;

  const std::string folder_;
  Restraints& restraints_;
  std::map<uid_t, std::string> texts_;
  std::map<uid_t, std::vector<ConfigWarning>> warnings_;
  std::map<uid_t, UserRules> rules_;
  std::map<uid_t, std::deque<BootTime>> changes_;  // Of the last minute.
};

}  // namespace orphan

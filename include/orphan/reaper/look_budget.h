// Spaces out the looks at watched orphans, so that all of them together take little of a CPU. Each
// user who has any gets an equal share, so one user's thousands do not slow another's few.
#pragma once

#include <algorithm>
#include <unordered_map>

#include "orphan/model/process.h"

namespace orphan {

class LookBudget {
 public:
  void add(Account account) { ++watched_[account]; }
  void remove(Account account) {
    if (--watched_.at(account) == 0) watched_.erase(account);
  }
  bool any_watched() const { return !watched_.empty(); }

  // Between two looks at one of this account's orphans.
  Duration shortest_interval(Account account) const {
    const auto own = watched_.find(account);
    const size_t turns = own == watched_.end() ? 0 : own->second * watched_.size();
    return std::max<Duration>(kShortest, kForEachLook * turns);
  }

 private:
  static constexpr Duration kShortest = std::chrono::seconds(1);
  static constexpr Duration kForEachLook = std::chrono::milliseconds(40);

  std::unordered_map<Account, size_t> watched_;
};

}  // namespace orphan

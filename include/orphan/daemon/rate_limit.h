// `max_reaps_per_minute`: sessions for each uid, over a sliding minute.
#pragma once

#include <sys/types.h>

#include <deque>
#include <unordered_map>
#include <utility>

#include "orphan/sys/clock.h"

namespace orphan {

class RateLimit {
 public:
  enum class Answer { kAdmitted, kRefused, kRefusedAgain };

  // A limit of 0 admits all.
  Answer admit(uid_t uid, uint32_t limit, BootTime now) {
    for (; !recent_.empty() && now - recent_.front().first >= std::chrono::minutes(1);
         recent_.pop_front()) {
      const auto user = users_.find(recent_.front().second);
      if (--user->second.sessions == 0) users_.erase(user);
    }
    if (limit == 0) return Answer::kAdmitted;
    User& user = users_[uid];
    const bool refused_before = std::exchange(user.refused, user.sessions >= limit);
    if (user.refused) return refused_before ? Answer::kRefusedAgain : Answer::kRefused;
    ++user.sessions;
    recent_.emplace_back(now, uid);
    return Answer::kAdmitted;
  }

 private:
  struct User {
    uint32_t sessions = 0;
    bool refused = false;
  };

  std::deque<std::pair<BootTime, uid_t>> recent_;
  std::unordered_map<uid_t, User> users_;
};

}  // namespace orphan

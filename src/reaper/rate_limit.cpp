#include "orphan/reaper/rate_limit.h"

#include <utility>

#include "orphan/sys/log.h"

namespace orphan {

bool RateLimit::admit(uid_t uid, ProcessId session, uint32_t limit, BootTime now) {
  for (; !recent_.empty() && now - recent_.front().time >= std::chrono::minutes(1);
       recent_.pop_front()) {
    const auto user = users_.find(recent_.front().uid);
    user->second.sessions.erase(recent_.front().session);
    if (user->second.sessions.empty()) users_.erase(user);
  }
  if (limit == 0) return true;
  User& user = users_[uid];
  if (user.sessions.contains(session)) return true;
  const bool refused_before = std::exchange(user.refused, user.sessions.size() >= limit);
  if (!user.refused) {
    user.sessions.insert(session);
    recent_.push_back({now, uid, session});
  } else if (!refused_before) {
    log::warning(
        "uid {} has reached max_reaps_per_minute ({}); its leaks are only reported for now", uid,
        limit);
  }
  return !user.refused;
}

}  // namespace orphan

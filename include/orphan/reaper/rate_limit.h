// `max_reaps_per_minute`: sessions for each uid, over a sliding minute.
#pragma once

#include <sys/types.h>

#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "orphan/model/process.h"

namespace orphan {

class RateLimit {
 public:
  // A session that leaves both processes and Docker objects counts once. A limit of 0 admits all.
  // The first refusal in a row is logged.
  bool admit(uid_t uid, ProcessId session, uint32_t limit, BootTime now);

 private:
  struct Admission {
    BootTime time;
    uid_t uid = 0;
    ProcessId session = 0;
  };
  struct User {
    std::unordered_set<ProcessId> sessions;
    bool refused = false;
  };

  std::deque<Admission> recent_;
  std::unordered_map<uid_t, User> users_;
};

}  // namespace orphan

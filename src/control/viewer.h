// Who is asking, and so what they may see and under which pids.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "orphan/kernel/inspector.h"
#include "orphan/model/finding.h"
#include "orphan/rules/privacy.h"

namespace orphan {

struct Viewer {
  uid_t uid = 0;
  // Set for a peer in a PID namespace below the daemon's, with the time at which that began.
  std::optional<Viewpoint> container{};
  WallTime container_since{};
  // The peer is in no namespace that the daemon can see, so their pids mean different things.
  bool outside = false;

  bool owns(uid_t owner) const { return uid == 0 || uid == owner; }
  bool sees_all() const { return uid == 0 && !container; }

  // Its pid as the viewer knows it, or 0 if it is another user's or outside their container.
  pid_t pid_of(const Who& who) const;
  // For an external object or a record of the history.
  bool may_see(const Finding& finding, bool this_boot) const;
  // What the viewer may see of a finding that is theirs. `own_pid` is as below.
  Finding shown(Finding finding, Audience audience,
                const std::function<pid_t(pid_t)>& own_pid) const;
  // Leaves only the ending of a root that the viewer may not see.
  void redact(Root& root) const;
  // Evidence names others as "pid 7" and "uid 7". This hides each uid but the viewer's, and puts
  // each pid through `own_pid`, which gives 0 for one to hide.
  std::string redact(std::string_view evidence, const std::function<pid_t(pid_t)>& own_pid) const;
};

// For one who may not learn what a process holds or does: its evidence can name files and ports.
void drop_particulars(Finding& finding);

}  // namespace orphan

// Who is asking, and so what they may see and under which pids.
#pragma once

#include <sys/types.h>

#include <optional>

#include "orphan/kernel/inspector.h"
#include "orphan/model/finding.h"

namespace orphan {

struct Viewer {
  uid_t uid = 0;
  // Set for a peer in a PID namespace below the daemon's, with the time at which that began.
  std::optional<Viewpoint> container{};
  WallTime container_since{};
  // The peer is in no namespace that the daemon can see, so their pids mean different things.
  bool outside = false;

  bool owns(uid_t owner) const { return uid == 0 || uid == owner; }

  // For a process that has ended: its pid as the viewer knew it, or 0.
  pid_t pid_of(const Who& who) const {
    if (!container) return who.pid;
    return who.pid_namespace == container->pid_namespace ? who.inner_pid : 0;
  }

  // Leaves only the ending of a root that is another user's, or outside the viewer's container.
  void redact(Root& root) const {
    if (root.who.id == 0) return;
    root.who.pid = pid_of(root.who);
    if (owns(root.who.uid) && root.who.pid != 0) return;
    root.who = {};
    root.redacted = true;
  }
};

}  // namespace orphan

// Finds what `clean` would reap: the daemon's backlog, what `thorough` would take, and what /proc
// shows of older processes.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "orphan/protocol/replies.h"
#include "orphan/rules/config.h"
#include "orphan/sys/proc_stat.h"

namespace orphan::ctl {

struct Candidate {
  Record record;
  ProcStat stat;  // Its identity, and its parent.
  Duration grace{0};
};

struct Search {
  std::vector<Candidate> found;   // Parents before their children.
  std::vector<Candidate> in_use;  // The tops of the trees that only their use saves.
  std::vector<ProcStat> seen;     // Every process that was looked at.
};

// Gives nothing if there is no daemon.
using AskDaemon = std::function<Result<std::optional<AbandonedReply>>()>;

// Takes a second if there is anything to look at.
Result<Search> search(const Config& config, const AskDaemon& ask_daemon);

}  // namespace orphan::ctl

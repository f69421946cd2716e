// What `run` does once its command has ended: it sets the engine to work on what is left.
#pragma once

#include <string>

#include "daemon_link.h"
#include "leftovers.h"
#include "orphan/evidence/job.h"

namespace orphan::ctl {

// The caller is a child subreaper, with its signals blocked by a Wrapper. Returns the signal that
// cut the waits short, or 0.
int clean_up(const Options& options, DaemonLink& daemon, const Process& command,
             const Cancellation& cancellation, Leftovers& leftovers);

// A line for each process below this one, with what it is waiting for.
std::vector<std::string> describe_job(const Process& command);

}  // namespace orphan::ctl

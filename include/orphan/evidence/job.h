// The processes of a command that `orphanctl run` started. The table is the one below that command.
#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "orphan/evidence/survey.h"

namespace orphan {

// The record of a command that has just ended, with this status from wait().
Process record_of_command(const Command& command, pid_t pid, int wait_status);

// A SIGINT or SIGTERM that went to the job while its command ran.
struct Cancellation {
  int signal = 0;  // 0 if there was none.
  BootTime at;
  pid_t group = 0;       // The process group that all got it, or 0.
  bool relayed = false;  // The command handled it, so it may have passed it on.
};
// Notes in their records which leftovers have had that signal, or may have.
void note_cancellation(ProcTable& table, const Cancellation& cancellation);

// Whether one of the leftovers is a tmux server with a session other than the one that began it.
bool has_shared_tmux(ProcSource& source);

// Each leftover, with what it holds and the test that started it. Parents come first.
// `launchers` has those that a daemon has named, by the leftover's pid.
std::vector<Listed> list_leftovers(ProcSource& source, const Config& config,
                                   const std::map<pid_t, Root>& launchers = {});

// Such as "reading a pipe that pid 12 holds" or "waiting for a child", for each of `listed`.
std::vector<std::string> what_each_waits_for(const std::vector<Listed>& listed);

}  // namespace orphan

// Stands between a caller and a child, so that each sees the other as if nothing did.
//
// The child stays in this process group. So it has the terminal whenever the caller's job has it,
// a pipeline keeps working, and Ctrl+C and Ctrl+Z reach it directly.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <optional>

#include "orphan/sys/clock.h"
#include "orphan/sys/result.h"
#include "orphan/sys/text.h"

namespace orphan::ctl {

// Returns only if that fails, having said why: with 127 or 126, as a shell does.
int exec_command(Command command);

// Takes a signal that is pending or comes within `limit`. A Wrapper must have blocked them.
std::optional<siginfo_t> await_signal(Duration limit);

// Dies by the signal in a status from wait(), or else returns its exit code.
int end_like(int wait_status);

class Wrapper {
 public:
  // Blocks all signals for good.
  Wrapper();

  // Runs `body` in a child, with the signals as they were, and exits that with what it returns. The
  // child is killed if this process is.
  Result<pid_t> start(const std::function<int()>& body) const;

  // Passes on signals and stops until the child ends, and returns its status as wait() does. Other
  // children that end meanwhile are waited for too.
  int wait_for(pid_t child) const;

 private:
  sigset_t mask_{};
  sighandler_t on_child_;
};

}  // namespace orphan::ctl

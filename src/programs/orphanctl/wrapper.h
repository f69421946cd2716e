// Stands between a caller and a child, so that each sees the other as if nothing did.
//
// The child stays in this process group. So it has the terminal whenever the caller's job has it,
// a pipeline keeps working, and Ctrl+C and Ctrl+Z reach it directly.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <optional>

#include "orphan/evidence/job.h"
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
  Result<pid_t> start(const std::function<int()>& body);

  // Passes on signals and stops until the child ends, and returns its status as wait() does, or
  // nothing at the deadline. Other children that end meanwhile are waited for too.
  std::optional<int> wait(BootTime deadline = BootTime::max());
  // Sends the child SIGTERM, and SIGKILL after `grace`. Returns its status.
  int end_child(Duration grace);

  const Cancellation& cancellation() const { return cancellation_; }

 private:
  std::optional<int> collect_child(bool asked_to_stop);
  void pass_on(const siginfo_t& info);
  bool went_to_group(const siginfo_t& info);
  void start_witness();
  void end_witness();

  sigset_t mask_{};
  sighandler_t on_child_;
  pid_t child_ = 0;
  // An idle child in this process group. A signal does not say whether it went to one process or to
  // the whole group, but only in the latter case is it pending in the witness too.
  pid_t witness_ = 0;
  Cancellation cancellation_;
};

}  // namespace orphan::ctl

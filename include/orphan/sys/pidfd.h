// The only way in which orphand sends a signal.
#pragma once

#include <sys/types.h>

#include <functional>

#include "orphan/sys/fd.h"
#include "orphan/sys/result.h"

namespace orphan {

// Errors have the code ESRCH when the process has simply gone.
class PidFd {
 public:
  // Opens first, and then asks whether the process that was meant still has this pid. If it has it
  // now, it had it at the open, so a recycled pid can never receive a signal.
  static Result<PidFd> open(pid_t pid, const std::function<bool()>& still_the_same);

  Result<> send(int signal) const;

 private:
  explicit PidFd(UniqueFd fd) : fd_(std::move(fd)) {}
  UniqueFd fd_;
};

}  // namespace orphan

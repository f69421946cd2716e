#include "orphan/sys/pidfd.h"

#include <sys/syscall.h>

namespace orphan {

Result<PidFd> PidFd::open(pid_t pid, const std::function<bool()>& still_the_same) {
  UniqueFd fd(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)));
  if (!fd) {
    // The pid now belongs to a thread, or to a process that is being released.
    const int code = errno == EINVAL || errno == ENOENT ? ESRCH : errno;
    return errno_error("cannot open a pidfd", code);
  }
  if (!still_the_same()) return errno_error("cannot open a pidfd", ESRCH);
  return PidFd(std::move(fd));
}

Result<> PidFd::send(int signal) const {
  if (::syscall(SYS_pidfd_send_signal, fd_.get(), signal, nullptr, 0) == 0) return {};
  return errno_error("cannot send a signal");
}

}  // namespace orphan

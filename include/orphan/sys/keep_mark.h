// The mark that `orphanctl keep` leaves on a process, so that a keep holds with no daemon.
//
// It is a particular soft value of RLIMIT_LOCKS, a limit that Linux has not enforced since 2.4.25.
// So it changes nothing for the process, every user can read it, forks inherit it, and it ends with
// the process. A file would have none of the last three properties.
#pragma once

#include <sys/types.h>

#include <cstdint>

#include "orphan/sys/result.h"

namespace orphan {

constexpr uint64_t kKeepMark = 0x6b656570;  // "keep" in ASCII.

// False if the process has gone. This never blocks.
bool has_keep_mark(pid_t pid);

// For the caller's own processes, or for any if the caller is root. It may change the caller's real
// uid for a moment, so it is not for the daemon. The error's code is ESRCH if the process has gone.
Result<> set_keep_mark(pid_t pid, bool kept);

}  // namespace orphan

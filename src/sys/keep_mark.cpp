#include "orphan/sys/keep_mark.h"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>

#include "orphan/sys/files.h"
#include "orphan/sys/proc_stat.h"

namespace orphan {
namespace {

// Returns errno, or 0.
int change_lock_limit(pid_t pid, bool kept) {
  rlimit limit{};
  if (::prlimit(pid, RLIMIT_LOCKS, nullptr, &limit) != 0) return errno;
  if ((limit.rlim_cur == kKeepMark) == kept) return 0;
  limit.rlim_cur = kept ? kKeepMark : limit.rlim_max;
  return ::prlimit(pid, RLIMIT_LOCKS, &limit, nullptr) == 0 ? 0 : errno;
}

// In a container root lacks CAP_SYS_RESOURCE, and the kernel then asks for the same real ids.
int change_lock_limit_as_owner(pid_t pid, bool kept) {
  const std::optional<ProcStatus> owner = read_status(pid);
  if (!owner) return ESRCH;
  const uid_t uid = ::getuid();
  const gid_t gid = ::getgid();
  const bool changed = ::setresgid(owner->gid, -1, -1) == 0 && ::setresuid(owner->uid, -1, -1) == 0;
  const int code = changed ? change_lock_limit(pid, kept) : EPERM;
  if (::setresuid(uid, -1, -1) != 0 || ::setresgid(gid, -1, -1) != 0) std::abort();
  return code;
}

}  // namespace

bool has_keep_mark(pid_t pid) {
  rlimit limit{};
  if (::prlimit(pid, RLIMIT_LOCKS, nullptr, &limit) == 0) return limit.rlim_cur == kKeepMark;
  // That call is refused for another user's process, but this file is open to all.
  constexpr std::string_view kLabel = "\nMax file locks";
  const auto text = read_file(fmt::format("/proc/{}/limits", pid));
  const size_t at = text ? text->find(kLabel) : std::string::npos;
  return at != std::string::npos &&
         std::strtoull(&(*text)[at + kLabel.size()], nullptr, 10) == kKeepMark;
}

Result<> set_keep_mark(pid_t pid, bool kept) {
  int code = change_lock_limit(pid, kept);
  if (code == EPERM && ::geteuid() == 0) code = change_lock_limit_as_owner(pid, kept);
  if (code == 0) return {};
  Error error =
      errno_error(fmt::format("cannot mark pid {} by its limit on file locks", pid), code);
  if (code == EPERM)
    error.message += " (if it runs with another group, use `sg GROUP`, or ask root)";
  return error;
}

}  // namespace orphan

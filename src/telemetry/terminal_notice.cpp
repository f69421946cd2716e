// The victim may have gone by the time of writing, so its terminal is found through the leader of
// its POSIX session. A terminal whose leader has gone is nobody's any more.
#include "orphan/telemetry/terminal_notice.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "orphan/rules/privacy.h"
#include "orphan/rules/rules.h"
#include "orphan/sys/fd.h"
#include "orphan/sys/proc_stat.h"

namespace orphan {
namespace {

constexpr Duration kBurst = std::chrono::seconds(10);
constexpr size_t kMaxQueued = 1024;
constexpr size_t kMaxNoticeNameBytes = 48;

std::string name_of(const Who& who) {
  return printable(program_name(mask_arguments(who.command)).substr(0, kMaxNoticeNameBytes));
}

// The leader chooses what its descriptors are, so none is opened until it has proved to be that
// terminal, and the user's. A shell keeps a copy as descriptor 255 or 10.
UniqueFd open_terminal(pid_t leader, uid_t user) {
  const std::optional<ProcStat> stat = read_stat(leader);
  if (!stat || stat->sid != leader || stat->terminal == 0) return {};
  const dev_t terminal = stat->terminal;
  for (const int number : {0, 1, 2, 10, 255}) {
    const UniqueFd path(
        ::open(fmt::format("/proc/{}/fd/{}", leader, number).c_str(), O_PATH | O_CLOEXEC));
    struct statx file {};
    if (!path ||
        ::statx(path.get(), "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE | STATX_UID,
                &file) != 0 ||
        !S_ISCHR(file.stx_mode) || makedev(file.stx_rdev_major, file.stx_rdev_minor) != terminal ||
        file.stx_uid != user) {
      continue;
    }
    return UniqueFd(::open(fmt::format("/proc/self/fd/{}", path.get()).c_str(),
                           O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  }
  return {};
}

}  // namespace

std::string notice_text(const Finding& victim) {
  const Root& root = victim.root;
  const pid_t pid = victim.who.inner_pid != 0 ? victim.who.inner_pid : victim.who.pid;
  std::string cause = fmt::format(" ({})", reason_name(victim.reason));
  if (root.ended() && root.who.uid == victim.who.uid && !by_order(victim.reason)) {
    cause = fmt::format(", left by {} ({})", name_of(root.who), root.ending.describe());
  }
  return fmt::format("orphand: reaping {}{}; see `orphanctl why {}`", name_of(victim.who), cause,
                     pid);
}

void TerminalNotice::signalling(std::span<const Finding> victims) {
  if (!enabled_()) return;
  for (const Finding& victim : victims) {
    const pid_t sid = victim.object || victim.who.pid == 0 ? 0 : ::getsid(victim.who.pid);
    if (sid > 0) sids_[victim.who.id] = sid;
  }
}

void TerminalNotice::signalled(const Finding& victim, Duration /*latency*/) {
  const auto known = sids_.extract(victim.who.id);
  if (!known || queued_ >= kMaxQueued) return;
  const pid_t leader = known.mapped();
  if (const BootTime now = BootClock::now(); now - burst_began_ > kBurst) {
    burst_began_ = now;
    lines_.clear();
  }
  const unsigned count = ++lines_[leader];
  if (count > kLinesInBurst + 1) return;
  const std::string text = count <= kLinesInBurst
                               ? notice_text(victim)
                               : "orphand: reaping more processes; see `orphanctl history`";
  ++queued_;
  offload_(victim.account, [this, leader, user = victim.who.uid, line = "\r\n" + text + "\r\n"] {
    if (const UniqueFd terminal = open_terminal(leader, user)) {
      // A terminal that is stopped or full goes without.
      [[maybe_unused]] const ssize_t written = ::write(terminal.get(), line.data(), line.size());
    }
    --queued_;
  });
}

}  // namespace orphan

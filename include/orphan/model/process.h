// A copy of the kernel's record of one process.
#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <string_view>

#include "orphan/abi.h"
#include "orphan/model/ending.h"
#include "orphan/model/reason.h"
#include "orphan/sys/clock.h"
#include "orphan/sys/text.h"

namespace orphan {

// Made of the pid and the start time, so it is not reused.
using ProcessId = uint64_t;

// A user, together with every uid that their processes go on to take. Root's is 0.
using Account = uint32_t;

constexpr Account account_for_user(uint32_t uid) {
  return uid == 0 ? 0 : uid + 1;
}

struct CgroupId {
  // The kernel's id, in the unified hierarchy unless only cgroup v1 places the process. It is 0 for
  // an end that the first release's programs noted.
  uint64_t id = 0;
  uint32_t hash = 0;  // Over every hierarchy.

  auto operator<=>(const CgroupId&) const = default;  // NOLINT(modernize-use-nullptr): misfires
  bool differs_from(const CgroupId& other) const {
    return hash != other.hash || (id != other.id && id != 0 && other.id != 0);
  }
};

struct Process : orphan_process {
  // Whose `account` that is. It is 0 in a record from an earlier release, or from the history.
  uint32_t payer_uid = 0;

  bool has(orphan_flag flag) const { return (flags & flag) != 0; }
  bool ended() const { return end_ns != 0; }
  bool signalled() const { return signalled_ns != 0; }
  // An end that orphand caused is no failure.
  bool failed() const { return ended() && !signalled() && ending().failed(); }
  bool being_reaped() const { return signalled() && reaps(reason()); }

  BootTime started_at() const { return BootTime(Duration(start_ns)); }
  BootTime ended_at() const { return BootTime(Duration(end_ns)); }
  BootTime signalled_at() const { return BootTime(Duration(signalled_ns)); }
  BootTime told_at() const { return BootTime(Duration(told_ns)); }

  Reason reason() const { return static_cast<Reason>(verdict); }

  uint32_t child_count() const {
    const uint32_t others = refs & (ORPHAN_ALIVE - 1);
    return others - std::min(others, holds);
  }

  // Whose share of the daemon it uses. One that root forked is in no account, whatever its uid.
  Account payer() const {
    if (account == 0) return account_for_user(uid);
    return payer_uid != 0 ? account_for_user(payer_uid) : account;
  }

  // As a root. What `run` declared holds however its root ends, even by orphand's hand.
  bool awaits_judgement() const {
    return ended() && settled == 0 && child_count() > 0 && (!signalled() || run != 0);
  }

  // A shell execs its last command, so `orphanctl run` can find that it has children already.
  bool declares(const Process& child) const { return run != 0 && child.start_ns >= run_ns; }

  // It has the command line of its parent, as a subshell does.
  bool inherited_command() const { return !has(ORPHAN_EXECED) && !has(ORPHAN_ADOPTED); }

  Ending ending() const {
    if (!ended() || has(ORPHAN_END_UNSEEN)) return {};
    Ending result = Ending::from_wait_status(status);
    result.out_of_memory = has(ORPHAN_OUT_OF_MEMORY);
    return result;
  }

  CgroupId cgroup_at_end() const {
    const uint64_t full = uint64_t{parent_stdout} << 32 | parent_pgid;
    return {has(ORPHAN_CGROUP_ID_AT_END) ? full : 0, cgroups};
  }

  // As captured at its last exec, or inherited.
  std::string_view raw_command() const {
    return {command, std::min<size_t>(command_length, sizeof(command))};
  }
  Command recorded_command() const { return split_command(raw_command()); }
};

}  // namespace orphan

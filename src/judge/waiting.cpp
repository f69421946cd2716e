#include "waiting.h"

#include <algorithm>
#include <functional>

#include "orphan/rules/rules.h"

namespace orphan {
namespace {

using namespace std::chrono_literals;
using For = Usage::Wait::For;

// For a process to get going after its timer has rung.
constexpr Duration kTimeToWake = 250ms;
// For how long it must be quiet after it moved bytes that could not be followed.
constexpr Duration kQuietAfterDoubt = 1s;
// A program that was started just before its root ended has come to its first sleep by then.
constexpr Duration kTimeToStart = 900ms;

// A server's runtime always has timers pending, and the child of a cancelled root is not wanted.
bool may_wait(const Session& session, size_t member, const std::vector<size_t>& subtree) {
  return !was_cancelled(session, session.members[member]) && !any_listens(session, subtree) &&
         !only_sleeps(session, member);
}

// A rule for the top of a subtree covers all of it, unless a member has a rule of its own.
Duration horizon_for(const Session& session, const Member& top, const Member& member) {
  const Duration own = member.ruling.treatment.horizon;
  return own != session.config->defaults.horizon ? own : top.ruling.treatment.horizon;
}

// Returns whether one of them has a command line that no earlier look has seen.
bool note_commands(const Session& session, const std::vector<size_t>& subtree, Usage& usage) {
  const uint64_t before = usage.commands_seen;
  for (const size_t i : subtree) {
    const std::string_view command = session.members[i].process.raw_command();
    usage.commands_seen |= uint64_t{1} << std::hash<std::string_view>{}(command) % 64;
  }
  return usage.commands_seen != before;
}

bool awaits_reply(const Session& session, const SessionSockets& sockets, const Member& member) {
  const Facts& facts = member.facts.value();
  const bool execed = member.process.has(ORPHAN_EXECED);
  const auto brings_reply = [&](const Descriptor& file) {
    const bool polled = !file.has(ORPHAN_FILE_UNPOLLED);
    if (file.kind == ORPHAN_FILE_PIPE && file.reads_from == 0) {
      return file.has(ORPHAN_FILE_FULL) && sockets.leads_outside(file);
    }
    if (is_inherited(session, facts, file)) return false;
    // /proc puts a helper that detached itself in another session. Its fate is tied to this one's.
    if (file.is_socket_pair() && member.process.has(ORPHAN_ADOPTED)) return false;
    if (is_data_device(facts, file)) return execed && file.has(ORPHAN_FILE_READABLE);
    // A worker that never called exec has its parent's connections, and waits on none of them.
    return sockets.leads_outside(file) && (polled || (execed && file.is_socket()));
  };
  return facts.find_descriptor(brings_reply) != nullptr;
}

}  // namespace

bool waits_less(const Member& member) {
  return member.policy() == Policy::kThorough && !member.process.has(ORPHAN_ADOPTED);
}

bool only_sleeps(const Session& session, size_t index) {
  const Member* member = &session.members[index];
  if (member->facts && member->facts->ends_in_sleep && member->children.size() == 1) {
    member = &session.members[member->children.front()];
  }
  return member->facts && member->children.empty() &&
         (member->facts->executable == "sleep" || program_name(member->facts->command) == "sleep");
}

void note_wake_ups(const Session& session, size_t member, Doubt doubt, Usage& usage) {
  const Member& top = session.members[member];
  const std::vector<size_t> subtree = watched_with(session, member);
  const BootTime now = usage.looked_at;
  const bool waits = may_wait(session, member, subtree);
  const bool patient = now < usage.idle_since + top.ruling.treatment.patience;

  // Where the traffic of a socket is not counted, running stands for work, which has no limit.
  const bool doubted = doubt == Doubt::kSocket
                           ? patient || !was_cancelled(session, top)
                           : doubt == Doubt::kBytes && waits && patient && !waits_less(top);
  if (doubted) {
    usage.doubted_at = now;
    usage.doubts_socket = doubt == Doubt::kSocket;
  }

  const bool went_on = note_commands(session, subtree, usage) && patient;
  if (went_on || doubted || usage.activity >= Activity::kBusy) usage.timers_noted = false;
  if (usage.timers_noted) return;
  usage.timers_noted =
      !doubted && usage.activity == Activity::kIdle && now - *usage.began >= kTimeToStart;
  if (!waits) return;
  for (const size_t i : subtree) {
    const Member& sleeper = session.members[i];
    if (sleeper.summary.counted_use == CountedUse::kClients) continue;
    for (const Duration left : sleeper.facts->timers) {
      if (left > horizon_for(session, top, sleeper)) continue;
      usage.timers_until = std::max(usage.timers_until, now + left + kTimeToWake);
    }
  }
}

std::optional<Usage::Wait> find_wait(const Session& session, const SessionSockets& sockets,
                                     size_t member, const Usage& usage) {
  const Member& top = session.members[member];
  const BootTime patience_ends = usage.idle_since + top.ruling.treatment.patience;
  std::optional<Usage::Wait> longest;
  const auto consider = [&](For what, BootTime until) {
    if (until > (longest ? longest->until : usage.looked_at)) longest = Usage::Wait{what, until};
  };

  if (usage.doubted_at) {
    const BootTime quiet =
        *usage.doubted_at + (usage.doubts_socket ? top.summary.wind_down : kQuietAfterDoubt);
    const bool goes_on = usage.doubted_at == usage.looked_at;
    consider(For::kUnseenWork, goes_on ? std::max(quiet, patience_ends) : quiet);
  }
  const std::vector<size_t> subtree = watched_with(session, member);
  if (!may_wait(session, member, subtree)) return longest;

  consider(For::kTimer, usage.timers_until);
  for (const size_t i : subtree) {
    const Member& one = session.members[i];
    if (one.summary.counted_use == CountedUse::kClients) continue;
    if (one.facts->awaits_lock) consider(For::kLock, patience_ends);
    if (!waits_less(top) && awaits_reply(session, sockets, one)) {
      consider(For::kReply, patience_ends);
    }
  }
  return longest;
}

}  // namespace orphan

// From what an orphan does and holds, and the signs that it was abandoned, to when it is reaped.

#include "orphan/judge/use.h"

#include <algorithm>
#include <csignal>

#include "waiting.h"

namespace orphan {
namespace {

using namespace std::chrono_literals;

// A signal that the root took longer before its end than this, or `wind_down`, did not cancel it.
constexpr Duration kSlowestCancellation = 1min;
// A listener that worked this recently is not superseded.
constexpr Duration kIdleToSupersede = 1s;

struct Holdings {
  bool listener = false;
  bool file_or_connection = false;
  Grounds first;  // What the first of them is.

  bool any() const { return listener || file_or_connection; }
};

Holdings holdings_of(const Session& session, const SessionSockets& sockets, size_t index,
                     const Usage& usage) {
  Holdings held;
  const auto hold = [&](bool& kind, Grounds what) {
    kind = true;
    if (held.first.empty()) held.first = std::move(what);
  };
  for (const size_t i : watched_with(session, index)) {
    // A worker that never called exec has all its parent's descriptors, wanted or not.
    const Member& member = session.members[i];
    if (!member.process.has(ORPHAN_EXECED) && !usage.work_began) continue;
    if (member.summary.counted_use == CountedUse::kClients && !usage.had_client) continue;
    const Facts& facts = member.facts.value();
    facts.for_each_descriptor([&](const Descriptor& file) {
      if (is_inherited(session, facts, file)) return;
      if (file.has(ORPHAN_FILE_LISTENS)) {
        hold(held.listener,
             because(file.port == 0 ? Ground::kListensOnUnix : Ground::kListensOnPort, file.port));
      } else if (is_output_file(facts, file) && member.summary.counted_use == CountedUse::kAll) {
        hold(held.file_or_connection, because(Ground::kHasOutputFile, file.name));
      } else if (file.is_socket() && sockets.leads_outside(file)) {
        hold(held.file_or_connection, because(Ground::kHasConnection));
      }
    });
  }
  return held;
}

struct Signs {
  Signs(const Session& session, const Member& member) {
    const Facts& facts = member.facts.value();
    cut_off = facts.find_descriptor([&](const Descriptor& file) {
      const bool roots_stdin = &file == &facts.in && file.identity == session.root().stdin_at_end;
      return file.dead() && file.kind != ORPHAN_FILE_TCP && !roots_stdin &&
             !file.leads_to_system_log();
    }) != nullptr;
    cancelled = was_cancelled(session, member);
    attended = facts.out.is_terminal_or_pipe();
  }

  bool any() const { return cut_off || cancelled || attended; }

  bool cut_off = false;
  bool cancelled = false;
  bool attended = false;
};

// For how long it must have been idle.
Duration idle_wait(const Member& member, const Usage& usage, const Holdings& held,
                   const Signs& signs) {
  const bool worked = usage.work_began.has_value();
  const Duration wind_down = member.summary.wind_down;
  if (signs.any() && (worked || held.file_or_connection)) {
    return std::max(wind_down, usage.worked_for());
  }
  if (!signs.any() && (worked || held.any())) {
    return std::max(member.ruling.treatment.patience, usage.worked_for());
  }
  return usage.was_busy ? wind_down : Duration(0);
}

// When a busy subtree counts as spinning. Empty if somebody may want its result.
std::optional<BootTime> spinning_until(const Member& member, const Usage& usage,
                                       const Signs& signs) {
  const bool unread =
      (signs.cancelled && signs.cut_off) || (waits_less(member) && member.facts->out.dead());
  if (unread) return usage.quiet_since + member.summary.wind_down;
  if (usage.futile_since) return *usage.futile_since + member.summary.wind_down;
  if (signs.cancelled) return usage.quiet_since + member.ruling.treatment.patience;
  return std::nullopt;
}

Grounds grounds_of(const Usage::Wait& wait, const Usage& usage) {
  using For = Usage::Wait::For;
  if (wait.what == For::kTimer) return because(Ground::kAwaitsTimer, wait.until - usage.looked_at);
  if (wait.what == For::kUnseenWork) return because(Ground::kMayBeWorking);
  return because(wait.what == For::kLock ? Ground::kAwaitsLock : Ground::kAwaitsReply,
                 usage.looked_at - usage.idle_since);
}

Grounds idleness(const Usage& usage, const Holdings& held) {
  Grounds idle = because(Ground::kIdle, usage.looked_at - usage.idle_since);
  if (usage.work_began) idle = idle + because(Ground::kAfterWorking, usage.worked_for());
  return idle + held.first;
}

}  // namespace

bool was_cancelled(const Session& session, const Member& member) {
  const Process& root = session.root();
  const Ending ending = root.ending();
  if (!root.ended() || root.signalled() || ending.out_of_memory) return false;
  const int signal = ending.signal.value_or(ending.exit_code.value_or(0) - 128);
  const Duration slowest = std::max(member.summary.wind_down, kSlowestCancellation);
  const bool told = root.told_ns != 0 && root.ended_at() - root.told_at() <= slowest;
  return told || signal == SIGINT || signal == SIGTERM || signal == SIGKILL;
}

bool is_saving(const Member& member, const Usage& usage) {
  // To prepare what it is going to write can take a while too.
  const bool prepares = usage.activity == Activity::kBusy && !usage.futile_since &&
                        member.process.reason() != Reason::kSpinning && !member.facts->ignores_term;
  return prepares || usage.activity == Activity::kWorking;
}

Prospect weigh_use(const Session& session, const SessionSockets& sockets, size_t index,
                   const Usage& usage, Verdict by_marks) {
  const Member& member = session.members[index];
  const Duration wind_down = member.summary.wind_down;
  const Holdings held = holdings_of(session, sockets, index, usage);
  const Signs signs(session, member);
  if (held.listener && usage.had_client && !signs.any() && !ignores(member, Reason::kServing)) {
    return {{Reason::kServing, because(Ground::kHadClient)}, {}};
  }

  const bool abandoned = by_marks.reason == Reason::kAbandoned;
  const BootTime began = usage.began.value();
  // Neither a weak mark nor what an earlier daemon saw is overruled in less than `wind_down`.
  const BootTime earliest = began + (abandoned || usage.resumed ? wind_down : Duration(0));
  Duration wait = std::max(idle_wait(member, usage, held, signs), abandoned ? wind_down : 0s);
  Prospect prospect{std::move(by_marks), std::nullopt};
  const std::optional<Usage::Wait> awaited = find_wait(session, sockets, index, usage);
  Grounds seen;
  if (usage.activity == Activity::kWorking) {
    seen = usage.last_work;
    prospect.outlook = because(Ground::kReapedAfterItStops, wait);
  } else if (usage.activity == Activity::kBusy) {
    seen = usage.futile_since ? because(Ground::kLoops, usage.looked_at - *usage.futile_since)
                              : because(Ground::kBusy, usage.looked_at - usage.quiet_since);
    prospect.outlook = because(Ground::kReapedAfterItStops, wait);
    prospect.due = spinning_until(member, usage, signs);
    if (prospect.due && !abandoned) prospect.verdict.reason = Reason::kSpinning;
  } else if (!usage.activity && (usage.undecided > 0 || held.any() || wait > 0s || awaited)) {
    return prospect;  // The next look will tell.
  } else if (usage.port_wanted && usage.doubted_at != usage.looked_at &&
             !(usage.work_began && usage.looked_at - usage.quiet_since < kIdleToSupersede)) {
    prospect.verdict = {Reason::kSuperseded, because(Ground::kPortWanted)};
    seen = idleness(usage, held);
    prospect.due = usage.looked_at;
  } else if (awaited) {
    seen = grounds_of(*awaited, usage);
    prospect.due = std::max(usage.idle_since + wait, awaited->until);
  } else {
    if (wait > 0s) seen = idleness(usage, held);
    prospect.due = usage.idle_since + wait;
  }

  if (prospect.due) prospect.due = std::max(*prospect.due, earliest);

  if (member.policy() == Policy::kThorough && signs.cancelled && !abandoned) {
    prospect.due = std::min(prospect.due.value_or(BootTime::max()), began + wind_down);
  }
  if (prospect.due) {
    prospect.outlook = because(Ground::kReapedIn, *prospect.due - usage.looked_at);
  }
  prospect.verdict.grounds = prospect.verdict.grounds + seen;
  prospect.outlook = seen + prospect.outlook;
  return prospect;
}

}  // namespace orphan

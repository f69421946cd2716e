// From what an orphan does and holds, and the signs that it was abandoned, to when it is reaped.

#include "orphan/judge/use.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>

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
  std::string words;  // For the first of them.

  bool any() const { return listener || file_or_connection; }
};

Holdings holdings_of(const Session& session, const SessionSockets& sockets, size_t index,
                     const Usage& usage) {
  Holdings held;
  const auto hold = [&](bool& kind, const auto&... words) {
    kind = true;
    if (held.words.empty()) ((held.words += words), ...);
  };
  for (const size_t i : watched_with(session, index)) {
    // A worker that never called exec has all its parent's descriptors, wanted or not.
    const Member& member = session.members[i];
    if (!member.process.has(ORPHAN_EXECED) && !usage.work_began) continue;
    const Facts& facts = member.facts.value();
    facts.for_each_descriptor([&](const Descriptor& file) {
      if (is_inherited(session, facts, file)) return;
      if (file.has(ORPHAN_FILE_LISTENS)) {
        hold(held.listener, "listens on ",
             file.port == 0 ? "a Unix socket" : "port " + std::to_string(file.port));
      } else if (is_output_file(facts, file)) {
        hold(held.file_or_connection, "has ", file.name, " open for writing");
      } else if (sockets.leads_outside(file)) {
        hold(held.file_or_connection, "has a live connection");
      }
    });
  }
  return held;
}

bool was_cancelled(const Process& root, Duration wind_down) {
  const Ending ending = root.ending();
  if (!root.ended() || root.signalled() || ending.out_of_memory) return false;
  const int signal = ending.signal.value_or(ending.exit_code.value_or(0) - 128);
  const bool told = root.told_ns != 0 &&
                    root.ended_at() - root.told_at() <= std::max(wind_down, kSlowestCancellation);
  return told || signal == SIGINT || signal == SIGTERM || signal == SIGKILL;
}

struct Signs {
  Signs(const Session& session, const Member& member) {
    const Facts& facts = member.facts.value();
    cut_off = facts.find_descriptor([&](const Descriptor& file) {
      const bool roots_stdin = &file == &facts.in && file.identity == session.root().stdin_at_end;
      return file.dead() && file.kind != ORPHAN_FILE_TCP && !roots_stdin &&
             !file.leads_to_system_log();
    }) != nullptr;
    cancelled = was_cancelled(session.root(), member.summary.wind_down);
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

std::string idle_words(const Usage& usage, const Holdings& held) {
  std::string words = "idle for " + format_duration(usage.looked_at - usage.idle_since);
  if (usage.work_began) words += ", after working for " + format_duration(usage.worked_for());
  return held.words.empty() ? words : words + ", and " + held.words;
}

}  // namespace

Prospect weigh_use(const Session& session, const SessionSockets& sockets, size_t index,
                   const Usage& usage, Verdict by_marks) {
  const Member& member = session.members[index];
  const Duration wind_down = member.summary.wind_down;
  const Holdings held = holdings_of(session, sockets, index, usage);
  const Signs signs(session, member);
  if (held.listener && usage.had_client && !signs.any() && !ignores(member, Reason::kServing)) {
    return {{Reason::kServing, "it listens, and has had a client since the root ended"}, {}};
  }

  const bool abandoned = by_marks.reason == Reason::kAbandoned;
  const BootTime began = usage.began.value();
  // Neither a weak mark nor what an earlier daemon saw is overruled in less than `wind_down`.
  const BootTime earliest = began + (abandoned || usage.resumed ? wind_down : Duration(0));
  Duration wait = std::max(idle_wait(member, usage, held, signs), abandoned ? wind_down : 0s);
  Prospect prospect{std::move(by_marks), std::nullopt};
  std::string seen;
  if (usage.activity == Activity::kWorking) {
    seen = usage.last_work;
    prospect.outlook = fmt::format("will be reaped {} after it stops", format_duration(wait));
  } else if (usage.activity == Activity::kBusy) {
    seen = "busy, with no file or connection moving for " +
           format_duration(usage.looked_at - usage.quiet_since);
    prospect.outlook = fmt::format("will be reaped {} after it stops", format_duration(wait));
    const bool unread = member.facts->out.dead() || (signs.cancelled && signs.cut_off);
    if (unread || signs.cancelled) {
      prospect.due = usage.quiet_since + (unread ? wind_down : member.ruling.treatment.patience);
      if (!abandoned) prospect.verdict.reason = Reason::kSpinning;
    }
  } else if (!usage.activity && (usage.undecided > 0 || held.any() || wait > 0s)) {
    return prospect;  // The next look will tell.
  } else if (usage.restarted &&
             !(usage.work_began && usage.looked_at - usage.quiet_since < kIdleToSupersede)) {
    prospect.verdict = {Reason::kSuperseded, "its command line was started again"};
    seen = idle_words(usage, held);
    prospect.due = usage.looked_at;
  } else {
    if (wait > 0s) seen = idle_words(usage, held);
    prospect.due = usage.idle_since + wait;
  }
  if (prospect.due) prospect.due = std::max(*prospect.due, earliest);

  if (member.policy() == Policy::kThorough && signs.cancelled && !abandoned) {
    prospect.due = std::min(prospect.due.value_or(BootTime::max()), began + wind_down);
  }
  if (prospect.due) {
    prospect.outlook = "will be reaped in " + format_duration(*prospect.due - usage.looked_at);
  }
  if (!seen.empty()) {
    prospect.verdict.evidence += "; " + seen;
    prospect.outlook = seen + "; " + prospect.outlook;
  }
  return prospect;
}

}  // namespace orphan

#include "orphan/judge/settle.h"

#include <algorithm>

#include "orphan/judge/judge.h"
#include "orphan/sys/signals.h"

namespace orphan {
namespace {

// The job's own stdin says nothing of a leftover: a CI runner closes it before the job begins.
bool has_own_input(const Session& session, const Facts& facts) {
  return facts.in.identity != session.root().stdin_at_end;
}

// Whether another leftover, which is going to be reaped, still writes to its stdin.
bool is_fed_by_a_leak(const Session& session, size_t index) {
  const Member& member = session.members[index];
  const Facts& facts = member.facts.value();
  if (!session.linked || !facts.in.has_peer() || !has_own_input(session, facts)) return false;
  const auto feeds = [&](const Descriptor& file) { return file.writes_to == facts.in.reads_from; };
  for (size_t i = 1; i < session.members.size(); ++i) {
    const Member& other = session.members[i];
    if (other.top == member.top || !other.facts || !other.facts->find_descriptor(feeds)) continue;
    const Reason verdict = session.members[other.top].process.reason();
    if (verdict == Reason::kNone || reaps(verdict)) return true;
  }
  return false;
}

// Whether it has a reason to end by itself: it was told to, or it has read all its input.
bool is_finishing(const Session& session, const Member& member, const Usage& usage) {
  if (member.summary.told != 0) return true;
  if (member.summary.drains != 0) {
    return has_own_input(session, session.members[member.summary.drains].facts.value());
  }
  // Nobody reads its stdout, so only work shows that it is not spinning on its dead pipes.
  const Facts& facts = member.facts.value();
  return facts.in.dead() && has_own_input(session, facts) && usage.work_began &&
         usage.looked_at - usage.quiet_since < kTimeToFinish;
}

// Empty if its time is up.
Grounds reason_to_wait(const Session& session, size_t index, const Usage& usage, BootTime now) {
  const Member& member = session.members[index];
  const Duration wind_down = member.summary.wind_down;
  const BootTime end = session.root().ended_at();
  const BootTime settled = end + session.config->settle.value();
  if (now < end + kTimeToFinish) return because(Ground::kMayEnd);

  const Process& told = session.members[member.summary.told].process;
  if (member.summary.told != 0 && now < told.told_at() + wind_down) {
    return because(Ground::kToldToFinish, told.pid, signal_name(told.told_signal));
  }
  // One that keeps changing its pid would otherwise be new, and so undecided, for ever.
  const bool finishing = member.process.started_at() < std::max(settled, end + kTimeToFinish) &&
                         is_finishing(session, member, usage);
  if (now < (finishing ? end + member.ruling.treatment.patience : settled)) {
    if (!usage.activity || usage.looked_at != now) return because(Ground::kNotShownYet);
    const bool was_active = usage.was_busy || usage.work_began;
    if (was_active && now < usage.idle_since + (finishing ? wind_down : kTimeToFinish)) {
      return finishing ? because(Ground::kFinishing) : because(Ground::kStillWorks);
    }
    if (finishing && usage.activity == Activity::kWaiting && now < end + wind_down) {
      return because(Ground::kFinishingButWaits);
    }
  }
  if (now < settled + member.summary.grace && is_fed_by_a_leak(session, index)) {
    return because(Ground::kFedByLeak);
  }
  return {};
}

}  // namespace

std::optional<Respite> settling(const Session& session, size_t member, const Usage& usage,
                                BootTime now) {
  Grounds why = reason_to_wait(session, member, usage, now);
  if (why.empty()) return std::nullopt;
  return Respite{usage.looked_at + kSettleLookInterval, std::move(why)};
}

}  // namespace orphan

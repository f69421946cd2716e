#include "orphan/judge/abandoned.h"

#include <fmt/format.h>

#include <algorithm>

#include "links.h"

namespace orphan {
namespace {

// Empty if nothing is using it.
std::string sign_of_use(const Session& session, const Glimpse& glimpse) {
  const Member& member = session.members[glimpse.member];
  const Usage& usage = glimpse.usage;
  if (usage.activity == Activity::kWorking) return usage.last_work;
  if (usage.activity != Activity::kIdle) {
    // Only a long watch tells a process that spins from one that computes.
    return glimpse.watched_before && member.facts.value().out.dead() ? "" : "it is busy";
  }
  if (glimpse.watched_before) return {};
  for (const size_t i : watched_with(session, glimpse.member)) {
    const Facts& facts = session.members[i].facts.value();
    if (!facts.missing.empty())
      return fmt::format("pid {} may be in use: {}", session.members[i].process.pid, facts.missing);
  }
  if (!glimpse.last_used) return {};
  const Duration rest = std::max(usage.looked_at - *glimpse.last_used, Duration(0));
  if (rest >= member.summary.wind_down) return {};
  return fmt::format("it used a file or a connection {} ago", format_duration(rest));
}

}  // namespace

bool may_be_lifted(Reason mark) {
  return mark == Reason::kRootSucceeded || mark == Reason::kHandedOff ||
         mark == Reason::kOwnSession || mark == Reason::kBackgroundJob || mark == Reason::kNohup;
}

std::vector<Taken> take_if_abandoned(const Session& session, size_t member) {
  if (!session.members[member].facts) return {};
  std::vector<Taken> taken = {{member, judge(session, member)}};
  if (taken[0].verdict.reason != Reason::kAbandoned) return {};
  const std::string along =
      fmt::format("it descends from pid {}", session.members[member].process.pid);
  for (size_t next = 0; next < taken.size(); ++next) {
    for (const size_t child : session.members[taken[next].member].children) {
      if (!session.members[child].facts || spares(judge(session, child).reason)) continue;
      taken.push_back({child, {Reason::kAbandoned, along}});
    }
  }
  return taken;
}

std::map<size_t, std::string> find_in_use(const Session& session,
                                          std::span<const Glimpse> glimpses) {
  std::map<size_t, std::string> in_use;
  std::vector<size_t> keepers;
  for (const Glimpse& glimpse : glimpses) {
    std::string sign = sign_of_use(session, glimpse);
    if (sign.empty()) continue;
    in_use[session.members[glimpse.member].top] = std::move(sign);
    keepers.push_back(glimpse.member);
  }
  Links(session).follow(std::move(keepers), [&](size_t member, size_t from) {
    const size_t top = session.members[member].top;
    in_use.try_emplace(top,
                       fmt::format("it has a live pipe or connection to pid {}, which is in use",
                                   session.members[from].process.pid));
    return top;
  });
  return in_use;
}

}  // namespace orphan

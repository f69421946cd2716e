// The facts about a member that depend on other members.

#include <algorithm>

#include "links.h"
#include "orphan/judge/judge.h"

namespace orphan {
namespace {

bool is_untouchable(const Member& member) {
  return member.facts && (member.ruling.action != Action::kReap || member.process.inner_pid == 1 ||
                          !opt_out_grounds(member).empty());
}

// In `cd app && ./server > log &` the job is a subshell that still has the script's output. The
// server does not, and it is the server's output that tells a deployment from a test fixture.
bool passes_listener_up(const Member& child, const Member& parent) {
  if (!child.facts || !parent.facts) return false;
  return !child.process.has(ORPHAN_FROM_SHELL) ||
         child.facts->out.identity == parent.facts->out.identity;
}

void summarise_subtrees(Session& session) {
  std::deque<Member>& members = session.members;
  for (size_t i = 0; i < members.size(); ++i) {
    Member& member = members[i];
    member.summary = {};
    if (i == 0) continue;
    member.summary.counted_use =
        std::max(member.ruling.counted_use, members[member.parent].summary.counted_use);
    if (!member.facts) continue;
    if (member.facts->find_descriptor(ORPHAN_FILE_TCP_LISTENER)) member.summary.listener = i;
    if (member.process.told_ns != 0) member.summary.told = i;
    member.summary.wind_down = member.ruling.treatment.wind_down;
    member.summary.grace = member.ruling.treatment.grace;
  }

  for (size_t i = members.size(); i-- > 1;) {
    const Summary& child = members[i].summary;
    Member& parent = members[members[i].parent];
    Summary& above = parent.summary;
    above.wind_down = std::max(above.wind_down, child.wind_down);
    above.grace = std::max(above.grace, child.grace);
    if (above.relays_to == 0) above.relays_to = meant_to_stay(session, i) ? i : child.relays_to;
    if (above.shelters == 0) above.shelters = is_untouchable(members[i]) ? i : child.shelters;
    if (above.listener == 0 && passes_listener_up(members[i], parent)) {
      above.listener = child.listener;
    }
    if (child.told != 0 && (above.told == 0 || members[child.told].process.told_ns >
                                                   members[above.told].process.told_ns)) {
      above.told = child.told;
    }
  }
}

// Below a live parent most marks are not final: a browser that was started detached is in its own
// session only until its driver has gone, and is a coprocess then.
bool is_surely_spared(const Session& session, size_t index) {
  const Member& member = session.members[index];
  if (!member.facts || member.process.being_reaped()) return false;
  if (verdict_stands(member)) return spares(member.process.reason());
  const Verdict verdict = judge(session, index);
  const bool final = session.parent_of(index).ended() || always_respected(verdict.reason) ||
                     meant_to_stay(session, index) ||
                     (session.parent_of(index).signalled() && !member.facts->sid_leader);
  return spares(verdict.reason) && !verdict.provisional && final;
}

}  // namespace

void summarise(Session& session) {
  summarise_subtrees(session);
  std::deque<Member>& members = session.members;
  std::vector<size_t> draining;
  for (size_t i = 1; i < members.size(); ++i) {
    const auto& facts = members[i].facts;
    if (!facts || !facts->in.dead() || facts->out.dead()) continue;
    members[i].summary.drains = i;
    draining.push_back(i);
  }

  Links links(session);
  session.linked = !links.empty();
  if (!session.linked) return;
  Links(session, Links::Along::kStdin).follow(std::move(draining), [&](size_t reader, size_t from) {
    if (members[reader].summary.drains == 0) members[reader].summary.drains = from;
    return reader;
  });

  std::vector<size_t> spared;
  for (size_t i = 1; i < members.size(); ++i) {
    const auto& facts = members[i].facts;
    members[i].summary.cleans_up = facts && facts->ignores_term && links.only_receives(*facts);
    if (is_surely_spared(session, i)) spared.push_back(i);
  }
  std::move(links).follow(std::move(spared), [&](size_t member, size_t from) {
    members[member].summary.attached_to = from;
    return member;
  });
}

}  // namespace orphan

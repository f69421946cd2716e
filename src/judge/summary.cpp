// The facts about a member that depend on other members.

#include <algorithm>
#include <unordered_map>

#include "orphan/judge/judge.h"
#include "orphan/judge/session.h"

namespace orphan {
namespace {

using Readers = std::unordered_map<uint64_t, std::vector<size_t>>;

bool meant_to_stay(const Session& session, size_t index) {
  const Member& member = session.members[index];
  return member.facts &&
         (member.facts->is_self || member.process.has(ORPHAN_ORPHAND) ||
          !opt_out_evidence(member).empty() || !nohup_evidence(session, index).empty());
}

bool is_untouchable(const Member& member) {
  return member.facts && (member.ruling.action != Action::kReap || member.process.inner_pid == 1 ||
                          !opt_out_evidence(member).empty());
}

// In `cd app && ./server > log &` the job is a subshell that still has the script's output. The
// server does not, and it is the server's output that tells a deployment from a test fixture.
bool passes_listener_up(const Member& child, const Member& parent) {
  if (!child.facts || !parent.facts) return false;
  return !child.process.has(ORPHAN_FROM_SHELL) ||
         child.facts->out.identity == parent.facts->out.identity;
}

void summarise_subtrees(Session& session) {
  std::vector<Member>& members = session.members;
  for (size_t i = 0; i < members.size(); ++i) {
    Member& member = members[i];
    member.summary = {};
    if (i == 0 || !member.facts) continue;
    if (member.facts->listens_on) member.summary.listener = i;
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

// The members whose stdin another member writes to, by pipe.
Readers find_readers(const Session& session) {
  Readers all;
  for (size_t i = 1; i < session.members.size(); ++i) {
    const auto& facts = session.members[i].facts;
    if (facts && facts->in.channel != 0 && !facts->in.dead) all[facts->in.channel].push_back(i);
  }
  Readers fed;
  for (size_t i = 1; i < session.members.size() && !all.empty(); ++i) {
    const auto& facts = session.members[i].facts;
    if (!facts) continue;
    for (const uint64_t channel : facts->writes_to) fed.insert(all.extract(channel));
  }
  return fed;
}

// Spreads from each seed down its subtree and along the pipes that are written there, calling
// reached(reader, writer) for each member that a pipe leads to.
template <typename Reached>
void follow_pipes(const Session& session, Readers readers, std::vector<size_t> pending,
                  const Reached& reached) {
  std::vector<bool> seen(session.members.size());
  while (!pending.empty()) {
    const size_t index = pending.back();
    pending.pop_back();
    if (seen[index]) continue;
    seen[index] = true;
    const Member& member = session.members[index];
    pending.insert(pending.end(), member.children.begin(), member.children.end());
    if (!member.facts) continue;
    for (const uint64_t channel : member.facts->writes_to) {
      auto entry = readers.extract(channel);
      if (!entry) continue;
      for (const size_t reader : entry.mapped()) {
        reached(reader, index);
        pending.push_back(reader);
      }
    }
  }
}

bool is_spared(const Session& session, size_t index) {
  const Member& member = session.members[index];
  if (!member.facts || member.process.being_reaped()) return false;
  const bool stands = member.process.reason() != Reason::kNone &&
                      member.ruling.treatment.policy != Policy::kEverything;
  return spares(stands ? member.process.reason() : judge(session, index).reason);
}

}  // namespace

void summarise(Session& session) {
  summarise_subtrees(session);
  std::vector<Member>& members = session.members;

  std::vector<size_t> draining;
  for (size_t i = 1; i < members.size(); ++i) {
    const auto& facts = members[i].facts;
    if (!facts || !facts->in.dead || facts->out.dead) continue;
    members[i].summary.drains = i;
    draining.push_back(i);
  }

  const Readers readers = find_readers(session);
  if (readers.empty()) return;
  follow_pipes(session, readers, std::move(draining), [&](size_t reader, size_t writer) {
    if (members[reader].summary.drains == 0) members[reader].summary.drains = writer;
  });
  std::vector<size_t> spared;
  for (size_t i = 1; i < members.size(); ++i) {
    if (is_spared(session, i)) spared.push_back(i);
  }
  follow_pipes(session, readers, std::move(spared),
               [&](size_t reader, size_t writer) { members[reader].summary.fed_by = writer; });
}

}  // namespace orphan

// What the two tables of marks share.
#pragma once

#include "orphan/judge/judge.h"

namespace orphan {

// The running member that is being judged.
struct Judged {
  Judged(const Session& all, size_t index)
      : session(all),
        member(all.members[index]),
        process(member.process),
        parent(all.parent_of(index)),
        facts(member.facts.value()) {}

  uint32_t pid_of(size_t other) const { return session.members[other].process.pid; }

  const Session& session;
  const Member& member;
  const Process& process;
  const Process& parent;
  const Facts& facts;
};

struct Mark {
  Reason reason;
  Grounds (*grounds)(const Judged&);  // Empty if the mark does not hold.
};

// The first that holds of the marks that every policy respects.
std::optional<Verdict> respected_mark(const Judged& it);
// The form of `attached` that holds under every policy, or those marks would not.
std::optional<Verdict> relays_to_respected(const Judged& it);

}  // namespace orphan

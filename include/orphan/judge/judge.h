// Tells a leak from a process that was meant to stay. docs/decision.md describes each mark.
#pragma once

#include <string>

#include "orphan/judge/session.h"

namespace orphan {

struct Verdict {
  Reason reason = Reason::kNone;
  std::string evidence{};
  bool provisional = false;  // A fact is missing that may yet be learnt.
};

// Pure. Judges one running member of a summarised session against its own parent: the first mark
// that holds under its policy, or else why it is reaped.
Verdict judge(const Session& session, size_t member);

// The marks that also spare the processes above. Empty if the mark does not hold.
std::string nohup_evidence(const Session& session, size_t member);
std::string opt_out_evidence(const Member& member);

}  // namespace orphan

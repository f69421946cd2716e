// Tells a leak from a process that was meant to stay. docs/decision.md describes each mark.
// Everything here is pure, and takes one running member of a summarised session.
#pragma once

#include <optional>
#include <string>

#include "orphan/judge/session.h"
#include "orphan/model/grounds.h"

namespace orphan {

struct Verdict {
  Reason reason = Reason::kNone;
  Grounds grounds{};         // If there are none, the reason says it all.
  bool provisional = false;  // A fact is missing that may yet be learnt.
};

// Judges it against its own parent: the first mark that holds under its policy, or else why it is
// reaped.
Verdict judge(const Session& session, size_t member);

// What every policy respects, if any of it holds. The gate asks this before each signal.
std::optional<Verdict> objection(const Session& session, size_t member);

// Why it may only be reported under its own rules: kReport, kDryRun or kNone.
Reason held_by_rules(const Session& session, size_t member);

// Whether the verdict that another root's end gave it holds for this one too.
bool verdict_stands(const Member& member);

// Whether it has one of the marks that also spare the processes above it.
bool meant_to_stay(const Session& session, size_t member);
// Empty if it has not opted out.
Grounds opt_out_grounds(const Member& member);
// Whether a rule's `ignore_marks` takes this sign of intent from it.
bool ignores(const Member& member, Reason mark);

}  // namespace orphan

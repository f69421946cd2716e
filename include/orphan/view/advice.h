// How to get another verdict.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "orphan/model/policy.h"
#include "orphan/protocol/replies.h"
#include "orphan/view/terminal.h"

namespace orphan::cli {

struct Advice {
  std::vector<std::string> notes;  // Sentences, not escaped yet.
  std::string purpose;             // Of the rule: "To spare it".
  std::string rule;                // TOML that is safe to print. Empty if no rule would help.
};

// The rule is for this user, root and program. `policy` is the top-level one.
Advice advise(const Answer& answer, Policy policy);

// The notes, and the rule with where to put it: in the operator's files, or in the user's own.
std::string render_advice(const Advice& advice, const Terminal& terminal, bool for_operator);

// The rules alone, each once, as the text of a file for conf.d.
std::string render_rules(std::span<const Advice> advice);

// For the next leak of the same program under the same root, whoever runs it.
Advice advise(const Leaker& leaker);

}  // namespace orphan::cli

#include "orphan/reaper/removal_gate.h"

#include <algorithm>

namespace orphan {

std::optional<ObjectVerdict> check_restraints(const Restraints& restraints,
                                              BootTime root_ended_at) {
  const Reason hold = restraints.hold_for(root_ended_at);
  if (hold == Reason::kNone) return std::nullopt;
  return ObjectVerdict{hold, hold == Reason::kDryRun ? because(Ground::kLeftInDryRun)
                                                     : because(Ground::kLeftInPause)};
}

std::optional<ObjectVerdict> check_removal(const Removal& removal, const Config& config,
                                           const Restraints& restraints) {
  const ObjectDetails& details = removal.details;
  if (auto verdict = protection(details)) return verdict;
  if (details.id != removal.id || details.created != removal.created) {
    return ObjectVerdict{Reason::kUnknown, because(Ground::kAnotherObject)};
  }
  if (!details.users.empty()) {
    return ObjectVerdict{Reason::kAttached,
                         because(Ground::kUsedByContainer, details.users.front())};
  }

  const auto lineage = removal.origin.lineage;
  const auto root = std::find_if(lineage.begin(), lineage.end(),
                                 [&](const Process& one) { return one.id == removal.root; });
  if (root == lineage.end() || !root->ended() || !lineage.front().ended()) {
    return ObjectVerdict{Reason::kUnknown, because(Ground::kClientsEndForgotten)};
  }
  const size_t index = root - lineage.begin();
  if (removal.ordered_by) {
    if (*removal.ordered_by != 0 && *removal.ordered_by != removal.origin.uid) {
      return ObjectVerdict{Reason::kNotPermitted, because(Ground::kOtherUsersObject)};
    }
    return wish_to_keep(config, removal.origin, index);
  }
  ObjectVerdict verdict = judge_object_at(config, removal.origin, index);
  if (!reaps(verdict.reason)) return verdict;
  if (auto left = meant_to_outlive(config, removal.origin, index, details)) return left;
  bool was_dry = false;
  for (const size_t at : {size_t{0}, index}) {
    with_subject(removal.origin, at, [&](const Subject& subject) {
      was_dry = was_dry || restraints.holds_back(subject, root->ended_at());
    });
  }
  if (was_dry) return ObjectVerdict{Reason::kDryRun, because(Ground::kLeftUnderDryRule)};
  return check_restraints(restraints, root->ended_at());
}

}  // namespace orphan

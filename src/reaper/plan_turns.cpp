#include "orphan/reaper/plan_turns.h"

#include <algorithm>
#include <utility>

namespace orphan {

PlanTurns::PlanTurns(Plan plan, BootTime at) : steps_(std::move(plan.steps)), at_(at) {
  const auto reaps = [](const Step& step) { return step.kind == Step::Kind::kReap; };
  // Only from the first that is out of place, because this takes a buffer as large as its range.
  std::stable_partition(std::ranges::find_if_not(steps_, reaps), steps_.end(), reaps);
}

std::span<Step> PlanTurns::next(BootTime now) {
  const std::span<Step> turn =
      std::span(steps_).subspan(taken_, std::min(kOrphansPerTurn, steps_.size() - taken_));
  for (Step& step : turn) {
    const bool begins = step.countdown.start == at_ && step.countdown.grace > Duration::zero();
    if (taken_ > 0 && begins) step.countdown.start = now;
  }
  taken_ += turn.size();
  return turn;
}

}  // namespace orphan

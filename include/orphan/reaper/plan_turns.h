// Hands out the steps of a plan a few at a time, so that a huge session does not keep the event
// loop from the others.
#pragma once

#include <span>

#include "orphan/judge/plan.h"

namespace orphan {

// How many of its orphans a session may deal with in one turn. A victim takes about 0.1 ms.
constexpr size_t kOrphansPerTurn = 128;

class PlanTurns {
 public:
  // `at` is the time for which the plan was made.
  PlanTurns(Plan plan, BootTime at);

  // The steps that reap come first. A countdown that the plan began starts with its victim's turn,
  // so that waiting for the turn uses up none of `grace`.
  std::span<Step> next(BootTime now);
  bool finished() const { return taken_ == steps_.size(); }

 private:
  std::vector<Step> steps_;
  BootTime at_;
  size_t taken_ = 0;
};

}  // namespace orphan

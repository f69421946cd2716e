// Asks the planner what it would do if all its waits were over. `clean`, `reap` and `list` show its
// answer, so they cannot disagree with the reaper. Pure.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "orphan/judge/plan.h"

namespace orphan {

// Under it every launcher's end is judged by `thorough`, unless a rule asks for less.
Config as_thorough(Config config);

// The steps for the live members, parents first. Those for which `in_use` is true count as working,
// and the others as long idle. There is no step for a member below one that stays, nor for one that
// a successful launcher left and that is not abandoned.
std::vector<Step> preview(Session& session, const std::function<bool(size_t)>& in_use = {});

// Whether the step reaps its member, or would do so but for a dry run or a `report` rule.
bool takes(const Step& step);

// Judges these children of the root afresh. Returns the steps that take them and their descendants.
std::vector<Step> would_take(Session& session, std::span<const ProcessId> children);

}  // namespace orphan

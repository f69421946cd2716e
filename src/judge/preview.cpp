#include "orphan/judge/preview.h"

#include <algorithm>
#include <unordered_set>

namespace orphan {
namespace {

// Later than any wait that a configuration can ask for.
constexpr BootTime kAfterAllWaits = BootTime(std::chrono::years(100));

Usage assumed_usage(Activity activity, BootTime since) {
  Usage usage;
  usage.began = usage.idle_since = usage.quiet_since = since;
  usage.looked_at = kAfterAllWaits;
  usage.activity = activity;
  return usage;
}

}  // namespace

Config as_thorough(Config config) {
  config.defaults.policy = Policy::kThorough;
  for (Rule& rule : config.rules) {
    // A rule without `on` sets the policy only after a failure, and `thorough` must still apply
    // after a success.
    if (rule.policy == Policy::kEverything && !rule.on) rule.policy.reset();
  }
  return config;
}

std::vector<Step> preview(Session& session, const std::function<bool(size_t)>& in_use) {
  const Usage idle = assumed_usage(Activity::kIdle, BootTime());
  const Usage working = assumed_usage(Activity::kWorking, kAfterAllWaits);
  Progress progress;
  progress.since = kAfterAllWaits;
  progress.recall = [&](ProcessId id) {
    Memory memory;
    memory.usage = in_use && in_use(session.index.at(id)) ? &working : &idle;
    return memory;
  };
  // With no grace period, the turn of a victim's children comes in the same plan.
  for (Member& member : session.members) member.summary.grace = Duration(0);
  std::vector<Step> steps = plan(session, progress, kAfterAllWaits).steps;
  std::erase_if(steps, [&](const Step& step) { return !session.members[step.member].facts; });
  // Its rest was assumed, so nothing can be said of how long that has lasted.
  for (Step& step : steps) {
    Grounds& grounds = step.verdict.grounds;
    grounds.erase(std::ranges::find(grounds, Ground::kIdle, &Clause::ground), grounds.end());
  }
  return steps;
}

bool takes(const Step& step) {
  return step.kind == Step::Kind::kReap || only_reports(step.verdict.reason);
}

std::vector<Step> would_take(Session& session, std::span<const ProcessId> children) {
  for (Member& member : session.members) {
    if (!member.process.signalled()) member.process.verdict = 0;
  }
  summarise(session);
  const std::unordered_set<ProcessId> wanted(children.begin(), children.end());
  std::vector<Step> steps = preview(session);
  std::erase_if(steps, [&](const Step& step) {
    const Member& top = session.members[session.members[step.member].top];
    return !takes(step) || !wanted.contains(top.process.id);
  });
  return steps;
}

}  // namespace orphan

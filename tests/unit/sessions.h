// Builds sessions by hand for the tests of judging and planning.
#pragma once

#include <csignal>

#include "orphan/judge/plan.h"

namespace orphan::test {

constexpr BootTime kRootEnd = BootTime(std::chrono::hours(1));
constexpr int kExit1 = 1 << 8;

inline uint64_t ns(BootTime time) {
  return time.time_since_epoch().count();
}

class Tree {
 public:
  // `status` is the root's, as wait() gives it.
  explicit Tree(int status = kExit1) {
    add(0);
    end(0, status);
  }

  // A running process with no mark.
  size_t add(size_t parent) {
    Process process{};
    process.id = session.members.size() + 1;
    process.pid = process.inner_pid = 100 + session.members.size();
    process.flags = ORPHAN_EXECED;
    const size_t index = session.add(process, parent);
    at(index).facts.emplace();
    at(index).ruling.triggered = true;
    return index;
  }

  void end(size_t index, int status) {
    at(index).facts.reset();
    process(index).status = status;
    process(index).end_ns = ns(kRootEnd);
  }

  Member& at(size_t index) { return session.members.at(index); }
  Process& process(size_t index) { return at(index).process; }
  Facts& facts(size_t index) { return at(index).facts.value(); }

  void set_policy(Policy policy) {
    for (Member& member : session.members) member.ruling.treatment.policy = policy;
  }

  std::string_view reason(size_t index) {
    summarise(session);
    return reason_name(judge(session, index).reason);
  }

  // Plans for `after` the root's end, and records the steps as the daemon would.
  Plan step(Duration after) {
    summarise(session);
    Plan result = plan(session, progress, kRootEnd + after);
    for (const Step& step : result.steps) {
      Process& one = process(step.member);
      if (step.kind == Step::Kind::kSettle) progress.judged.insert(one.id);
      if (step.kind == Step::Kind::kKill) progress.killed.insert(one.id);
      if (step.kind == Step::Kind::kSettle || step.kind == Step::Kind::kSignal) {
        one.verdict = static_cast<uint8_t>(step.verdict.reason);
      }
      if (step.kind == Step::Kind::kSignal) one.signalled_ns = ns(kRootEnd + after);
      if (step.kind == Step::Kind::kSignal || step.kind == Step::Kind::kResume) {
        progress.countdowns[one.id] = step.countdown;
      }
    }
    return result;
  }

  Session session;
  Progress progress;
};

inline std::vector<size_t> members_with(const Plan& plan, Step::Kind kind) {
  std::vector<size_t> members;
  for (const Step& step : plan.steps) {
    if (step.kind == kind) members.push_back(step.member);
  }
  return members;
}

}  // namespace orphan::test

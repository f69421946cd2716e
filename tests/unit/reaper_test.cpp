// When each member of a session is signalled, with the default times: linger 1s, wind_down 10s and
// grace 10s.

#include <gtest/gtest.h>

#include "simulation.h"

namespace orphan {
namespace {

using namespace std::chrono_literals;
using test::Simulation;
constexpr ProcessId kRoot = Simulation::kRoot;

class Reaping : public testing::Test {
 protected:
  // The root fails now, unless it has ended already.
  void run_until(Duration time) {
    if (!machine[kRoot].process.ended()) machine.end(kRoot);
    machine.run_until(time);
  }

  Simulation machine;
  ProcessId child = machine.add();
  ProcessId grandchild = machine.add(child);
};

TEST_F(Reaping, LingersThenGoesDownAtHalfOfGraceThenKills) {
  run_until(1min);
  EXPECT_EQ(machine.signals_to(child), "SIGTERM at 1s, SIGKILL at 11s");
  EXPECT_EQ(machine.signals_to(grandchild), "SIGTERM at 6s, SIGKILL at 11s");
  ASSERT_EQ(machine.outcomes.size(), 2U);
  EXPECT_EQ(machine.outcomes[0].state, State::kReaped);
  EXPECT_EQ(machine.outcomes[0].signal, SIGKILL);
  EXPECT_TRUE(machine.idle());
}

TEST_F(Reaping, AVictimThatOutlivesItsSignalIsNotPolledFor) {
  run_until(7s);
  const size_t wakeups = machine.wakeups;
  run_until(9s);
  EXPECT_EQ(machine.wakeups, wakeups);

  machine.end(grandchild, 0);
  run_until(9100ms);
  ASSERT_EQ(machine.outcomes.size(), 1U);
  EXPECT_EQ(machine.outcomes[0].who.id, grandchild);
  EXPECT_EQ(machine.outcomes[0].signal, SIGTERM);
}

TEST_F(Reaping, AVictimWhoseEndRangNoDoorbellIsFoundAtItsDeadline) {
  run_until(7s);
  machine[grandchild].process.stopped = 0;
  machine.end(grandchild, 0);
  run_until(1min);
  EXPECT_EQ(machine.signals_to(grandchild), "SIGTERM at 6s");
  EXPECT_EQ(machine.outcomes.size(), 2U);
  EXPECT_TRUE(machine.idle());
}

TEST_F(Reaping, AnEndThatWeCausedIsNoHandOffAndNoNewWait) {
  run_until(2s);
  machine.end(child, 0);
  run_until(1min);
  EXPECT_EQ(machine.signals_to(grandchild), "SIGTERM at 2s, SIGKILL at 11s");
}

TEST_F(Reaping, ASubtreeTakesTheLongestGrace) {
  machine[grandchild].facts.command = {"terraform"};
  run_until(1h);
  EXPECT_EQ(machine.signals_to(child), "SIGTERM at 1s, SIGKILL at 5m1s");
}

TEST_F(Reaping, WaitsForADescendantThatWasRecentlyToldToStop) {
  const ProcessId told_long_ago = machine.add();
  machine[grandchild].process.told_ns = test::ns(test::kRootEnd - 2s);
  machine[told_long_ago].process.told_ns = test::ns(test::kRootEnd - 11s);
  run_until(10500ms);
  EXPECT_EQ(machine.signals_to(child), "SIGTERM at 10s");
  EXPECT_EQ(machine.signals_to(told_long_ago), "SIGTERM at 1s");
}

TEST_F(Reaping, WaitsForASinkAndForWhatItFeeds) {
  const ProcessId next = machine.add();
  const ProcessId other = machine.add();
  machine[child].facts.in = test::dead_pipe();
  machine[child].facts.out = test::writing(2);
  machine[next].facts.in = test::reading(2);
  run_until(10500ms);
  EXPECT_EQ(machine.signals_to(other), "SIGTERM at 1s");
  EXPECT_EQ(machine.signals_to(child), "SIGTERM at 10s");
  EXPECT_EQ(machine.signals_to(next), "SIGTERM at 10s");
}

TEST_F(Reaping, WaitsForTheRootToCloseItsPipes) {
  machine[kRoot].released = false;
  machine[child].facts.in = test::reading(1);
  run_until(3s);
  EXPECT_EQ(machine.signals_to(child), "");
  machine[kRoot].released = true;
  run_until(4s);
  EXPECT_EQ(machine.reason(child), "leak");
}

TEST_F(Reaping, AnotherRootsVerdictStandsUnlessUnderEverything) {
  for (const std::string policy : {"standard", "everything"}) {
    Simulation nested;
    const ProcessId script = nested.add();
    const ProcessId job = nested.add(script);
    nested[job].process.flags |= ORPHAN_FROM_SHELL;
    nested.end(script);
    nested.run_until(2s);
    ASSERT_EQ(nested.reason(job), "background-job");
    nested.reload("policy = '" + policy + "'");
    nested.end(kRoot);
    nested.run_until(4s);
    EXPECT_EQ(nested.signals_to(job), policy == "standard" ? "" : "SIGTERM at 3s");
  }
}

TEST_F(Reaping, ADryRunReportsTheWholeSubtreeAndItsBacklogIsNeverReaped) {
  machine.reload("dry_run = true");
  run_until(500ms);
  machine.reload("");
  run_until(1min);
  EXPECT_EQ(machine.reason(child), "dry-run");
  EXPECT_EQ(machine.reason(grandchild), "dry-run");
  EXPECT_TRUE(machine.signals.empty());
}

TEST_F(Reaping, ANewDaemonKeepsTheOldDeadlineAndSendsNoSecondSignal) {
  run_until(3s);
  machine.restart_daemon();
  run_until(1min);
  EXPECT_EQ(machine.signals_to(child), "SIGTERM at 1s, SIGKILL at 11s");
}

TEST_F(Reaping, AProvisionalVerdictBecomesFinal) {
  machine[child].facts.missing = "its command line could not be read in time";
  machine[child].facts.may_clear = true;
  run_until(9min);
  EXPECT_EQ(machine.reason(child), "");
  run_until(11min);
  EXPECT_EQ(machine.reason(child), "unknown");
  EXPECT_TRUE(machine.idle());
}

TEST_F(Reaping, ASuspendUsesUpNeitherGraceNorWindDown) {
  const ProcessId told = machine.add();
  machine[told].process.told_ns = test::ns(test::kRootEnd);
  run_until(2s);
  machine.suspend(1min);
  run_until(2min);
  EXPECT_EQ(machine.signals_to(child), "SIGTERM at 1s, SIGKILL at 1m11s");
  EXPECT_EQ(machine.signals_to(told), "SIGTERM at 1m10s, SIGKILL at 1m20s");
}

TEST_F(Reaping, AHelperThatCleansUpIsKilledOnlyAfterThoseThatHoldItsPipe) {
  const ProcessId helper = machine.add();
  const ProcessId plain_reader = machine.add();
  machine[child].facts.others = {test::writing(1), test::writing(2)};
  machine[helper].facts.others = {test::reading(1)};
  machine[helper].facts.ignores_term = true;
  machine[plain_reader].facts.others = {test::reading(2)};
  run_until(1min);
  EXPECT_EQ(machine.signals_to(helper), "SIGTERM at 1s, SIGKILL at 13s");
  EXPECT_EQ(machine.signals_to(plain_reader), "SIGTERM at 1s, SIGKILL at 11s");
}

TEST_F(Reaping, OneThatSurvivesSigkillIsStuckUnlessItOnlyWaitsForACpu) {
  machine[child].fatal = machine[grandchild].fatal = 0;
  run_until(10s);
  machine[grandchild].facts.runnable = true;
  run_until(20s);
  EXPECT_EQ(machine.note(child).state, State::kStuck);
  EXPECT_EQ(machine.note(grandchild).state, State::kReaping);
  machine.end(child, SIGKILL);
  run_until(21s);
  EXPECT_EQ(machine.outcomes.back().state, State::kReaped);
}

TEST_F(Reaping, TheRateLimitTurnsALaterSessionIntoAReport) {
  machine.reload("max_reaps_per_minute = 1");
  const ProcessId second_root = machine.add(0);
  const ProcessId second_leak = machine.add(second_root);
  run_until(2s);
  machine.end(second_root);
  run_until(4s);
  EXPECT_EQ(machine.reason(child), "leak");
  EXPECT_EQ(machine.reason(second_leak), "rate-limit");
}

TEST_F(Reaping, OneUsersManySessionsDoNotComeBeforeAnothers) {
  machine.reload("linger = '0'");
  for (int i = 0; i < 50; ++i) {
    const ProcessId root = machine.add(0);
    machine.add(root);
    machine[root].process.account = 7;
    machine.end(root);
  }
  run_until(100ms);
  ASSERT_EQ(machine.signals.size(), 51U);
  EXPECT_EQ(machine.signals[1].id, child);
}

TEST(RateLimit, CountsEachUsersSessionsOverASlidingMinute) {
  RateLimit limit;
  const BootTime start(1h);
  testing::internal::CaptureStderr();
  EXPECT_TRUE(limit.admit(1000, 1, 2, start));
  EXPECT_TRUE(limit.admit(1000, 1, 2, start));
  EXPECT_TRUE(limit.admit(1000, 2, 2, start + 30s));
  EXPECT_FALSE(limit.admit(1000, 3, 2, start + 40s));
  EXPECT_FALSE(limit.admit(1000, 4, 2, start + 50s));
  EXPECT_TRUE(limit.admit(1000, 2, 2, start + 50s));
  EXPECT_TRUE(limit.admit(1001, 5, 2, start + 50s));
  EXPECT_TRUE(limit.admit(1000, 6, 2, start + 60s));
  EXPECT_TRUE(limit.admit(1000, 7, 0, start + 60s));
  const std::string log = testing::internal::GetCapturedStderr();
  EXPECT_EQ(std::count(log.begin(), log.end(), '\n'), 1) << log;
}

}  // namespace
}  // namespace orphan

// When each member of a session is signalled, with the default times: linger 1s, wind_down 10s and
// grace 10s.

#include <gtest/gtest.h>

#include <algorithm>

#include "simulation.h"

namespace orphan {
namespace {

using namespace std::chrono_literals;
using test::kRoot;
using test::Simulation;

class Reaping : public testing::Test {
 protected:
  // The root fails now, unless it has ended already.
  void run_until(Duration time) {
    if (!machine[kRoot].process.ended()) machine.end(kRoot, status);
    machine.run_until(time);
  }

  Simulation machine;
  ProcessId child = machine.add();
  ProcessId grandchild = machine.add(child);
  int status = test::kExit1;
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

TEST_F(Reaping, AVictimThatOutlivesItsSignalIsCheckedTwiceASecond) {
  run_until(7500ms);
  const size_t wakeups = machine.wakeups;
  run_until(9500ms);
  EXPECT_LE(machine.wakeups - wakeups, 4U);

  machine.end(grandchild, 0);
  run_until(10010ms);
  ASSERT_EQ(machine.outcomes.size(), 1U);
  EXPECT_EQ(machine.outcomes[0].who.id, grandchild);
  EXPECT_EQ(machine.outcomes[0].signal, SIGTERM);
  run_until(1min);
  EXPECT_EQ(machine.signals_to(grandchild), "SIGTERM at 6s");
  EXPECT_TRUE(machine.idle());
}

TEST_F(Reaping, TheChildrenOfOneThatDiesOfItsSignalGoInTheSameRound) {
  const ProcessId detached = machine.add(child);
  machine[detached].facts.sid_leader = true;
  machine[child].facts.dies_of_term = true;
  run_until(2s);
  EXPECT_EQ(machine.signals_to(grandchild), "SIGTERM at 1s");
  // A mark counts only once its parent has gone.
  EXPECT_EQ(machine.reason(detached), "");
  machine.end(child, SIGTERM);
  run_until(3s);
  EXPECT_EQ(machine.reason(detached), "own-session");
}

TEST_F(Reaping, TheyAreLeftAloneIfItsOwnSignalIsNotSent) {
  machine[child].facts.dies_of_term = true;
  run_until(900ms);
  int calls = 0;
  // The first call is for the evidence, and the second comes just before the gate.
  machine.meanwhile = [&] {
    if (++calls == 2) machine.exec(child, {"nohup"}, ORPHAN_RAN_NOHUP);
  };
  run_until(1min);
  EXPECT_EQ(machine.reason(child), "nohup");
  EXPECT_TRUE(machine.signals.empty());
}

TEST_F(Reaping, ChildrenThatServeTheirParentHaveUntilTheEndOfGrace) {
  machine[child].facts.others = {test::connection(40000, 80)};
  machine[grandchild].facts.others = {test::connection(80, 40000), test::listener(80)};
  status = SIGTERM;
  run_until(1min);
  EXPECT_EQ(machine.signals_to(child), "SIGTERM at 1s, SIGKILL at 11s");
  EXPECT_EQ(machine.signals_to(grandchild), "SIGKILL at 11s");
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
  machine[child].facts.in = machine[child].facts.out = test::dead_pipe();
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

// One user's session needs two turns, and another's root is `kRoot`.
class HugeSession : public Reaping {
 protected:
  static constexpr size_t kSize = kOrphansPerTurn + 32;

  void SetUp() override {
    machine.reload("linger = '0'");
    machine[root].process.account = 7;
    for (size_t i = 0; i < kSize; ++i) members.push_back(machine.add(root));
    // Each SIGTERM takes a millisecond, so that a turn uses up the reaper's slice.
    machine.on_signal = [this](const Simulation::Signal& signal) {
      if (signal.number == SIGTERM) machine.spend(1ms);
    };
  }

  void take_first_turn() {
    machine.end(root);
    machine.run_until(50ms);
    ASSERT_EQ(machine.signals.size(), kOrphansPerTurn);
  }

  std::vector<Duration> times_of(ProcessId id, int number) const {
    std::vector<Duration> times;
    for (const Simulation::Signal& signal : machine.signals) {
      if (signal.id == id && signal.number == number) times.push_back(signal.at);
    }
    return times;
  }

  ProcessId root = machine.add(0);
  std::vector<ProcessId> members;
};

TEST_F(HugeSession, LetsAnotherUsersLeakInBetweenItsSignals) {
  take_first_turn();
  run_until(1s);
  ASSERT_EQ(machine.signals.size(), kSize + 1);
  EXPECT_EQ(machine.signals[kOrphansPerTurn].id, child);
}

TEST_F(HugeSession, LetsAnotherUsersLeakInWhileItsEndsAreRecorded) {
  for (const ProcessId id : members) machine[id].fatal = SIGTERM;
  machine.on_outcome = [this] { machine.spend(1ms); };
  machine.end(root);
  for (Duration time = 0ms; machine.outcomes.empty(); time += 1ms) machine.run_until(time);
  EXPECT_EQ(machine.outcomes.size(), kOrphansPerTurn);

  size_t recorded_before = 0;
  machine.on_signal = [&](const Simulation::Signal&) { recorded_before = machine.outcomes.size(); };
  run_until(2s);
  EXPECT_EQ(recorded_before, kOrphansPerTurn);
  EXPECT_EQ(machine.outcomes.size(), kSize);
}

TEST_F(HugeSession, GivesEveryVictimOneSigtermAndItsGraceFromItsOwnTurn) {
  machine.end(root);
  machine.run_until(1min);
  for (const ProcessId id : members) {
    const std::vector<Duration> asked = times_of(id, SIGTERM), killed = times_of(id, SIGKILL);
    ASSERT_EQ(asked.size(), 1U);
    ASSERT_EQ(killed.size(), 1U);
    EXPECT_GE(killed[0] - asked[0], 10s - 1100us * kOrphansPerTurn);
  }
  EXPECT_EQ(machine.outcomes.size(), kSize);
  EXPECT_TRUE(machine.idle());
}

TEST_F(HugeSession, WithNoGraceKillsEveryVictimAtOnce) {
  machine.reload("linger = '0'\ngrace = '0'");
  machine.end(root);
  machine.run_until(1min);
  EXPECT_EQ(machine.signals.size(), kSize);
  EXPECT_EQ(times_of(members.back(), SIGKILL).size(), 1U);
}

TEST_F(HugeSession, SparesOneThatIsKeptBetweenItsTurns) {
  take_first_turn();
  machine[members.back()].process.keep = 1;
  machine.reaper().review();
  machine.run_until(1min);
  EXPECT_EQ(machine.signals_to(members.back()), "");
  EXPECT_EQ(machine.reason(members.back()), "opt-out");
  EXPECT_EQ(machine.signals.size(), 2 * (kSize - 1));
}

TEST_F(HugeSession, SignalsNoMoreOnceADryRunBeginsBetweenItsTurns) {
  take_first_turn();
  machine.reload("dry_run = true");
  machine.run_until(1min);
  EXPECT_EQ(machine.signals.size(), kOrphansPerTurn);
  EXPECT_EQ(machine.reason(members.back()), "dry-run");
}

TEST_F(HugeSession, LeavesOneThatIsReapedByHandBetweenItsTurnsToThatOrder) {
  take_first_turn();
  machine.reaper().open({Reason::kByHand, members.back(), 0});
  machine.run_until(1min);
  EXPECT_EQ(machine.signals.size(), 2 * kSize);
  EXPECT_EQ(machine.outcomes.size(), kSize);
  EXPECT_EQ(machine.reason(members.back()), "by-hand");
  EXPECT_EQ(machine.withdrawals, 0U);
}

TEST_F(HugeSession, IsFinishedByADaemonThatStartsBetweenItsTurns) {
  take_first_turn();
  machine.restart_daemon();
  machine.run_until(1min);
  EXPECT_EQ(machine.signals.size(), 2 * kSize);
  EXPECT_EQ(machine.outcomes.size(), kSize);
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

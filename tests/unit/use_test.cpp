// The tables of use, row by row, with the default times: wind_down 10s and patience 1h.

#include "use_support.h"

namespace orphan {
namespace {

TEST_F(Use, WhatWorksIsNeverInterruptedAndWhySaysSo) {
  work();
  facts().out = test::dead_pipe();
  status = SIGKILL;
  EXPECT_EQ(reaped_after(), -1);
  EXPECT_EQ(machine.note(child).activity, Activity::kWorking);
  EXPECT_THAT(machine.note(child).evidence,
              HasSubstr("wrote 9.8K to out.mp4 in the last 10s; will be reaped 2h"));
}

TEST_F(Use, AfterItsWorkItWaitsForAsLongAsItWorked) {
  work();
  facts().out = test::dead_pipe();
  run_until(100s);
  machine[child].activity = nullptr;
  EXPECT_THAT(reaped_after(), testing::AllOf(testing::Ge(200), testing::Le(220)));
}

// Each is idle and holds a file, so it is watched for an hour.
void leave_watched_orphans(Simulation& machine, int count, Account account) {
  for (int i = 0; i < count; ++i) {
    const ProcessId root = machine.add(0);
    machine[machine.add(root)].facts.others = {test::file(ORPHAN_FILE_WRITABLE)};
    machine[root].process.account = account;
    machine.end(root);
  }
}

TEST_F(Use, ItsOwnUsersManyOrphansSpaceOutTheLooksAtIt) {
  work();
  leave_watched_orphans(machine, 500, 0);
  run_until(100s);
  EXPECT_THAT(machine.note(child).evidence, HasSubstr("in the last 20s"));
}

TEST_F(Use, AnotherUsersManyOrphansDoNot) {
  work();
  leave_watched_orphans(machine, 500, 7);
  run_until(100s);
  EXPECT_THAT(machine.note(child).evidence, HasSubstr("in the last 10s"));
}

TEST_F(Use, TheLooksAtManySessionsShareWakeUps) {
  for (int i = 0; i < 50; ++i) {
    leave_watched_orphans(machine, 1, 0);
    run_until(i * 20ms);
  }
  run_until(100s);
  const size_t before = machine.wakeups;
  run_until(200s);
  EXPECT_LE(machine.wakeups - before, 100U);  // There were 500 looks.
}

TEST_F(Use, AnOutputFileEarnsWindDownWithASignAndPatienceWithout) {
  const ProcessId attended = machine.add();
  const ProcessId logger = machine.add();
  const ProcessId worker = machine.add();
  for (const ProcessId id : {child, attended, logger, worker}) {
    machine[id].facts.others = {test::file(ORPHAN_FILE_WRITABLE)};
  }
  machine[attended].facts.out = {ORPHAN_FILE_TERMINAL};
  machine[logger].facts.others[0].flags |= ORPHAN_FILE_APPENDS;
  machine[worker].process.flags = 0;  // It never called exec.
  EXPECT_EQ(reaped_after(), 3600);
  EXPECT_EQ(reaped_after(attended), 10);
  EXPECT_EQ(reaped_after(logger), 1);
  EXPECT_EQ(reaped_after(worker), 1);
}

TEST_F(Use, AnInheritedLogThatOthersWriteIsNeitherHeldNorWork) {
  const ProcessId writer = machine.add();
  machine[kRoot].process.stdout_at_exec = 50;
  facts().out = machine[writer].facts.out = test::file(ORPHAN_FILE_WRITABLE, 50);
  machine[child].activity = [](Facts& f, Duration elapsed) { f.out.offset += elapsed / 1ms; };
  machine[writer].activity = [](Facts& f, Duration elapsed) {
    f.out.offset += elapsed / 1ms;
    f.counters.written += elapsed / 1ms;
  };
  EXPECT_EQ(reaped_after(), 1);
  EXPECT_EQ(reaped_after(writer), -1);
}

TEST_F(Use, ComplainingOfADeadStdoutIsNoWork) {
  facts().out = test::dead_pipe();
  facts().err = test::file(ORPHAN_FILE_WRITABLE);
  machine[child].activity = [](Facts& f, Duration elapsed) {
    f.counters.stored = f.counters.written = f.err.offset += elapsed / 1ms;
  };
  EXPECT_EQ(reaped_after(), 1);
}

TEST_F(Use, FilesThatAreOpenedAndClosedBetweenLooksAreWork) {
  machine[child].activity = [](Facts& f, Duration elapsed) { f.counters.stored += elapsed / 1ms; };
  EXPECT_EQ(reaped_after(), -1);
}

TEST_F(Use, ABatchOfShortCommandsIsBusyAndAPollingLoopGetsPatience) {
  const ProcessId poller = machine.add();
  machine[child].activity = [](Facts& f, Duration elapsed) {
    f.counters.written = f.counters.written_by_ended += 20 * (elapsed / 1ms);
  };
  machine[poller].activity = [](Facts& f, Duration elapsed) {
    f.counters.written = f.counters.written_by_ended += elapsed / 1ms;
  };
  EXPECT_EQ(reaped_after(), -1);
  EXPECT_EQ(machine.note(child).activity, Activity::kBusy);
  EXPECT_EQ(reaped_after(poller), 3600);
}

TEST_F(Use, ABrowsersOwnWorkKeepsAScriptButNotADriver) {
  const ProcessId driver = machine.add();
  machine[driver].facts.command = {"chromedriver"};
  for (const ProcessId parent : {child, driver}) {
    const ProcessId browser = machine.add(parent);
    machine[browser].facts.others = {test::file(ORPHAN_FILE_WRITABLE)};
    machine[browser].activity = write;
  }
  EXPECT_EQ(reaped_after(), -1);
  EXPECT_EQ(reaped_after(driver), 1);
}

TEST_F(Use, ABusyOneStaysUnlessItLoopsOnADeadDescriptor) {
  const ProcessId reports = machine.add();
  const ProcessId loops = machine.add();
  facts().out = machine[reports].facts.out = machine[loops].facts.out = test::dead_pipe();
  machine[child].activity = spin;
  machine[reports].activity = [](Facts& f, Duration elapsed) {
    spin(f, elapsed);
    f.counters.write_calls += elapsed / 10ms;
  };
  machine[loops].activity = [](Facts& f, Duration elapsed) {
    spin(f, elapsed);
    f.counters.write_calls += elapsed / 50us;
  };
  EXPECT_EQ(reaped_after(), -1);
  EXPECT_EQ(reaped_after(reports), -1);
  EXPECT_EQ(reaped_after(loops), 10);
  EXPECT_EQ(machine.reason(loops), "spinning");
}

TEST_F(Use, UnderThoroughADeadStdoutIsEnoughToSpin) {
  machine.reload("policy = 'thorough'");
  facts().out = test::dead_pipe();
  machine[child].activity = spin;
  EXPECT_EQ(reaped_after(), 10);
}

TEST_F(Use, ABusyOneOfACancelledRootGetsPatienceUnlessItIsCutOff) {
  const ProcessId cut_off = machine.add();
  machine[child].activity = machine[cut_off].activity = spin;
  machine[cut_off].facts.others = {test::dead_pipe()};
  status = 130 << 8;
  EXPECT_EQ(reaped_after(), 3600);
  EXPECT_EQ(reaped_after(cut_off), 10);
}

TEST_F(Use, AKillByTheOomKillerIsNoCancellation) {
  machine[child].activity = spin;
  machine[kRoot].process.flags |= ORPHAN_OUT_OF_MEMORY;
  status = SIGKILL;
  EXPECT_EQ(reaped_after(), -1);
}

TEST_F(Use, OneThatIsStarvedOfACpuIsBusy) {
  facts().runnable = true;
  EXPECT_EQ(reaped_after(), -1);
  EXPECT_EQ(machine.note(child).activity, Activity::kBusy);
}

TEST_F(Use, OneThatWasBusyGetsWindDown) {
  machine[child].activity = spin;
  run_until(500ms);
  machine[child].activity = nullptr;
  EXPECT_EQ(reaped_after(), 11);
}

TEST_F(Use, AListenerWithAnOutsideClientIsServing) {
  const ProcessId quiet = machine.add();
  facts().others = {test::listener(80)};
  machine[quiet].facts.others = {test::listener(81)};
  run_until(1min);
  ++facts().others[0].offset;
  EXPECT_EQ(reaped_after(), -1);
  EXPECT_EQ(machine.reason(child), "serving");
  EXPECT_EQ(reaped_after(quiet), 3600);
}

TEST_F(Use, WorkersThatOnlyTalkToEachOtherAreNotInUse) {
  const ProcessId client = machine.add();
  facts().others = {test::connection(80, 40000), test::listener(80)};
  machine[client].facts.others = {test::connection(40000, 80)};
  machine[child].activity = machine[client].activity = write;
  status = SIGTERM;
  EXPECT_EQ(reaped_after(), 1);
  EXPECT_EQ(reaped_after(client), 1);
}

TEST_F(Use, WhatFeedsAWorkingOneIsJudgedAgainWhenThatEnds) {
  const ProcessId feeder = machine.add();
  const ProcessId other = machine.add();
  work();
  facts().in = test::reading(1);
  machine[feeder].facts.out = test::writing(1);
  run_until(1min);
  EXPECT_THAT(machine.note(feeder).evidence, HasSubstr("pid 102, which is in use"));
  machine.end(child, 0);
  EXPECT_THAT(reaped_after(feeder), testing::AllOf(testing::Ge(60), testing::Le(70)));
  EXPECT_EQ(reaped_after(other), 1);
}

TEST_F(Use, WithNoLingerOnlyASleeperThatHoldsNothingGoesAtOnce) {
  const ProcessId sleeper = machine.add();
  machine.reload("linger = '0'");
  facts().runnable = true;
  run_until(10ms);
  EXPECT_EQ(machine.reason(sleeper), "leak");
  EXPECT_EQ(machine.reason(child), "");
  facts().runnable = false;
  run_until(50ms);
  EXPECT_EQ(machine.reason(child), "leak");
}

TEST_F(Use, AShortWaitWhileItLoadsIsNotBusyButALastingOneIs) {
  const ProcessId lasting = machine.add();
  machine.reload("linger = '0'");
  facts().waits_for_disk = machine[lasting].facts.waits_for_disk = true;
  run_until(60ms);
  EXPECT_EQ(machine.reason(child), "");
  facts().waits_for_disk = false;
  run_until(100ms);
  EXPECT_EQ(machine.reason(child), "leak");
  EXPECT_EQ(reaped_after(lasting), -1);
  EXPECT_EQ(machine.note(lasting).activity, Activity::kBusy);
}

TEST_F(Use, EverythingDoesNotWait) {
  machine.reload("policy = 'everything'");
  work();
  EXPECT_EQ(reaped_after(), 1);
}

TEST_F(Use, ADryRunTakesTheSamePath) {
  machine.reload("dry_run = true");
  facts().others = {test::listener(80)};
  run_until(59min);
  EXPECT_EQ(machine.reason(child), "");
  run_until(61min);
  EXPECT_EQ(machine.reason(child), "dry-run");
}

TEST_F(Use, UnderThoroughCancelledMeansStop) {
  machine.reload("policy = 'thorough'");
  work();
  status = SIGTERM;
  EXPECT_EQ(reaped_after(), 10);
}

TEST_F(Use, ThoroughTakesWhatASuccessAbandonedAndJudgesNothingElse) {
  machine.reload("policy = 'thorough'");
  const ProcessId daemon = machine.add();
  const ProcessId helper = machine.add();
  work();
  facts().out = machine[helper].facts.out = test::dead_pipe();
  status = 0;
  EXPECT_EQ(reaped_after(), -1);
  EXPECT_EQ(reaped_after(helper), 11);
  EXPECT_EQ(machine.reason(helper), "abandoned");
  EXPECT_EQ(machine.reason(daemon), "");
}

TEST_F(Use, ARuleCanChooseThoroughForASuccessOrChooseLess) {
  const ProcessId other = machine.add();
  machine.reload(
      "[[rule]]\nprogram = 'other'\npolicy = 'standard'\n[[rule]]\nuser = 0\npolicy = 'thorough'");
  machine[other].facts.command = {"other"};
  facts().out = machine[other].facts.out = test::dead_pipe();
  status = 0;
  EXPECT_EQ(reaped_after(), 11);
  EXPECT_EQ(reaped_after(other), -1);
}

}  // namespace
}  // namespace orphan

// What counts as a failure, and how a leak is reaped and reported.
#include <fmt/format.h>

#include "fixture/fixture.h"

namespace e2e {
namespace {

class Basics : public E2e {};

TEST_F(Basics, AFailedRootsChildIsReapedAndASuccessfulOnesIsNot) {
  daemon.start();
  play("child [ as helper idle ] await helper exit 0");
  const Process root = act("child [ as plugin idle ] await plugin exit 3");

  const Orphan plugin = expect_reaped("plugin", "leak");
  EXPECT_EQ(find("plugin").ending(), "SIGTERM");
  EXPECT_EQ(plugin.command, "plugin idle");
  EXPECT_EQ(plugin.signal, "SIGTERM");
  EXPECT_EQ(plugin.root_pid, root.pid());
  EXPECT_EQ(plugin.root_command, "act child [ *** plugin idle ] *** plugin *** 3");
  EXPECT_EQ(plugin.root_ending, "exit 3");
  EXPECT_GT(plugin.json["rss_bytes"].number(), 0);
  const std::string line = daemon.await_log("\"plugin idle\"");
  for (const char* part : {"act child [", "(exit 3)", "leak"}) {
    EXPECT_TRUE(contains(line, part)) << line;
  }

  expect_spared("helper", "root-succeeded");
  EXPECT_TRUE(daemon.list().empty());
  expect_total_reaped(1);
}

TEST_F(Basics, AnySignalIsAFailureOfTheRoot) {
  daemon.start();
  play("child [ as helper idle ] await helper trap TERM raise TERM exit 0");
  for (const std::string name : {"SEGV", "KILL", "TERM", "INT", "PIPE"}) {
    const Process root = act(fmt::format("child [ as {0} idle ] await {0} raise {0}", name));
    EXPECT_EQ(expect_reaped(name, "leak").root_ending, root.ending());
  }
  expect_spared("helper", "root-succeeded");
}

TEST_F(Basics, AFailureTouchesOnlyItsOwnSession) {
  daemon.start();
  act("child [ as sibling idle ] await sibling child [ child [ as plugin idle ] await plugin "
      "exit 1 ] name parent idle");
  expect_reaped("plugin", "leak");
  outlast_canary();
  expect_survives("sibling");
  expect_survives("parent");
  EXPECT_TRUE(daemon.list(true).empty());
}

TEST_F(Basics, AWrapperThatHidesTheStatusChangesNothing) {
  daemon.start();
  EXPECT_EQ(script("act child [ as plugin idle ] await plugin exit 1; "
                   "act child [ as helper idle ] await helper exit 0; exit 0"),
            "exit 0");
  EXPECT_EQ(expect_reaped("plugin", "leak").root_ending, "exit 1");
  expect_spared("helper", "root-succeeded");
}

TEST_F(Basics, LineageSurvivesWhatHidesAProcessFromPs) {
  daemon.start();
  act("subreaper child [ child [ as fostered idle ] await fostered exit 1 ] "
      "child [ as own-child idle ] name foster collect");
  expect_reaped("fostered", "leak");
  expect_reaped(leak("grouped", "", "setpgid"), "leak");
  play("child [ run env -i /run/bin/act as bare idle ] await bare exit 1");
  expect_reaped("bare", "leak");
  play("child [ name never-execs idle ] await never-execs exit 1");
  expect_reaped("never-execs", "leak");
  expect_survives("own-child");
  expect_survives("foster");
}

TEST_F(Basics, SigkillFollowsOnlyAfterGrace) {
  daemon.start({.config = "grace = \"" + setting(1s) + "\""});
  const auto before = Clock::now();
  const Process stubborn = leak("stubborn", "trap TERM");
  EXPECT_EQ(stubborn.ending(), "SIGKILL");
  EXPECT_GE(Clock::now() - before, scaled(1s));
  EXPECT_EQ(expect_reaped(stubborn, "leak").signal, "SIGKILL");
  EXPECT_LE(count_events("stubborn SIGTERM"), 1);
}

TEST_F(Basics, AProcessMayCleanUpEvenIfItWasStopped) {
  daemon.start({.flags = "--grace 1h"});
  const Process tidy = leak("tidy", "trap TERM ready signalled until go exit 7");
  act("child [ as stopped trap TERM ready signalled exit 8 ] kill stopped STOP exit 1");
  await_event("tidy SIGTERM");
  await_state(tidy, "reaping");
  write_text("go");
  EXPECT_EQ(tidy.ending(), "exit 7");
  EXPECT_EQ(find("stopped").ending(), "exit 8");
  expect_reaped(tidy, "leak");
}

TEST_F(Basics, NothingIsJudgedDuringLinger) {
  daemon.start({.flags = "--linger 1h"});
  const Process waiting = leak("waiting");
  const Process leaving = leak("leaving", "ready until go exit 0");
  expect_pending(leaving);
  write_text("go");
  EXPECT_EQ(leaving.ending(), "exit 0");
  await("the list to shrink", [&] { return daemon.list().size() == 1; });
  expect_pending(waiting);
  expect_survives(waiting);
  EXPECT_TRUE(daemon.history().empty());
}

TEST_F(Basics, AChildMayDetachAfterTheRootHasEnded) {
  daemon.start({.config = "linger = \"" + setting(1s) + "\""});
  const auto before = Clock::now();
  const Process late = leak("late", "ready until go setsid note detached");
  const Process plain = leak("plain");
  // Stopping the daemon keeps a slow machine from running out the wait.
  daemon.stall();
  write_text("go");
  await_event("late detached");
  daemon.resume();
  expect_reaped(plain, "leak");
  EXPECT_GE(Clock::now() - before, scaled(1s));
  expect_spared(late, "own-session");
}

TEST_F(Basics, AProcessThatHasAlreadyGoneIsNoEvent) {
  daemon.start();
  const int64_t entries = map_entries();
  daemon.stall();
  const Process gone = leak("gone");
  gone.signal(SIGKILL);
  gone.await_end();
  daemon.resume();
  expect_reaped(leak("plugin"), "leak");
  EXPECT_EQ(daemon.history().size(), 1U);
  await_map_entries(entries);
}

TEST_F(Basics, OrphanctlListsWhatADryRunWouldReap) {
  daemon.start({.flags = "--dry-run"});
  const Process plugin = leak("plugin", "trap TERM");
  expect_spared(leak("job", "", "setsid"), "own-session");
  expect_reported(plugin, "dry-run");

  const auto listed = orphans_of(Json::parse(must_run("orphanctl list --json")));
  ASSERT_EQ(listed.size(), 2U);
  for (const Orphan& orphan : listed) {
    EXPECT_EQ(orphan.state, orphan.pid == plugin.pid() ? "would-reap" : "spared");
    EXPECT_EQ(orphan.root_ending, "exit 1");
  }
  EXPECT_EQ(Json::parse(must_run("orphanctl status --json"))["mode"].text(), "dry-run");
  daemon.await_log("would reap \"plugin");
  EXPECT_TRUE(events().empty());
}

}  // namespace
}  // namespace e2e

// When each process is signalled: the wind-down, and the order from the top down.
#include <fmt/format.h>

#include "fixture/fixture.h"

namespace e2e {
namespace {

class Order : public E2e {};

TEST_F(Order, AProcessThatWasToldToFinishIsGivenTime) {
  daemon.start({.flags = "--wind-down 1h"});
  play("child [ as told trap TERM idle ] kill told TERM exit 1");
  play(
      "child [ as above child [ as below trap INT idle ] idle ] await above kill below INT exit 1");
  play("child [ as deaf ignore INT idle ] kill deaf INT exit 1");
  play("child [ as poked trap USR1 idle ] kill poked USR1 exit 1");
  expect_reaped("deaf", "leak");
  expect_reaped("poked", "leak");
  outlast_canary();
  for (const char* name : {"told", "above", "below"}) {
    expect_pending(name);
    expect_survives(name);
  }
  EXPECT_EQ(count_events("told SIGTERM"), 1);
}

TEST_F(Order, ASinkIsGivenTimeToDrain) {
  daemon.start({.flags = "--wind-down 1h"});
  play("pipe-in feed last-words child [ as sink ready until go drain log ] await sink exit 1");
  play("pipe-in pipe-out child [ as cut-off idle ] await cut-off exit 1");
  expect_reaped("cut-off", "leak");
  outlast_canary();
  expect_pending("sink");
  write_text("go");
  EXPECT_EQ(find("sink").ending(), "exit 0");
  EXPECT_EQ(read_text("log"), "last-words");
}

TEST_F(Order, TheWindDownRunsOut) {
  daemon.start({.config = "wind_down = \"" + setting(1500ms) + "\""});
  const auto before = Clock::now();
  play("pipe-in child [ as sink idle ] await sink exit 1");
  EXPECT_EQ(find("sink").ending(), "SIGTERM");
  EXPECT_GE(Clock::now() - before, scaled(1500ms));
  expect_reaped("sink", "leak");
}

TEST_F(Order, AParentIsSignalledBeforeItsChildren) {
  daemon.start({.flags = "--grace 1h"});
  const Process root =
      act("child [ as parent child [ as worker idle ] child [ setsid as detached idle ] "
          "trap TERM await worker await detached ready until go exit 0 ] await parent exit 3");
  await_event("parent SIGTERM");
  expect_reaped(leak("later"), "leak");
  EXPECT_TRUE(find("worker").alive());

  // It exits 0, but only after the signal: no hand-off, and the root stays the root.
  write_text("go");
  const Orphan worker = expect_reaped("worker", "leak");
  EXPECT_EQ(worker.root_pid, root.pid());
  EXPECT_EQ(worker.root_ending, "exit 3");
  expect_spared("detached", "own-session");
}

TEST_F(Order, ChildrenOfAParentThatStaysAreSignalledAtHalfOfGrace) {
  daemon.start({.config = "grace = \"" + setting(4s) + "\""});
  const auto before = Clock::now();
  const Process parent = leak("parent",
                              "child [ as worker trap TERM ready signalled ] "
                              "child [ setsid as detached idle ] ignore TERM await worker "
                              "await detached");
  await_event("worker SIGTERM");
  EXPECT_GE(Clock::now() - before, scaled(2s));
  EXPECT_EQ(parent.ending(), "SIGKILL");
  expect_spared("detached", "own-session");
}

TEST_F(Order, WhatIsForkedDuringTheReapGoesToo) {
  daemon.start({.flags = "--grace 1h"});
  leak("parent",
       "trap TERM ready signalled child [ as afterthought idle ] "
       "child [ env ORPHAND_KEEP=1 as kept idle ] await afterthought await kept exit 0");
  expect_reaped("afterthought", "leak");
  expect_spared("kept", "opt-out");
}

TEST_F(Order, ASubtreeTakesTheLongestGraceOfItsMembers) {
  daemon.start({.config = R"([[rule]]
name = "slow"
process = "database *"
grace = "1h")"});
  const Process wrapper = leak("wrapper", "child [ as database idle ] trap TERM await database");
  await_event("wrapper SIGTERM");
  outlast_canary();
  await_state(wrapper, "reaping");
  expect_survives(wrapper);
  expect_survives("database");
}

// Up to 4 children are named in the parent's record, and the others are linked in a trie.
TEST_F(Order, EveryChildIsFoundHoweverManyThereAre) {
  daemon.start();
  int total = 0;
  for (const int children : {3, 4, 126, 128}) {
    const std::string brood = "repeat " + std::to_string(children) + " [ child [ sleep 800000 ] ] ";
    const std::string job = "job" + std::to_string(children);
    play(
        fmt::format("{0}child [ setsid as {1} idle ] child [ {0}name parent-{1} idle ] "
                    "await parent-{1} await {1} exit 1",
                    brood, job));
    expect_spared(job, "own-session");
    expect_total_reaped(total += 2 * children + 1);
  }
}

TEST_F(Order, JudgingTakesNoByteFromAPipeOrSocket) {
  daemon.start({.flags = "--dry-run"});
  for (const std::string kind : {"pipe-in pipe-out", "socket-io"}) {
    const std::string name = kind.substr(0, 4);
    play(
        fmt::format("{0} feed unread child [ setsid as {1} ready until go drain {1}.data note "
                    "drained idle ] await {1} exit 1",
                    kind, name));
    expect_reported(name, "dry-run");
  }
  write_text("go");
  for (const std::string name : {"pipe", "sock"}) {
    await_event(name + " drained");
    EXPECT_EQ(read_text(name + ".data"), "unread");
  }
}

}  // namespace
}  // namespace e2e

// The same processes under each of the three policies.
#include <fmt/format.h>

#include "fixture/fixture.h"

namespace e2e {
namespace {

class Policy : public E2e {
 protected:
  void leave_one_of_each(const std::string& policy) {
    daemon.start({.config = "policy = \"" + policy + "\""});
    play("child [ as unrelated idle ] await unrelated exit 0");
    play(
        "child [ child [ as service idle ] await service ] wait "
        "child [ as plain idle ] child [ setsid as detached idle ] "
        "child [ ignore HUP as immune idle ] child [ env ORPHAND_KEEP=1 as asked idle ] "
        "pipe-in pipe-out child [ setsid as browser idle ] "
        "await plain await detached await immune await asked await browser exit 1");
    script("act as server listen 8000 idle & act as job idle & act await server await job; exit 1");
    expect_spared("unrelated", "root-succeeded");
    expect_spared("asked", "opt-out");
  }

  void expect_marks_respected() {
    expect_reaped("plain", "leak");
    expect_spared("service", "handed-off");
    expect_spared("detached", "own-session");
    expect_spared("immune", "nohup");
    expect_spared("job", "background-job");
  }
};

TEST_F(Policy, CarefulMakesNoException) {
  leave_one_of_each("careful");
  expect_marks_respected();
  expect_spared("browser", "own-session");
  expect_spared("server", "background-job");
}

TEST_F(Policy, StandardMakesTwo) {
  leave_one_of_each("standard");
  expect_marks_respected();
  expect_reaped("browser", "coprocess");
  expect_reaped("server", "forgotten-server");
}

TEST_F(Policy, EverythingIgnoresSignsOfIntent) {
  leave_one_of_each("everything");
  for (const char* name : {"plain", "service", "detached", "immune", "job", "browser", "server"}) {
    expect_reaped(name, "everything");
  }
}

TEST_F(Policy, OnlyEverythingLooksAgainAtWhatWasSpared) {
  daemon.start({.config = R"([[rule]]
name = "ci"
root = "ci-job *"
policy = "everything")"});
  for (const std::string root : {"ci-job", "other-job"}) {
    act(
        fmt::format("as {0} child [ as step child [ setsid as of-{0} idle ] await of-{0} exit 1 ] "
                    "until go exit 2",
                    root));
    EXPECT_EQ(await_state("of-" + root).reason, "own-session");
  }
  write_text("go");
  EXPECT_EQ(expect_reaped("of-ci-job", "everything").rule, "ci");
  outlast_canary();
  expect_spared("of-other-job", "own-session");
}

TEST_F(Policy, WhatRunDeclaredHoldsWhenItsRootIsItselfReaped) {
  daemon.start();
  act("child [ run orphanctl run -- act child [ setsid as declared idle ] as job idle ] "
      "await declared await job exit 1");
  act("child [ child [ setsid as plain idle ] as other idle ] await plain await other exit 1");
  expect_reaped("job", "leak");
  expect_reaped("declared", "everything");
  expect_reaped("other", "leak");
  expect_spared("plain", "own-session");
}

TEST_F(Policy, RunDoesNotCoverWhatItsShellStartedEarlier) {
  daemon.start();
  script(
      "act as earlier idle & act await earlier\n"
      "exec orphanctl run -- act child [ as later idle ] await later");
  expect_reaped("later", "everything");
  expect_survives("earlier");
  outlast_canary();
}

TEST_F(Policy, AWrapperThatWouldRelayTheSignalToAKeptProcessIsSpared) {
  daemon.start({.config = "[[rule]]\nname = 'mine'\nprocess = 'kept *'\naction = 'keep'",
                .flags = "--policy everything"});
  play("child [ run timeout 999 act as kept idle ] await kept exit 1");
  play("child [ run timeout 999 act as plain idle ] await plain exit 1");
  find("plain").await_end();
  expect_spared("kept", "attached");
}

TEST_F(Policy, EverythingRespectsAKeepRuleOfAnInnerRoot) {
  daemon.start({.config = "[[rule]]\nname = 'mine'\nroot = 'deploy *'\naction = 'keep'"});
  const std::string job =
      "act as deploy child [ as service idle ] await service exit 1;"
      "act child [ setsid as other idle ] await other until go";
  spawn({"orphanctl", "run", "--", "sh", "-c", job});
  expect_spared("service", "rule");
  find("other");
  write_text("go");
  expect_reaped("other", "everything");
}

}  // namespace
}  // namespace e2e

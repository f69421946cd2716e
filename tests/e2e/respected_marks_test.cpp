// The marks that every policy respects. These tests run under `everything`.
#include <algorithm>
#include <utility>

#include "fixture/fixture.h"

namespace e2e {
namespace {

class RespectedMarks : public E2e {
 protected:
  void start(const std::string& config = "") {
    daemon.start({.config = config, .flags = "--policy everything"});
  }
};

TEST_F(RespectedMarks, TheInitOfANamespaceIsProtected) {
  start();
  play(
      "child [ as plugin idle ] pidns child [ as init child [ as service idle ] idle ] "
      "await init await service await plugin exit 1");
  expect_reaped("plugin", "everything");
  expect_spared("init", "protected");
  outlast_canary();
  expect_survives("service");
}

TEST_F(RespectedMarks, TheDaemonItselfIsProtected) {
  start();
  daemon.stop();
  act("child [ name self ready run " + daemon.command() +
          " --policy everything ] child [ as plugin idle ] await plugin until go exit 1",
      {.output = "orphand.log"});
  await("the daemon to answer", [&] { return static_cast<bool>(connect_to(daemon.socket())); });
  write_text("go");
  expect_reaped("plugin", "everything");
  EXPECT_EQ(await_state("self").reason, "protected");
  const Process self = find("self");
  self.signal(SIGTERM);
  EXPECT_EQ(self.ending(), "exit 0");
}

TEST_F(RespectedMarks, NoPowerIsLentToTheRootsUser) {
  start();
  play("child [ as dropped-later idle ] await dropped-later uid 1000 exit 1");
  // As with a set-user-ID program: the real uid is the user's, and the child becomes root.
  play("run setpriv --ruid 1000 act child [ uid 0 as elevated idle ] await elevated uid 0 exit 1");
  play("child [ uid 1001 as other-user idle ] await other-user uid 1000 exit 1");
  play("uid 1000 child [ as same-user idle ] await same-user exit 1");
  leak("roots-child", "", "uid 1000");

  expect_spared("dropped-later", "not-permitted");
  expect_spared("elevated", "not-permitted");
  expect_spared("other-user", "not-permitted");
  EXPECT_EQ(expect_reaped("same-user", "everything").json["uid"].number(), 1000);
  expect_reaped("roots-child", "everything");
}

TEST_F(RespectedMarks, TheEnvironmentCanOptOut) {
  start();
  expect_spared(leak("asked", "", "env ORPHAND_KEEP=1"), "opt-out");
  expect_spared(leak("build", "", "env BUILD_ID=dontKillMe"), "opt-out");
  expect_spared(leak("node", "", "env JENKINS_NODE_COOKIE=dontKillMe"), "opt-out");
  expect_spared(leak("second", "", "env NOT_ORPHAND_KEEP=1 env ORPHAND_KEEP=1"), "opt-out");
  run("ORPHAND_KEEP=1 act child [ name inherited idle ] await inherited exit 1");
  expect_spared("inherited", "opt-out");

  expect_reaped(leak("zero", "", "env ORPHAND_KEEP=0"), "everything");
  expect_reaped(leak("other-name", "", "env NOT_ORPHAND_KEEP=1"), "everything");
  expect_reaped(leak("in-a-value", "", "env NOTE=ORPHAND_KEEP=1"), "everything");
  expect_reaped(leak("numbered", "", "env BUILD_ID=17"), "everything");
}

// The kernel side reads the environment in aligned chunks of 24 words.
TEST_F(RespectedMarks, AnOptOutIsFoundWhereverItLies) {
  start();
  constexpr size_t kPlaces = 30;
  const auto child = [](const std::string& name, const std::string& entry, size_t place) {
    return "child [ env BEFORE=" + std::string(7 * place, 'x') + " env " + entry +
           " env AFTER=" + std::string(400 + place % 8, 'x') + " as " + name + " idle ] await " +
           name + " ";
  };
  std::string steps = child("silent", "ORPHAND_KEEP=0", 0);
  for (size_t i = 0; i < kPlaces; ++i) {
    steps += child("asked" + std::to_string(i), "ORPHAND_KEEP=1", i);
  }
  play(steps + "exit 1");
  expect_reaped("silent", "everything");
  await("every opt-out to be listed", [&] {
    const std::vector<Orphan> listed = daemon.list();
    return std::cmp_equal(std::ranges::count(listed, "opt-out", &Orphan::reason), kPlaces);
  });
  for (size_t i = 0; i < kPlaces; ++i) expect_survives("asked" + std::to_string(i));
}

TEST_F(RespectedMarks, AnOptOutIsFoundInAHugeEnvironment) {
  start();
  const std::string filler(100'000, 'x');
  const std::string huge = "env A=" + filler + " env B=" + filler;
  expect_spared(leak("asked", "", huge + " env ORPHAND_KEEP=1"), "opt-out");
  expect_reaped(leak("silent", "", huge), "everything");
}

TEST_F(RespectedMarks, WhatAVictimBecomesDuringGraceCountsBeforeSigkill) {
  start("grace = \"" + setting(2s) + "\"\n[[rule]]\nprogram = 'precious'\naction = 'keep'");
  must_run("install -o 2002 -m 4755 /run/bin/act setuid");
  const auto becomes = [](const std::string& name, const std::string& steps) {
    play("uid 2001 child [ as " + name + " trap TERM ready signalled " + steps + " idle ] await " +
         name + " exit 1");
    return find(name);
  };
  const Process opted_out = becomes("a", "env ORPHAND_KEEP=1 as a2");
  const Process other_user = becomes("b", "run ./setuid");
  const Process ruled = becomes("c", "as precious");
  EXPECT_EQ(becomes("d", "as d2").ending(), "SIGKILL");
  EXPECT_EQ(await_state(opted_out, "spared").reason, "opt-out");
  EXPECT_EQ(await_state(other_user, "spared").reason, "not-permitted");
  EXPECT_EQ(await_state(ruled, "spared").reason, "rule");
  for (const Process& spared : {opted_out, other_user, ruled}) expect_survives(spared);
}

TEST_F(RespectedMarks, ABuiltInRuleKeepsUnlessItIsDisabled) {
  start("disable_rules = [\"editors\"]");
  must_run("ln -s /run/bin/act dpkg && ln -s /run/bin/act vim");
  play("child [ run ./dpkg idle ] child [ run ./vim idle ] await dpkg await vim exit 1");
  EXPECT_EQ(expect_spared("dpkg", "rule").rule, "package-managers");
  expect_reaped("vim", "everything");
}

}  // namespace
}  // namespace e2e

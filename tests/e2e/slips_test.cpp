// Where an operator is told of slips in the configuration, and of the mode.
#include "cli_support.h"

namespace e2e {
namespace {

using Slips = E2e;

TEST_F(Slips, OneThatCanEndInAReapStopsEverything) {
  daemon.start({.config = "[[rule]]\nprogram = 'kept'\naction = 'keep'"});
  daemon.configure("[[rule]]\nname = 'keep-backups'\nprogram = 'restic'");
  const std::string slip = "orphand.toml:5: rule \"keep-backups\"";
  daemon.allow_warning(slip);
  const auto expect_refusal = [&](const std::string& command) {
    const Output said = run(command);
    EXPECT_NE(said.status, 0) << command;
    EXPECT_HAS(said.out + said.err, "keep-backups");
  };
  expect_refusal("orphanctl reload");
  expect_spared(leak("kept"), "rule");
  daemon.stop();

  write_text("job.sh", ": > ran");
  for (const std::string& command :
       {std::string("orphand --check-config --config orphand.toml"), daemon.command(),
        std::string("orphanctl doctor --config orphand.toml"),
        std::string("orphanctl clean --yes --config orphand.toml"),
        std::string("orphanctl run --wait --config orphand.toml -- sh job.sh")}) {
    expect_refusal(command);
  }
  EXPECT_NE(run("test -e ran").status, 0);
}

TEST_F(Slips, AHarmlessOneIsToldAtACheckAStartAReloadAndByDoctor) {
  must_run("mkdir conf.d");
  write_text("conf.d/a.toml", "[[rule]]\nprogram = 'a|b'\npolicy = 'everything'\n");
  const std::string slip = "conf.d/a.toml:2";
  daemon.start();
  EXPECT_HAS(daemon.await_log(slip), "write a list");
  const Output check = run("orphand --check-config --config orphand.toml");
  EXPECT_EQ(check.status, 0);
  EXPECT_HAS(check.err, slip);
  EXPECT_HAS(check.out, "Mode: enforce");
  for (const char* command : {"reload", "status", "doctor", "doctor --config orphand.toml"}) {
    const std::string said = run(std::string("orphanctl ") + command).out;
    EXPECT_HAS(said, slip);
    EXPECT_EQ(said.find(slip), said.rfind(slip)) << said;
  }

  must_run("sed -i 's/a|b/a/' conf.d/a.toml");
  EXPECT_LACKS(ctl("reload"), "warning");
  EXPECT_LACKS(run("orphanctl doctor").out, "slip");
}

TEST_F(Slips, AnEmptiedFileDoesNotTakeItsRulesAway) {
  must_run("mkdir conf.d");
  write_text("conf.d/a.toml", "[[rule]]\nprogram = 'kept*'\naction = 'keep'");
  daemon.start();
  write_text("conf.d/a.toml", "");
  EXPECT_HAS(run("orphanctl reload").err, "conf.d/a.toml: the file is empty");
  daemon.await_log("the file is empty");
  expect_spared(leak("kept"), "rule");
  daemon.stop();
  EXPECT_HAS(run(daemon.command()).err, "conf.d/a.toml: the file is empty");

  write_text("conf.d/a.toml", "# No rule is needed now.");
  daemon.start();
  expect_reaped(leak("kept-no-more"), "leak");
}

TEST_F(Slips, OnlyAnExplicitWordEndsADryRun) {
  daemon.start({.config = "dry_run = true"});
  const std::string same = ctl("reload");
  EXPECT_HAS(same, "Mode: dry-run");
  EXPECT_LACKS(same, "CHANGED");

  write_text("orphand.toml", "");
  const std::string emptied = ctl("reload");
  EXPECT_HAS(emptied, "Mode: dry-run");
  EXPECT_HAS(emptied, "dry_run is not set");
  daemon.await_log("the earlier dry run goes on");
  daemon.stop();
  must_run("rm -r /sys/fs/bpf/orphand");  // As a reboot does.
  daemon.start();
  const Process backlog = leak("backlog");
  expect_reported(backlog, "dry-run");

  daemon.configure("dry_run = false");
  EXPECT_HAS(ctl("reload"), "MODE CHANGED from dry-run to enforce");
  outlast_canary();
  expect_reported(backlog, "dry-run");

  daemon.stop();
  daemon.start({.flags = "--dry-run"});
  daemon.await_log("MODE CHANGED from enforce to dry-run");
}

TEST_F(Slips, WhatADryOrReportRuleMatchedWhileTheDaemonWasDownIsNeverReaped) {
  daemon.start({.config = "[[rule]]\nprogram = 'tried*'\ndry_run = true\n"
                          "[[rule]]\nprogram = 'reported*'\naction = 'report'"});
  daemon.stop();
  const Process tried = leak("tried");
  const Process reported = leak("reported");
  const Process other = leak("other");
  daemon.start({.config = "dry_run = false"});
  expect_reaped(other, "leak");
  expect_reported(tried, "dry-run");
  expect_reported(reported, "dry-run");
  expect_reaped(leak("tried-later"), "leak");
  expect_reaped(leak("reported-later"), "leak");
}

TEST_F(Slips, EveryDryConfigurationKeepsItsBacklog) {
  const auto trying = [](const std::string& program) {
    return "dry_run = false\nlinger = '1h'\n[[rule]]\ndry_run = true\nprogram = '" + program + "'";
  };
  daemon.start({.config = trying("first")});
  const Process first = leak("first");
  const Process second = leak("second");
  const Process other = leak("other");
  for (const std::string& config : {trying("second"), std::string("dry_run = false")}) {
    daemon.configure(config);
    ctl("reload");
  }
  expect_reaped(other, "leak");
  expect_reported(first, "dry-run");
  expect_reported(second, "dry-run");
}

TEST_F(Slips, StatusNamesTheRuleThatEnforcesInADryRun) {
  daemon.start(
      {.config = "dry_run = true\n[[rule]]\nname = \"ci\"\nprogram = \"job\"\ndry_run = false"});
  expect_reaped(leak("job"), "leak");
  expect_reported(leak("other"), "dry-run");
  EXPECT_HAS(ctl("status"), "but the rule \"ci\" enforces");
  EXPECT_LACKS(ctl("status"), "not reaped");
  EXPECT_HAS(run("orphanctl doctor").out, "but the rule \"ci\" enforces");
  EXPECT_EQ(daemon.status()["configured"]["except_rules"].items().at(0).text(), "ci");
}

TEST_F(Slips, AGroupCoversItsListedMembersAsOfTheLastReload) {
  write_text("passwd", "root:x:0:0::/:/bin/sh\nann:x:1000:1000::/:/bin/sh\n");
  write_text("group", "root:x:0:\nbuilders:x:500:ann\n");
  must_run("mount --bind passwd /etc/passwd && mount --bind group /etc/group");
  daemon.start({.config = "[[rule]]\ngroup = \"builders\"\naction = \"keep\""});
  expect_reaped(leak("before"), "leak");
  must_run("printf 'builders:x:500:ann,root\\n' > group");
  ctl("reload");
  expect_spared(leak("after"), "rule");
}

}  // namespace
}  // namespace e2e

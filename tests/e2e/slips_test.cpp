// Where an operator is told of slips in the configuration, and of the mode.
#include "cli_support.h"

namespace e2e {
namespace {

using Slips = E2e;

TEST_F(Slips, AreToldAtACheckAStartAReloadAndByDoctor) {
  must_run("mkdir conf.d");
  write_text("conf.d/a.toml", "[[rule]]\nname = \"keep-backups\"\nprogram = \"restic\"\n");
  const std::string slip = "conf.d/a.toml:1: rule \"keep-backups\"";
  daemon.start();
  EXPECT_HAS(daemon.await_log(slip), "action = \"keep\"");
  const Output check = run("orphand --check-config --config orphand.toml");
  EXPECT_EQ(check.status, 0);
  EXPECT_HAS(check.err, slip);
  EXPECT_HAS(check.out, "Mode: enforce");
  for (const char* command : {"reload", "status", "doctor", "doctor --config orphand.toml"}) {
    const std::string said = run(std::string("orphanctl ") + command).out;
    EXPECT_HAS(said, "conf.d/a.toml:1");
    EXPECT_EQ(said.find("says keep"), said.rfind("says keep")) << said;
  }

  must_run("echo 'action = \"keep\"' >> conf.d/a.toml");
  EXPECT_LACKS(ctl("reload"), "warning");
  EXPECT_LACKS(run("orphanctl doctor").out, "slip");
}

TEST_F(Slips, AChangeOfModeStandsOutAtAReloadAndARestart) {
  daemon.start({.config = "dry_run = true"});
  const std::string same = ctl("reload");
  EXPECT_HAS(same, "Mode: dry-run");
  EXPECT_LACKS(same, "CHANGED");

  write_text("orphand.toml", "");
  const std::string emptied = ctl("reload");
  EXPECT_HAS(emptied, "the file is empty");
  EXPECT_HAS(emptied, "MODE CHANGED from dry-run to enforce");
  daemon.await_log("the file is empty");
  daemon.await_log("MODE CHANGED from dry-run to enforce");

  daemon.stop();
  daemon.start_again();
  daemon.await_log("MODE CHANGED from enforce to dry-run");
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

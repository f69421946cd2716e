// `unkeep`, the targets of `reap`, and what orphans hold.
#include "cli_support.h"

namespace e2e {
namespace {

class CliByHand : public E2e {};

TEST_F(CliByHand, UnkeepHasAKeptOrphanJudgedAgain) {
  daemon.start();
  const Process root = act("child [ as freed idle ] child [ as kept idle ] idle");
  ctl("keep " + pid_of("freed"));
  ctl("keep " + pid_of("kept"));
  root.signal(SIGKILL);
  const Process freed = find("freed");
  await_state(freed, "spared");
  EXPECT_HAS(refusal("unkeep " + pid_of(freed), 1000), "no tracked process");
  EXPECT_HAS(ctl("unkeep " + pid_of(freed)), "No longer keeping 1 process");
  expect_reaped(freed, "leak");
  expect_spared("kept", "opt-out");
}

TEST_F(CliByHand, UnkeepCoversDescendantsButNotTheEnvironment) {
  daemon.start();
  const Process root =
      act("child [ child [ as below idle ] as above idle ] "
          "child [ env ORPHAND_KEEP=1 as opted idle ] idle");
  const Process below = find("below");
  EXPECT_HAS(refusal("unkeep " + pid_of("above")), "was not kept");
  EXPECT_HAS(refusal("unkeep " + pid_of("opted")), "cannot be undone");
  ctl("keep " + pid_of(root));
  EXPECT_EQ(orphans_of(ctl_json("unkeep " + pid_of(root))).size(), 4U);
  root.signal(SIGKILL);
  expect_reaped(below, "leak");
  expect_spared("opted", "opt-out");
}

TEST_F(CliByHand, UnkeepListsProcessesInTheOrderOfTheTreeAsKeepDoes) {
  daemon.start();
  act("child [ as elder await younger child [ as late idle ] idle ] child [ as younger idle ] "
      "as top idle");
  find("late");
  EXPECT_EQ(programs(ctl_json("keep " + pid_of("top"))), "top elder late younger");
  EXPECT_EQ(programs(ctl_json("unkeep " + pid_of("top"))), "top elder late younger");
}

TEST_F(CliByHand, ReapTakesSeveralTargetsAndGoesOnAfterARefusal) {
  daemon.start();
  const Process parent = leak("parent", "child [ as child idle ] await child", "setsid");
  const Process child = find("child");
  const Process server = leak("server", "listen 8123", "setsid");
  const Process other = leak("other", "listen 8124", "setsid");
  const std::string targets = pid_of(parent) + ' ' + pid_of(child) + " :8123";
  EXPECT_EQ(programs(ctl_json("reap -n " + targets)), "parent child server");
  EXPECT_HAS(refusal("reap " + targets), "not reaping 3 processes");
  EXPECT_HAS(refusal("reap --yes :8125"), "no process holds port 8125");

  const Output output = run("orphanctl reap --yes 1 " + targets);
  EXPECT_EQ(output.status, 1);
  EXPECT_HAS(output.err, "never signals pid 1");
  EXPECT_HAS(output.out, "Reaping 3 processes");
  for (const Process& one : {parent, child, server}) expect_reaped(one, "by-hand");
  expect_spared(other, "own-session");
}

TEST_F(CliByHand, ReapTakesAProcessOlderThanTrackingUnlessItOptedOut) {
  const Process old = leak("old", "child [ as worker idle ] await worker");
  const Process worker = find("worker");
  const Process opted = leak("opted", "", "env ORPHAND_KEEP=1");
  const Process other = leak("other");
  daemon.start();
  EXPECT_HAS(refusal("reap --yes " + pid_of(opted)), "(opt-out)");
  ctl("reap --yes " + pid_of(old));
  expect_reaped(old, "by-hand");
  expect_reaped(worker, "by-hand");
  expect_survives(opted);
  expect_survives(other);
}

TEST_F(CliByHand, ListAndWhyShowWhatIsHeld) {
  daemon.start();
  must_run("mkdir -p site/a site2 && ln -s site link");
  const Process server =
      leak("server", "listen 8123 ready chdir site/a name ../../moved", "setsid");
  find("moved");
  act("child [ as plain idle ] await plain").wait_status();

  const Json holds = expect_spared(server, "own-session").json["holds"];
  EXPECT_EQ(holds["ports"].items().at(0).number(), 8123);
  EXPECT_TRUE(holds["cwd"].text().ends_with("/site/a"));
  EXPECT_GT(holds["pss_bytes"].number(), 0);
  EXPECT_HAS(ctl("list"), " :8123 ");
  EXPECT_HAS(ctl("why " + pid_of(server)), "Holds: port 8123, ");

  for (const char* what : {":8123", "site2 site", "link/", "'si*/a'"}) {
    EXPECT_EQ(programs(ctl_json(std::string("list --holding ") + what)), "server") << what;
  }
  EXPECT_EQ(programs(ctl_json("list --holding :812 site2 sit /dev/nvidia0")), "");
  EXPECT_EQ(programs(ctl_json("list --holding . --sort command")), "plain server");
}

}  // namespace
}  // namespace e2e

// Which processes a daemon answers for: its own PID namespace and those below, from its start on.
#include "fixture/fixture.h"

namespace e2e {
namespace {

class Scope : public E2e {};

// Returns the init of a new PID namespace below the test's.
Process new_namespace(const std::string& name) {
  spawn({"unshare", "--pid", "--fork", "--mount-proc", "--kill-child", "act", "name", name,
         "collect"});
  return find(name);
}

Process leak_inside(const Process& init, const std::string& name, const std::string& steps = "") {
  must_run("act child [ as " + name + " " + steps + " idle ] await " + name + " exit 1; true",
           init.pid());
  return find(name);
}

void expect_only_reaped(const Daemon& daemon, const std::string& name) {
  await("the record of " + name, [&] { return !daemon.history().empty(); });
  for (const Orphan& orphan : daemon.history()) EXPECT_TRUE(orphan.command.starts_with(name));
  EXPECT_TRUE(daemon.list(true).empty());
}

void stop_cleanly(Daemon& daemon) {
  daemon.stop();
  EXPECT_EQ(daemon.complaints(), std::vector<std::string>());
}

TEST_F(Scope, OlderProcessesAreNeverSignalledButTheirLaterChildrenAre) {
  const Process old_orphan = leak("old-orphan");
  act("child [ as old-child idle ] until go child [ as new-child idle ] await new-child exit 1");
  const Process old_child = find("old-child");
  daemon.start({.flags = "--policy everything"});
  write_text("go");
  EXPECT_EQ(expect_reaped("new-child", "").root_ending, "exit 1");
  expect_spared(old_child, "unknown");
  outlast_canary();
  expect_survives(old_orphan);
}

TEST_F(Scope, AnOlderShellIsKnownToBeAShell) {
  spawn({"sh", "-c", "act name shell ready until go; act as job idle & act await job; exit 1"});
  find("shell");
  daemon.start();
  write_text("go");
  expect_spared("job", "background-job");
  expect_reaped(leak("plugin"), "leak");
}

TEST_F(Scope, AFailureOutsideIsNeitherRecordedNorSignalled) {
  const Process watched = new_namespace("watched");
  const Process sibling = new_namespace("sibling");
  Daemon inner("inner");
  inner.start({.inside = watched.pid()});
  const int64_t entries = inner.status()["map"]["entries"].number();

  expect_survives(leak_inside(sibling, "beside"));
  expect_survives(leak("above"));
  EXPECT_EQ(inner.status()["map"]["entries"].number(), entries);
  leak_inside(watched, "within", "ignore TERM").await_end();
  expect_only_reaped(inner, "within");
  EXPECT_FALSE(contains(inner.log(), "beside") || contains(inner.log(), "above")) << inner.log();
  stop_cleanly(inner);
}

TEST_F(Scope, DaemonsInSiblingNamespacesWorkSideBySide) {
  const Process left = new_namespace("left");
  const Process right = new_namespace("right");
  Daemon enforcing("enforcing");
  Daemon reporting("reporting");
  enforcing.start({.inside = left.pid()});
  reporting.start({.flags = "--dry-run", .inside = right.pid()});
  EXPECT_EQ(lines_of(must_run("ls -d /sys/fs/bpf/orphand/pidns-*")).size(), 2U);

  expect_survives(leak_inside(right, "reported"));
  leak_inside(left, "reaped", "ignore TERM").await_end();
  expect_only_reaped(enforcing, "reaped");
  await("the report", [&] {
    const auto listed = reporting.list();
    return listed.size() == 1 && listed[0].state == "would-reap";
  });
  stop_cleanly(enforcing);
  stop_cleanly(reporting);
}

TEST_F(Scope, ASecondDaemonInTheSameNamespaceRefuses) {
  daemon.start();
  const Daemon second("second");
  second.configure("");
  for (const std::string& command : {daemon.command(), second.command()}) {
    const Output output = run(command);
    EXPECT_EQ(output.status, 1);
    EXPECT_EQ(lines_of(output.err).size(), 1U) << output.err;
    EXPECT_TRUE(contains(output.err, "already")) << output.err;
  }
  expect_reaped(leak("plugin"), "leak");
}

TEST_F(Scope, ANamespaceBelowIsCoveredWithTheDaemonsPids) {
  daemon.start();
  const Process init = new_namespace("container");
  expect_reaped(leak_inside(init, "plugin"), "leak");
  expect_spared(leak_inside(init, "job", "setsid"), "own-session");
  expect_survives(init);

  const auto inside = orphans_of(Json::parse(must_run("orphanctl list --json", init.pid())));
  ASSERT_EQ(inside.size(), 1U);
  EXPECT_EQ(std::to_string(inside[0].pid) + "\n", must_run("pgrep -f '^job '", init.pid()));
}

}  // namespace
}  // namespace e2e

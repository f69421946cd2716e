// `orphanctl clean`, with a daemon and without.
#include "cli_support.h"

namespace e2e {
namespace {

class Clean : public E2e {
 protected:
  // Like leak(), but its stdout is a pipe or socket to the root, which then exits with `status`.
  static Process cut_off(const std::string& name, const std::string& steps = "",
                         const std::string& before_exec = "", const std::string& by = "pipe-out",
                         int status = 1) {
    play(by + " child [ " + before_exec + " as " + name + ' ' + steps + " idle ] await " + name +
         " exit " + std::to_string(status));
    return find(name);
  }

  static std::string listed(const std::string& arguments = "", uid_t uid = 0) {
    return programs(ctl_json("clean --dry-run " + arguments, uid));
  }
};

TEST_F(Clean, NeedsNoDaemonAndTakesOnlyWhatShowsNoMark) {
  const Process piped = cut_off("piped", "listen 8123 child [ as worker idle ] await worker");
  const Process worker = find("worker");
  const Process socketed = cut_off("socketed", "", "", "socket-io");
  expect_survives(leak("logging"));
  expect_survives(cut_off("daemon", "", "setsid"));
  expect_survives(cut_off("immune", "ignore HUP"));
  expect_survives(cut_off("opted", "", "env ORPHAND_KEEP=1"));
  expect_survives(cut_off("vim"));
  expect_survives(cut_off("ssh-agent"));
  // Its reader has gone, but its parent has not.
  const Process shell = spawn({"sh", "-c", "act as parented idle | true"});
  expect_survives("parented");

  const Output output = run("orphanctl clean --yes");
  EXPECT_EQ(output.status, 0) << output.err;
  EXPECT_HAS(output.out, "nobody is left to read its stdout");
  EXPECT_HAS(output.out, "Reaped 3 processes and recovered ");
  EXPECT_HAS(output.out, "of memory, port 8123.");
  for (const Process& one : {piped, worker, socketed}) EXPECT_FALSE(one.alive()) << one.name();
  EXPECT_EQ(listed(), "");
}

TEST_F(Clean, DoesNothingUnasked) {
  const Process server = cut_off("server", "listen 8123");
  expect_survives(server);
  EXPECT_HAS(refusal("clean"), "pass --yes");
  const Json reply = ctl_json("clean --dry-run");
  const Orphan orphan = orphans_of(reply).at(0);
  EXPECT_EQ(orphan.pid, server.pid());
  EXPECT_EQ(orphan.state + ' ' + orphan.reason, "would-reap abandoned");
  EXPECT_EQ(reply["recovered"]["ports"].items().at(0).number(), 8123);
  EXPECT_GT(reply["recovered"]["pss_bytes"].number(), 0);
}

TEST_F(Clean, AsksOnATerminal) {
  const Process orphan = cut_off("orphan");
  const auto answer = [](const std::string& word) {
    return run("rm -f screen; (until grep -qs y/N screen; do sleep .05; done; echo " + word +
               ") | script -qfec 'orphanctl clean' screen");
  };
  EXPECT_HAS(answer("n").out, "nothing was reaped");
  EXPECT_TRUE(orphan.alive());
  EXPECT_HAS(answer("y").out, "Reaped 1 process");
  EXPECT_FALSE(orphan.alive());
}

TEST_F(Clean, LeavesWhatIsInUse) {
  write_text("go");
  write_text("patient.toml", "wind_down = \"50s\"\n");
  expect_survives(cut_off("writer", "create out ready while go [ send ]"));
  expect_survives(cut_off("paced", "create slow send"));
  expect_survives(cut_off("thinker", "spin"));
  expect_survives(cut_off("visited", "listen 8123 ready accept"));
  play("dial 8123 hang-up");
  play("child [ setsid name database null listen 5432 idle ] await database");
  expect_survives(cut_off("asker", "dial 5432 ready receive"));
  cut_off("finished", "create done");
  must_run("touch -d '1 hour ago' done");
  cut_off("unvisited", "listen 8124");

  const Json reply = ctl_json("clean --yes --config patient.toml");
  EXPECT_EQ(programs(reply), "finished unvisited");
  std::string evidence;
  for (const Json& one : reply["in_use"].items()) evidence += one["evidence"].text() + '\n';
  EXPECT_EQ(lines_of(evidence).size(), 5U) << evidence;
  for (const char* part :
       {"to out in the last", "it is busy", "used a file or a connection", "for a reply"}) {
    EXPECT_HAS(evidence, part);
  }
}

TEST_F(Clean, LeavesWhatIsAttachedToAProcessThatStays) {
  // The feeder's stdout is alive, and only the sink's is dead.
  script("(act as feeder idle | act as sink idle &) | act await sink await feeder");
  expect_survives("feeder");
  expect_survives("sink");
  cut_off("alone");
  EXPECT_EQ(programs(ctl_json("clean --yes")), "alone");
}

TEST_F(Clean, LeavesWhatIsWaitingForATimer) {
  play("pipe-out child [ as delayed ready sleep 60000 write result done ] await delayed");
  expect_survives("delayed");
  const Json reply = ctl_json("clean --yes");
  EXPECT_EQ(programs(reply), "");
  EXPECT_EQ(reply["in_use"].items().at(0)["activity"].text(), "waiting");
}

// As a browser's crash handlers do, its two helpers leave its POSIX session. Only the first is
// joined to the browser, and the second to the first.
void start_browser(const std::string& name, const std::string& last_step) {
  write_text("browser.py", R"(
import os, socket, sys
name, last_step = sys.argv[1:]
for role, step in [(name, last_step), (name + "-helper", "idle")]:
    mine, helpers = socket.socketpair()
    mine.set_inheritable(True)
    helpers.set_inheritable(True)
    if os.fork():
        helpers.close()
        os.wait()
        os.execvp("act", ["act", "as", role, step])
    mine.close()
    os.setsid()
    if os.fork():
        os._exit(0)
    if role == name:
        to_browser = helpers
    else:
        to_browser.close()
os.execvp("act", ["act", "as", name + "-monitor", "idle"])
)");
  play("pipe-out child [ run /usr/bin/python3 browser.py " + name + ' ' + last_step + " ] await " +
       name + " await " + name + "-helper await " + name + "-monitor");
}

TEST_F(Clean, LeavesTheDetachedHelpersOfAProcessThatStays) {
  start_browser("busy", "spin");
  start_browser("idle", "idle");
  for (const char* name : {"busy", "busy-helper", "busy-monitor"}) expect_survives(name);
  EXPECT_EQ(programs(ctl_json("clean --yes")), "idle idle-helper idle-monitor");
}

TEST_F(Clean, TheUsersDaemonLeavesThoseHelpersToo) {
  write_text("user.toml", "wind_down = '1s'\n[[rule]]\nprogram = 'kept'\naction = 'keep'\n");
  start_browser("kept", "idle");
  start_browser("idle", "idle");
  const Process idle = find("idle");
  const Process own = spawn({"orphand", "--user", "--config", "user.toml"});
  idle.await_end();
  cut_off("later").await_end();
  for (const char* name : {"kept", "kept-helper", "kept-monitor"}) expect_survives(name);
  own.signal(SIGTERM);
  EXPECT_EQ(own.ending(), "exit 0");
}

TEST_F(Clean, TakesWhatANewRuleNoLongerSpares) {
  daemon.start();
  const Process server = leak("server", "", "setsid");
  EXPECT_EQ(await_state(server).reason, "own-session");
  EXPECT_EQ(listed(), "");
  daemon.configure(ctl("why --rule " + pid_of(server)));
  ctl("reload");
  EXPECT_EQ(programs(ctl_json("clean --yes")), "server");
}

TEST_F(Clean, LeavesADescendantThatHasAMark) {
  const Process parent = cut_off("parent", "child [ setsid null as daemon idle ] await daemon");
  expect_survives("daemon");
  daemon.start();
  EXPECT_EQ(programs(ctl_json("clean --yes")), "parent");
  EXPECT_FALSE(parent.alive());
}

TEST_F(Clean, KillsWhatIgnoresTheFirstSignal) {
  write_text("hasty.toml", "grace = \"100ms\"\n");
  const Process stubborn = cut_off("stubborn", "ignore TERM");
  const Orphan orphan = orphans_of(ctl_json("clean --yes --config hasty.toml")).at(0);
  EXPECT_EQ(orphan.state + ' ' + orphan.signal, "reaped SIGKILL");
  EXPECT_EQ(stubborn.ending(), "SIGKILL");
}

TEST_F(Clean, AUserNeedsNoRootAndGetsOnlyTheirOwn) {
  for (const auto& [name, uid] : {std::pair{"alices", kAlice}, {"bobs", kBob}}) {
    must_run(as_user(uid) + "act pipe-out child [ as " + name + " idle ] await " + name);
  }
  // A reader that she cannot see is still a reader.
  const Process reader = spawn({"sh", "-c",
                                "(chown 1000 /proc/self/fd/1; " + as_user(kAlice) +
                                    "act child [ as read idle ]) | act idle"});
  expect_survives("read");
  expect_survives("bobs");
  EXPECT_EQ(listed("--user 1001"), "bobs");
  EXPECT_EQ(programs(ctl_json("clean --yes", kAlice)), "alices");
}

TEST_F(Clean, FiltersNarrowTheList) {
  const Process wrapper = cut_off("wrapper", "child [ as node idle ] await node");
  const Process node = find("node");
  expect_survives(cut_off("other"));
  EXPECT_EQ(listed("--older-than 1h"), "");
  EXPECT_EQ(listed("--older-than 1ms --program 'wrap*'"), "wrapper node");
  EXPECT_EQ(programs(ctl_json("clean --yes --program node")), "node");
  EXPECT_FALSE(node.alive());
  expect_survives(wrapper);
}

TEST_F(Clean, RefusesRulesThatCannotBeRead) {
  expect_survives(cut_off("orphan"));
  write_text("bad.toml", "[[rule]\n");
  EXPECT_HAS(refusal("clean --yes --config bad.toml"), "bad.toml");
}

TEST_F(Clean, TakesOldProcessesThroughTheDaemonUnlessTheyAreKept) {
  const Process old = cut_off("old");
  const Process kept = cut_off("kept");
  expect_survives(cut_off("precious"));
  daemon.start({.config = "[[rule]]\nprogram = \"precious\"\naction = \"keep\"\n"});
  ctl("keep " + pid_of(kept));
  expect_survives(kept);
  EXPECT_EQ(programs(ctl_json("clean --yes")), "old");
  expect_reaped(old, "by-hand");
}

TEST_F(Clean, TakesTheBacklogAndWhatThoroughWouldTake) {
  daemon.start({.flags = "--dry-run"});
  const Process leaked = leak("leaked");
  const Process used = leak("used", "ready until go create out while go [ send ]");
  const Process handed = cut_off("handed", "", "setsid", "pipe-out", 0);
  expect_spared(cut_off("deployed", "null", "setsid", "pipe-out", 0), "root-succeeded");
  // /proc cannot show that it went through nohup, since it no longer ignores the signal.
  play("pipe-out child [ run nohup act default HUP as nohupped idle ] await nohupped");
  expect_survives("nohupped");
  await_state(leaked, "would-reap");
  expect_reported(used, "dry-run");
  write_text("go");

  const std::vector<Orphan> taken = orphans_of(ctl_json("clean --yes"));
  ASSERT_EQ(taken.size(), 2U);
  EXPECT_EQ(taken[0].reason + ' ' + taken[1].reason, "dry-run abandoned");
  EXPECT_EQ(taken[1].root_ending, "exit 0");
  EXPECT_FALSE(leaked.alive());
  expect_reaped(handed, "by-hand");
}

}  // namespace
}  // namespace e2e

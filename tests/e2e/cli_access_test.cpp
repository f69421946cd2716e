// Who may see and do what through the control socket, and how much of it.
#include <sys/socket.h>

#include "cli_support.h"

namespace e2e {
namespace {

class CliAccess : public E2e {
 protected:
  // A failed root and its orphan, both of this user, below a living process of root's.
  static Process leak_as(uid_t uid, const std::string& name, const std::string& before_exec = "") {
    act("as private-launcher child [ uid " + std::to_string(uid) + " as script child [ " +
        before_exec + " as " + name + " idle ] await " + name + " exit 1 ] sleep 600000");
    return find(name);
  }

  // Returns its init.
  static pid_t start_container() {
    spawn({"unshare", "--pid", "--fork", "--mount-proc", "act", "as", "init", "collect"});
    return find("init").pid();
  }

  // The peer's uid is the effective one at connect().
  orphan::UniqueFd connect_as(uid_t uid) const {
    EXPECT_EQ(::seteuid(uid), 0);
    orphan::UniqueFd socket = connect_to(daemon.socket());
    EXPECT_EQ(::seteuid(0), 0);
    return socket;
  }

  static std::string reply_on(const orphan::UniqueFd& socket) {
    std::string reply(4096, '\0');
    reply.resize(std::max<ssize_t>(0, ::recv(socket.get(), reply.data(), reply.size(), 0)));
    return reply;
  }
};

TEST_F(CliAccess, TheFileThatAnotherUsersDescendantWritesIsOnlyForRoot) {
  daemon.start();
  write_text("job.sh", "while :; do echo line; sleep .05; done > payroll.txt");
  play("child [ null child [ run sh job.sh ] uid " + std::to_string(kAlice) +
       " as parent idle ] await parent exit 1");
  const std::string why = "why --json " + pid_of("parent");
  await("its work", [&] { return contains(ctl(why), "payroll"); });
  const std::string own = ctl(why, kAlice);
  EXPECT_HAS(own, "pending");
  EXPECT_LACKS(own, "payroll");
}

TEST_F(CliAccess, AUserSeesOnlyTheirOwnRecordsAndTotals) {
  daemon.start();
  expect_spared(leak_as(kAlice, "a-spared", "setsid listen 3000"), "own-session");
  expect_spared(leak_as(kBob, "b-spared", "setsid listen 3001"), "own-session");
  expect_reaped(leak_as(kAlice, "a-reaped"), "leak");
  expect_reaped(leak_as(kBob, "b-reaped"), "leak");

  EXPECT_EQ(programs(ctl_json("list --all --sort pid")), "a-spared b-spared");
  EXPECT_EQ(programs(ctl_json("list --all", kAlice)), "a-spared");
  EXPECT_EQ(programs(ctl_json("history", kAlice)), "a-reaped");
  EXPECT_EQ(ctl_json("history", kAlice)["total"].number(), 1);
  expect_total_reaped(2);
  EXPECT_EQ(ctl_json("status", kAlice)["totals"]["reaped"].number(), 1);
  EXPECT_EQ(ctl_json("status", 1002)["totals"]["spared"].number(), 0);
  for (const std::string& command :
       {std::string("top"), std::string("tree"), std::string("why :3000"),
        "why " + pid_of("a-spared"), "why " + pid_of("a-reaped"), "tree " + pid_of("a-spared")}) {
    const std::string seen = ctl(command + " --json", kAlice);
    EXPECT_HAS(seen, "\"a-") << command;
    EXPECT_LACKS(seen, "b-spared") << command;
    EXPECT_LACKS(seen, "b-reaped") << command;
    EXPECT_LACKS(seen, "private-launcher") << command;
  }
  EXPECT_HAS(ctl("why " + pid_of("a-spared"), kAlice), "[hidden]");
  for (const std::string& command : {std::string("why :3001"), "why " + pid_of("b-spared"),
                                     "why " + pid_of("b-reaped"), "tree " + pid_of("b-spared")}) {
    EXPECT_LACKS(refusal(command, kAlice), "b-") << command;
  }
}

TEST_F(CliAccess, AnotherUsersRootIsRedactedEverywhere) {
  daemon.start();
  act("as private-root child [ uid 1000 as reaped idle ] child [ uid 1000 setsid as spared idle ] "
      "await reaped await spared exit 3");
  expect_reaped("reaped", "leak");
  expect_spared("spared", "own-session");
  const Json root = orphans_of(ctl_json("list", kAlice)).at(0).json["root"];
  EXPECT_TRUE(root["redacted"].boolean());
  EXPECT_EQ(root["exit_code"].number(), 3);
  EXPECT_HAS(ctl("list", kAlice), "[hidden] (exit 3)");
  for (const std::string& command :
       {std::string("list"), std::string("history"), std::string("top"), std::string("tree"),
        "why " + pid_of("reaped"), "why " + pid_of("spared"), "reap -n " + pid_of("spared"),
        "keep " + pid_of("spared")}) {
    EXPECT_HAS(ctl(command + " --json"), "private-root") << command;
    EXPECT_LACKS(ctl(command + " --json", kAlice), "private-root") << command;
  }
}

TEST_F(CliAccess, AUserKeepsAndReapsOnlyTheirOwn) {
  daemon.start();
  const Process root =
      act("child [ uid 1000 as mine idle ] child [ uid 1001 as theirs idle ] idle");
  ctl("keep " + pid_of("mine"), kAlice);
  EXPECT_LACKS(refusal("keep " + pid_of("theirs"), kAlice), "theirs");
  root.signal(SIGKILL);
  expect_spared("mine", "opt-out");
  expect_reaped("theirs", "leak");

  const Process own = leak_as(kAlice, "own", "setsid");
  expect_spared(leak_as(kBob, "foreign", "setsid"), "own-session");
  for (const char* how : {"reap --yes ", "reap --dry-run "}) {
    EXPECT_LACKS(refusal(how + pid_of("foreign"), kAlice), "foreign");
  }
  await_state(own, "spared");
  ctl("reap --yes " + pid_of(own), kAlice);
  expect_reaped(own, "by-hand");
  outlast_canary();
}

// The middle process is Alice's, and has a child that was born root's.
TEST_F(CliAccess, ReapAndRunStopAtAnotherUsersDescendant) {
  daemon.start();
  act("child [ child [ as privileged idle ] uid 1000 as own idle ] idle");
  expect_survives("privileged");
  EXPECT_LACKS(ctl("reap --yes --json " + pid_of("own"), kAlice), "\"privileged\"");
  expect_reaped("own", "by-hand");

  must_run(
      "orphanctl run -- act child [ as earlier idle ] await earlier uid 1000 "
      "child [ setsid as later idle ] await later");
  expect_reaped("later", "everything");
  expect_spared("earlier", "not-permitted");
  outlast_canary();
}

TEST_F(CliAccess, OnlyRootPausesResumesAndReloads) {
  daemon.start();
  EXPECT_HAS(refusal("pause", kAlice), "root");
  // An ordinary user's `reload` only hands over their own rules.
  daemon.configure("dry_run = true\n");
  EXPECT_HAS(ctl("reload", kAlice), "0 rules of yours");
  EXPECT_EQ(daemon.status()["mode"].text(), "enforce");
  ctl("pause");
  EXPECT_HAS(refusal("resume", kAlice), "root");
  EXPECT_EQ(ctl_json("status", kAlice)["mode"].text(), "paused");
}

TEST_F(CliAccess, APeerInAContainerSeesOnlyItAndUsesItsPids) {
  daemon.start();
  expect_spared(leak("outer-spared", "", "setsid"), "own-session");
  expect_reaped(leak("outer-reaped"), "leak");
  const pid_t inside = start_container();
  must_run("act child [ setsid as inner idle ] await inner exit 1 || true", inside);
  expect_spared(leak("outer-later", "", "setsid"), "own-session");
  const Process inner = find("inner");
  await_state(inner, "spared");
  const std::string local = std::to_string(std::stoi(must_run("pgrep -f '^inner'", inside)));
  ASSERT_NE(local, pid_of(inner));

  const Json listed = ctl_json("list --all", 0, inside);
  ASSERT_EQ(programs(listed), "inner");
  EXPECT_EQ(std::to_string(orphans_of(listed)[0].pid), local);
  EXPECT_HAS(ctl("why " + local, 0, inside), local + " inner idle");
  for (const char* command : {"history", "top", "tree"}) {
    EXPECT_LACKS(ctl(command, 0, inside), "outer") << command;
  }
  EXPECT_LACKS(ctl("tree", 0, inside), "unshare");

  ctl("reap --yes " + local, 0, inside);
  expect_reaped(inner, "by-hand");
  EXPECT_EQ(std::to_string(orphans_of(ctl_json("history", 0, inside)).at(0).pid), local);
  ctl("run -- act child [ setsid as declared idle ] await declared", 0, inside);
  expect_reaped("declared", "everything");
}

TEST_F(CliAccess, APeerInAContainerIsNotGivenTheHostsTotals) {
  daemon.start();
  expect_reaped(leak("outer"), "leak");
  EXPECT_EQ(ctl_json("status", 0, start_container())["totals"]["reaped"].number(), 0);
}

// A container that is given the socket, for `orphanctl run`, must not stop reaping for all.
TEST_F(CliAccess, RootInAContainerCannotPauseOrReloadTheHost) {
  daemon.start();
  const pid_t inside = start_container();
  for (const char* command : {"reload", "resume", "pause"}) {
    EXPECT_EQ(run(std::string("orphanctl ") + command, inside).status, 1) << command;
  }
  EXPECT_EQ(daemon.status()["mode"].text(), "enforce");
}

TEST_F(CliAccess, APeerOutsideTheDaemonsNamespaceCannotNameAProcess) {
  const pid_t inside = start_container();
  daemon.start({.inside = inside});
  must_run("act child [ setsid as inner idle ] await inner exit 1 || true", inside);
  expect_survives("inner");
  const std::string local = std::to_string(std::stoi(must_run("pgrep -f '^inner'", inside)));
  refusal("reap --yes " + local);
  refusal("run -- true");
}

TEST_F(CliAccess, IdleConnectionsOfManyUsersLeaveRoomForRoot) {
  daemon.start();
  const int descriptors = daemon.process().descriptors();
  std::vector<orphan::UniqueFd> idle;
  idle.reserve(432);
  for (int i = 0; i < 32; ++i) idle.push_back(connect_as(kAlice));
  EXPECT_HAS(reply_on(connect_as(kAlice)), "the limit for one user is 32");
  for (int i = 0; i < 400; ++i) idle.push_back(connect_as(2000 + i));
  EXPECT_HAS(reply_on(idle.back()), "all users but root is 192");
  ctl("status");
  EXPECT_LE(daemon.process().descriptors(), descriptors + 290);
  expect_reaped(leak("worker"), "leak");

  EXPECT_HAS(reply_on(idle.front()), "no request within 5s");
  await("the descriptors to be closed",
        [&] { return daemon.process().descriptors() <= descriptors + 4; });
  ctl("status", kAlice);
}

// To pass the rate limit at all, an emulated guest needs its CPU for this alone.
class LoadOnSocket : public CliAccess {};

TEST_F(LoadOnSocket, AFloodIsRefusedAndHarmsNobodyElse) {
  daemon.start();
  std::string reply;
  await("the rate limit", [&] {
    for (int i = 0; i < 100 && !contains(reply, "error"); ++i) {
      const orphan::UniqueFd socket = connect_as(kAlice);
      const std::string line = "{\"command\":\"run\",\"bad\":1}\n";
      ::send(socket.get(), line.data(), line.size(), MSG_NOSIGNAL);
      reply = reply_on(socket);
      if (contains(reply, "bad request")) reply.clear();
    }
    return !reply.empty();
  });
  EXPECT_HAS(reply, "50 a second");
  // Connects, asks and hangs up as fast as it can.
  const Process flood = spawn({"python3", "-c", R"(
import os, socket
os.setuid(1000)
open("flooding", "w").close()
while True:
    with socket.socket(socket.AF_UNIX) as s:
        try:
            s.connect("/run/orphand/orphand.sock")
            s.send(b'{"command":"tree"}\n')
        except OSError:
            pass
)"});
  await("the flood", [] { return exists("flooding"); });
  expect_reaped(leak("worker"), "leak");
  ctl("status");
  ctl("status", kBob);
  EXPECT_TRUE(flood.alive());
}

}  // namespace
}  // namespace e2e

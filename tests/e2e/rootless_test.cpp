// What an ordinary user can do with no daemon, and the group of `clean` that only they can judge.
#include "cli_support.h"

namespace e2e {
namespace {

class Rootless : public E2e {
 protected:
  // As an agent's shell does: in a POSIX session of its own, whose leader then ends.
  static void launch(const std::string& steps, uid_t uid = kAlice) {
    must_run(as_user(uid) + "setsid -w act " + steps + " > /dev/null 2>&1");
  }
  static Process leave(const std::string& name, const std::string& steps = "",
                       const std::string& pipe = "", uid_t uid = kAlice) {
    launch(pipe + " child [ as " + name + ' ' + steps + " idle ] await " + name, uid);
    return find(name);
  }

  // "name: evidence;" for each.
  static std::string forgotten(const std::string& flags = "") {
    std::string text;
    const Json reply = ctl_json("clean --dry-run " + flags, kAlice);
    for (const Json& one : reply["forgotten"].items()) {
      text += one["command"].items().at(0).text() + ": " + one["evidence"].text() + ';';
    }
    return text;
  }

  // Types the answer once the question is on the terminal, after doing `meanwhile`.
  static std::string answer(const std::string& words, const std::string& meanwhile = ":") {
    return run("rm -f screen; (until grep -qs 'numbers such' screen; do sleep .05; done; " +
               meanwhile + "; echo " + words + ") | script -qfec '" + as_user(kAlice) +
               "orphanctl clean' screen")
        .out;
  }
};

TEST_F(Rootless, ListWhyAndTreeShowTheUsersOwnLeftovers) {
  const Process server =
      leave("server", "listen 8123 child [ as worker idle ] await worker", "pipe-out");
  leave("immune", "ignore HUP");
  const Process bobs = leave("bobs", "listen 8124", "", kBob);

  const Output output = run(as_user(kAlice) + "orphanctl list --json");
  EXPECT_HAS(output.err, "no daemon runs");
  EXPECT_EQ(lines_of(output.err).size(), 1U);
  std::string states;
  for (const Orphan& one : orphans_of(Json::parse(output.out)))
    states += one.state + ' ' + one.reason + ';';
  EXPECT_EQ(states, "pending abandoned;pending abandoned;spared nohup;");
  EXPECT_HAS(ctl("why :8123", kAlice), pid_of(server) + " server");
  EXPECT_HAS(ctl("tree " + pid_of(server), kAlice), pid_of("worker") + " worker");
  EXPECT_HAS(refusal("why :8124", kAlice), "no process of yours");
  for (const char* verb : {"why ", "keep ", "tree "}) {
    EXPECT_HAS(refusal(verb + pid_of(bobs), kAlice), "another user's");
  }
  EXPECT_HAS(refusal("reap --yes " + pid_of(bobs), kAlice), "not-permitted");
  EXPECT_HAS(refusal("status", kAlice), "not running");
  expect_survives(bobs);
}

TEST_F(Rootless, WhyNamesTheLeftoverThatHoldsAPipe) {
  const Process shell =
      spawn({"sh", "-c", "setsid act child [ as holder idle ] | act as reader ready drain out"});
  const Process holder = find("holder");
  await("its launcher's end", [&] { return holder.status_field("PPid") == 1; });
  const Json reply = ctl_json("why " + pid_of("reader"));
  EXPECT_EQ(reply["answers"].items().at(0)["blocked_by"].items().at(0).number(), holder.pid());
}

TEST_F(Rootless, KeepCoversLaterChildrenUntilItIsUndone) {
  const Process parent = leave("parent", "ready until go child [ as child idle ]", "pipe-out");
  EXPECT_HAS(refusal("unkeep " + pid_of(parent), kAlice), "was not kept");
  ctl("keep " + pid_of(parent));  // Root's keep holds for the user's commands too.
  write_text("go");
  EXPECT_HAS(refusal("reap --yes " + pid_of("child"), kAlice), "(opt-out)");
  EXPECT_EQ(programs(ctl_json("clean --yes", kAlice)), "");
  EXPECT_EQ(programs(ctl_json("unkeep " + pid_of(parent), kAlice)), "parent child");
  EXPECT_EQ(programs(ctl_json("clean --yes", kAlice)), "parent child");
}

class RootlessPort : public Rootless, public ::testing::WithParamInterface<bool> {};

TEST_P(RootlessPort, ReapTakesTheHoldersTreeAndWaitsForThePort) {
  const bool with_daemon = GetParam();
  if (with_daemon) daemon.start();
  const Process npm = leave("npm",
                            "child [ as sh child [ as vite listen 8123 trap TERM ready signalled "
                            "sleep 500 ] idle ] await vite await sh");
  const Process vite = find("vite");
  // What runs in another POSIX session, as in a terminal of tmux, is a tree of its own.
  expect_survives(leave("multiplexer", "child [ setsid as server listen 8124 idle ] await server"));
  EXPECT_EQ(programs(ctl_json("reap --yes --wait :8123", kAlice)), "npm sh vite");
  EXPECT_FALSE(npm.alive());
  EXPECT_FALSE(vite.alive());
  EXPECT_EQ(programs(ctl_json("reap --yes --wait :8124", kAlice)), "server");
}

INSTANTIATE_TEST_SUITE_P(Daemon, RootlessPort, ::testing::Bool());

TEST_F(Rootless, ListsWhatLooksForgottenAndTakesItOnlyWhenAsked) {
  const Process idle = leave("dev", "ignore HUP listen 8123");
  const Process burner = leave("burner", "spin");
  write_text("go");
  expect_survives(leave("writer", "create out ready while go [ send ]"));
  expect_survives(leave("ssh-agent"));
  expect_survives(leave("vim"));
  launch("child [ env ORPHAND_KEEP=1 as opted idle ] await opted");
  expect_survives("opted");
  launch("child [ setsid name real ready chdir / sleep 999000 ] await real");
  expect_survives("real");

  EXPECT_EQ(forgotten(),
            "dev: its launcher has ended, and it is idle;"
            "burner: its launcher has ended, and it only burns CPU;");
  EXPECT_EQ(ctl("clean --yes", kAlice), "Nothing looks abandoned.\n");
  EXPECT_EQ(run("orphanctl clean --yes --forgotten").status, 2);
  ctl("clean --yes --forgotten --older-than 1h", kAlice);
  EXPECT_TRUE(idle.alive() && burner.alive());
  EXPECT_HAS(ctl("clean --yes --forgotten --older-than 1s", kAlice), "Reaped 2 processes");
  EXPECT_FALSE(idle.alive() || burner.alive());
}

TEST_F(Rootless, AProgramsOwnStateDoesNotHideItButALockThatItAwaitsDoes) {
  write_text("own.toml", "[[rule]]\nprogram = 'browser'\ncounts_as_use = 'all-but-files'\n");
  must_run("touch lock && chmod 666 lock");
  expect_survives(leave("browser", "sleep 2500 create profile send"));
  expect_survives(leave("encoder", "sleep 2500 create video send"));
  act("flock lock name holder idle");
  find("holder");
  expect_survives(leave("queued", "ready flock lock", "pipe-in pipe-out"));
  EXPECT_EQ(forgotten("--config own.toml"), "browser: its launcher has ended, and it is idle;");
}

TEST_F(Rootless, ListsOlderCopiesAndADeletedFolderButNoPool) {
  must_run("mkdir -m 777 worktree");
  const Process editor = spawn({"sh", "-c",
                                "exec " + as_user(kAlice) +
                                    "act repeat 4 [ child [ as worker idle ] ] child [ chdir "
                                    "worktree as watcher sleep 999000 ] "
                                    "repeat 3 [ child [ name fork idle ] child [ as tool idle ] "
                                    "sleep 700 ] as editor idle"});
  find("editor");
  const std::string copy =
      "tool: it is an older one of 3 idle copies under pid " + pid_of(editor) + ';';
  EXPECT_EQ(forgotten(), copy + copy);
  must_run("rmdir worktree");
  EXPECT_EQ(forgotten("--program watcher"),
            "watcher: it is idle, and its working directory was deleted;");
}

TEST_F(Rootless, TheDaemonNamesTheLauncherOfAForgottenTree) {
  daemon.start();
  launch("as agent child [ as dev idle ] await dev");
  const Json reply = ctl_json("clean --dry-run", kAlice);
  EXPECT_EQ(reply["forgotten"].items().at(0)["root"]["command"].items().at(0).text(), "agent");
  const Process dev = find("dev");
  ctl("clean --yes --forgotten --older-than 1ms", kAlice);
  expect_reaped(dev, "by-hand");
}

TEST_F(Rootless, TheUserPicksByNumberFromEitherGroup) {
  const Process first = leave("first", "", "pipe-out");
  const Process second = leave("second", "", "pipe-out");
  const Process third = leave("third");
  const Process fourth = leave("fourth");
  expect_survives(fourth);
  EXPECT_HAS(answer("1 5"), "\"5\" is not a number from 1 to 4");
  EXPECT_HAS(answer("2-3"), "Reaped 2 processes");
  EXPECT_TRUE(first.alive());
  EXPECT_FALSE(second.alive() || third.alive());
  EXPECT_HAS(answer("y"), "Reaped 1 process");
  EXPECT_FALSE(first.alive());
}

TEST_F(Rootless, APickNeverReachesTheNextOwnerOfAPid) {
  const std::string pid = pid_of(leave("shown"));
  leave("other");
  const std::string reuse = "kill " + pid + "; until ! kill -0 " + pid +
                            "; do sleep .01; done; echo $((" + pid +
                            " - 2)) > /proc/sys/kernel/ns_last_pid; " + as_user(kAlice) +
                            "setsid -w act child [ as heir idle ] await heir > /dev/null 2>&1";
  EXPECT_HAS(answer("1", reuse), "1 of them ended or came into use meanwhile");
  EXPECT_EQ(pid_of("heir"), pid);
  expect_survives("heir");
  expect_survives("other");
}

}  // namespace
}  // namespace e2e

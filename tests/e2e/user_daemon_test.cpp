// `orphand --user`, and a user's own rules in the system's daemon.
#include <algorithm>

#include "cli_support.h"

namespace e2e {
namespace {

constexpr uid_t kOwner = 1000;

class WithHome : public E2e {
 protected:
  void SetUp() override {
    E2e::SetUp();
    must_run("mkdir -p home/.config/orphand && chown -R 1000 home");
    ::setenv("HOME", "/run/work/home", 1);
  }

  static void write_rules(const std::string& text) {
    write_text("home/.config/orphand/orphand.toml", text);
  }
  static std::string keeping(const std::string& program) {
    return "[[rule]]\nname = 'mine'\nprogram = '" + program + "'\naction = 'keep'\n";
  }
};

class UserDaemon : public WithHome {
 protected:
  void TearDown() override {
    if (own_.pid() != 0) stop();
    WithHome::TearDown();
  }

  void start(const std::string& flags = "", const std::string& wrapper = "") {
    own_ = spawn(
        {"sh", "-c",
         "exec " + wrapper + " " + as_user(kOwner) + "orphand --user --linger 0 --wind-down " +
             setting(600ms) + " --grace " + setting(1s) + " " + flags},
        {.output = "own.log"});
    await("orphand --user to answer", [&] {
      if (!own_.alive()) throw std::runtime_error("it did not start:\n" + read_text("own.log"));
      return static_cast<bool>(connect_to(socket_));
    });
    ask("status");  // It listens before its configuration is in force.
  }
  void stop() {
    own_.signal(SIGTERM);
    EXPECT_EQ(std::exchange(own_, {}).ending(), "exit 0") << read_text("own.log");
    EXPECT_FALSE(has_sanitizer_report(read_text("own.log"))) << read_text("own.log");
  }

  Json ask(const std::string& command) const {
    return ctl_json(command + " --socket " + socket_, kOwner);
  }

  // With the user's group too, without which /proc would not let that user read it.
  static Process launch(const std::string& steps, uid_t uid = kOwner) {
    return spawn({"sh", "-c", "exec " + as_user(uid) + "act " + steps});
  }
  // On a pipe that nobody is left to read.
  static Process abandon(const std::string& name, const std::string& steps = "",
                         uid_t uid = kOwner) {
    launch("as launcher pipe-out child [ " + steps + " as " + name + " idle ] await " + name, uid)
        .await_end();
    return find(name);
  }
  // Returns a launcher that the daemon has seen running. Its child `name` would be a leak.
  Process known_launcher(const std::string& name) const {
    Process launcher = launch("pipe-out child [ as " + name + " idle ] idle");
    ask("why " + pid_of(name));
    return launcher;
  }
  void outlast_own_canary() {
    EXPECT_EQ(abandon("canary" + std::to_string(++canaries_), "ignore TERM").ending(), "SIGKILL");
  }
  void await_reported(const std::string& name) const {
    await(name + " to be reported", [&] {
      const auto past = orphans_of(ask("history"));
      return std::ranges::any_of(past, [&](const Orphan& one) {
        return one.command.starts_with(name + ' ') && one.state == "would-reap";
      });
    });
  }

  Process own_;
  std::string socket_ = "/tmp/orphand-1000/orphand.sock";
  int canaries_ = 0;
};

TEST_F(UserDaemon, ReapsWhatWasAbandonedAndNamesItsLauncher) {
  start();
  const Process launcher = launch(
      "as editor pipe-out child [ as helper idle ] child [ setsid null as server idle "
      "] idle");
  const Process helper = find("helper");
  const Process of_another = abandon("another", "", 1001);
  const Process opted_out = abandon("opted-out", "env ORPHAND_KEEP=1");
  outlast_own_canary();
  ASSERT_TRUE(helper.alive());
  launcher.signal(SIGKILL);
  EXPECT_EQ(helper.ending(), "SIGTERM");
  outlast_own_canary();
  for (const char* name : {"server", "another", "opted-out"}) expect_survives(name);

  EXPECT_HAS(ctl("history --command helper", kOwner), "editor");
  EXPECT_HAS(ctl("why " + pid_of(helper), kOwner), "editor");
  EXPECT_HAS(ctl("list --all", kOwner), "editor");
  EXPECT_HAS(ctl("top", kOwner), "helper");
  EXPECT_HAS(ctl("status", kOwner), "enforce");
  EXPECT_HAS(ctl("doctor", kOwner), "All is well");
  EXPECT_NE(run("ls home/.local/state/orphand/history-*").out, "");
  EXPECT_NE(run(as_user(1001) + "orphanctl status --socket " + socket_).status, 0);
  EXPECT_HAS(run(as_user(kOwner) + "orphand --user").err, "another daemon is listening");
}

TEST_F(UserDaemon, LeavesWhatComputesOrAwaitsAReply) {
  start();
  play("child [ setsid name database null listen 5432 idle ] await database");
  expect_survives(abandon("asker", "as asker dial 5432 ready receive"));
  expect_survives(abandon("thinker", "as thinker spin"));
  outlast_own_canary();
  outlast_own_canary();
}

TEST_F(UserDaemon, LeavesAServerForAsLongAsClientsCome) {
  write_rules("[[rule]]\nprogram = 'visited'\nwind_down = '3s'\n");
  write_text("go");
  start();
  const Process server = abandon("visited", "as visited listen 8123 ready repeat 9999 [ accept ]");
  act("while go [ dial 8123 hang-up sleep 700 ]");
  for (int i = 0; i < 3; ++i) outlast_own_canary();
  EXPECT_TRUE(server.alive());
  must_run("rm go");
  EXPECT_EQ(server.ending(), "SIGTERM");
}

TEST_F(UserDaemon, FollowsXdgAndRefusesAFolderThatAnotherUserMade) {
  must_run("mkdir -m 700 xdg && chown 1000 xdg");
  socket_ = "/run/work/xdg/orphand/orphand.sock";
  start("", "env XDG_RUNTIME_DIR=/run/work/xdg XDG_STATE_HOME=/run/work/home/state");
  EXPECT_TRUE(exists("home/state/orphand"));
  stop();

  must_run("mkdir -m 777 /tmp/orphand-1000 && chown 1001 /tmp/orphand-1000");
  socket_ = "/run/work/home/.local/state/orphand/run/orphand.sock";
  start();
  EXPECT_HAS(ctl("status", kOwner), "enforce");
}

TEST_F(UserDaemon, HeedsItsOwnersRulesKeepAndPause) {
  write_rules(keeping("first*"));
  start();
  expect_survives(abandon("first"));
  write_rules(keeping("first*|second"));
  EXPECT_HAS(refusal("reload", kOwner), "orphand.toml:3");
  write_rules(keeping("[fs]*"));
  ctl("reload", kOwner);
  expect_survives(abandon("second"));

  const Process launcher = launch("pipe-out child [ as kept idle ] idle");
  ctl("keep " + pid_of("kept"), kOwner);
  launcher.signal(SIGKILL);
  expect_survives("kept");

  ctl("pause", kOwner);
  expect_survives(abandon("paused"));
  await_reported("paused");
  ctl("resume", kOwner);
  outlast_own_canary();
}

// The daemon learns of an end only at its next scan, when the pause is over.
TEST_F(UserDaemon, LeavesWhatWasLeftJustBeforeAResumeButNotJustAfter) {
  start();
  const Process early = known_launcher("before");
  const Process late = known_launcher("after");
  const Process after = find("after");
  expect_survives("before");
  ctl("pause", kOwner);
  early.signal(SIGKILL);
  early.await_end();
  ctl("resume", kOwner);
  late.signal(SIGKILL);
  outlast_own_canary();
  EXPECT_EQ(after.ending(), "SIGTERM");
}

TEST_F(UserDaemon, LeavesWhatWasLeftJustBeforeADryRunEndedButNotJustAfter) {
  write_rules("dry_run = true");
  start();
  const Process early = known_launcher("before");
  const Process late = known_launcher("after");
  const Process after = find("after");
  expect_survives("before");
  write_rules("dry_run = false");
  early.signal(SIGKILL);
  early.await_end();
  ctl("reload", kOwner);
  late.signal(SIGKILL);
  outlast_own_canary();
  EXPECT_EQ(after.ending(), "SIGTERM");
}

TEST_F(UserDaemon, ADryRunAndItsBacklogOutlastARestart) {
  start("--dry-run");
  expect_survives(abandon("backlog"));
  await_reported("backlog");
  stop();
  start();
  EXPECT_EQ(ask("status")["mode"].text(), "dry-run");
  stop();
  start("--no-dry-run");
  outlast_own_canary();
}

TEST_F(UserDaemon, WorksWhereProcHidesOtherUsers) {
  must_run("mount -o remount,hidepid=2 /proc");
  start();
  expect_survives(abandon("wanted", "env ORPHAND_KEEP=1"));
  outlast_own_canary();
}

TEST_F(UserDaemon, WorksUnderAManagerThatAdoptsOrphansAndNeverWaits) {
  start();
  launch(
      "subreaper as manager child [ setsid as launcher pipe-out child [ as helper idle ] await "
      "helper ] child [ null as service idle ] idle");
  find("helper").await_end();
  await("the history to show its end", [&] {
    const auto past = orphans_of(ask("history"));
    return past.size() == 1 && past[0].state == "reaped";
  });
  outlast_own_canary();
  for (const char* name : {"manager", "service"}) expect_survives(name);
}

TEST_F(UserDaemon, OnlyReportsWithoutPidfds) {
  start("", "no-pidfds");
  const Process left = abandon("left");
  await_reported("left");
  EXPECT_HAS(read_text("own.log"), "only reported");
  stop();
  EXPECT_TRUE(left.alive());
  start();
  EXPECT_EQ(left.ending(), "SIGTERM");
}

TEST_F(UserDaemon, BesideTheSystemsNothingIsSignalledTwice) {
  daemon.start({.config = "policy = 'thorough'\nwind_down = '" + setting(1s) + "'\ngrace = '" +
                          setting(4s) + "'"});
  start();
  launch("pipe-out child [ as both trap TERM idle ] await both exit 1");
  EXPECT_EQ(find("both").ending(), "SIGKILL");
  EXPECT_EQ(count_events("both SIGTERM"), 1);
}

TEST_F(UserDaemon, BesideTheSystemsItTakesWhatThatLeavesButNotWhatItKeeps) {
  daemon.start({.config = "[[rule]]\nprogram = 'operators'\naction = 'keep'"});
  start();
  expect_survives(abandon("operators"));
  write_rules(keeping("owners"));
  ctl("reload", kOwner);
  await("its reload", [] { return contains(read_text("own.log"), "reloaded"); });
  expect_survives(abandon("owners"));
  const Process launcher = launch("pipe-out child [ as kept idle ] idle");
  ctl("keep " + pid_of("kept"));
  launcher.signal(SIGKILL);
  expect_survives("kept");
  outlast_own_canary();
  daemon.stop();
  outlast_own_canary();
}

class OwnRules : public WithHome {
 protected:
  static Process leak_as(uid_t uid, const std::string& name) {
    play("uid " + std::to_string(uid) + " child [ as " + name + " idle ] await " + name +
         " exit 1");
    return find(name);
  }
};

TEST_F(OwnRules, ApplyToTheirOwnerOnlyAndOutlastReloadsAndRestarts) {
  daemon.start();
  write_rules(keeping("job*"));
  EXPECT_HAS(ctl("reload", kOwner), "1 rule");
  EXPECT_EQ(expect_spared(leak_as(kOwner, "job1"), "rule").rule, "mine");
  expect_reaped(leak_as(1001, "job2"), "leak");
  expect_reaped(leak_as(0, "job3"), "leak");
  EXPECT_HAS(ctl("config", kOwner), "job*");
  EXPECT_LACKS(ctl("config", 1001), "job*");
  EXPECT_LACKS(read_text(daemon.socket() + ".toml"), "job*");

  ctl("reload");
  expect_spared(leak_as(kOwner, "job4"), "rule");
  daemon.stop();
  daemon.start_again();
  expect_spared(leak_as(kOwner, "job5"), "rule");

  write_rules("[[rule]]\nprogram = 'other'\naction = 'spare'");
  EXPECT_HAS(refusal("reload", kOwner), "orphand.toml:3");
  expect_spared(leak_as(kOwner, "job6"), "rule");
  must_run("rm home/.config/orphand/orphand.toml");
  ctl("reload", kOwner);
  expect_reaped(leak_as(kOwner, "job7"), "leak");
}

TEST_F(OwnRules, ReapMoreButNeverAgainstTheOperator) {
  daemon.start({.config = "[[rule]]\nprogram = 'kept'\naction = 'keep'\n"
                          "[[rule]]\nprogram = 'tried'\ndry_run = true"});
  write_rules("dry_run = false\n[[rule]]\nprogram = '*'\npolicy = 'everything'\ndry_run = false");
  ctl("reload", kOwner);
  play("uid 1000 child [ setsid as detached idle ] await detached exit 1");
  play("uid 1001 child [ setsid as anothers idle ] await anothers exit 1");
  expect_reaped("detached", "everything");
  expect_spared("anothers", "own-session");
  expect_spared(leak_as(kOwner, "kept"), "rule");
  expect_reported(leak_as(kOwner, "tried"), "dry-run");
  ctl("pause");
  expect_reported(leak_as(kOwner, "paused"), "paused");
}

TEST_F(OwnRules, AUsersDryRunKeepsItsBacklogAndHoldsBackNobodyElse) {
  daemon.start({.config = "linger = '1h'"});
  write_rules("dry_run = true");
  ctl("reload", kOwner);
  const Process backlog = leak_as(kOwner, "backlog");
  const Process anothers = leak_as(1001, "anothers");
  write_rules("");
  ctl("reload", kOwner);
  EXPECT_HAS(ctl("status", kOwner), "dry_run is not set");
  EXPECT_LACKS(ctl("status", 1001), "dry_run is not set");
  write_rules("dry_run = false");
  ctl("reload", kOwner);
  daemon.stop();
  daemon.start();
  expect_reaped(anothers, "leak");
  expect_reported(backlog, "dry-run");
  expect_reaped(leak_as(kOwner, "later"), "leak");
}

TEST_F(OwnRules, TheCostliestDoNotHoldUpAnotherUser) {
  daemon.start();
  write_rules("[[rule]]\nprocess = '*" + std::string(500, '?') + "b*'\npolicy = 'everything'");
  ctl("reload", kOwner);
  run(as_user(kOwner) + "act repeat 300 [ child [ setsid sleep 999999 note " +
      std::string(5000, 'a') + " ] ] exit 1");
  expect_reaped(leak_as(1001, "anothers"), "leak");
  daemon.crash();  // A stop would wait for those rules, which takes a minute under a sanitizer.
}

TEST_F(OwnRules, CannotBeChangedWithoutEnd) {
  daemon.start();
  for (int i = 0; i < 10; ++i) {
    write_rules(keeping("job" + std::to_string(i)));
    ctl("reload", kOwner);
  }
  ctl("reload", kOwner);
  write_rules(keeping("last"));
  EXPECT_HAS(refusal("reload", kOwner), "10 times a minute");
  expect_spared(leak_as(kOwner, "job9"), "rule");
}

}  // namespace
}  // namespace e2e

// Each command of orphanctl, against the real daemon.
#include "cli_support.h"

namespace e2e {
namespace {

class Cli : public E2e {
 protected:
  void paste(const std::string& rule) {
    must_run("mkdir -p conf.d");
    write_text("conf.d/pasted.toml", rule.substr(rule.find("[[rule]]")));
    ctl("reload");
    must_run("rm -f *.pid");
  }
};

TEST_F(Cli, ListShowsFiltersAndSorts) {
  daemon.start();
  EXPECT_HAS(ctl("list"), "No orphans");
  expect_spared(leak("zebra", "", "setsid"), "own-session");
  expect_spared(leak("aardvark", "ignore HUP"), "nohup");
  act("child [ as helper idle ] await helper").wait_status();
  expect_spared("helper", "root-succeeded");

  const std::vector<std::string> lines = lines_of(ctl("list"));
  ASSERT_EQ(lines.size(), 3U);
  for (const char* heading : {"PID", "USER", "AGE", "RSS", "COMMAND", "ROOT", "STATE"}) {
    EXPECT_HAS(lines[0], heading);
  }
  EXPECT_TRUE(lines[1].starts_with(pid_of("zebra") + ' ')) << lines[1];
  for (const char* part : {" root ", "zebra idle", "await zebra exit 1 (exit 1)", "own-session"}) {
    EXPECT_HAS(lines[1], part);
  }
  EXPECT_EQ(programs(ctl_json("list --all --sort command")), "aardvark helper zebra");
  EXPECT_EQ(programs(ctl_json("list --sort pid --reverse")), "aardvark zebra");
  EXPECT_EQ(programs(ctl_json("list --reason nohup --user root --state spared")), "aardvark");
  EXPECT_EQ(programs(ctl_json("list --root 'await z*a'")), "zebra");
  EXPECT_EQ(programs(ctl_json("list --user 1000")), "");
}

TEST_F(Cli, StatusHistoryAndTopCountWhatWasReaped) {
  daemon.start();
  EXPECT_HAS(ctl("history"), "Nothing was reaped");
  EXPECT_HAS(ctl("top"), "Nothing has leaked");
  for (const char* name : {"often", "once", "often"}) {
    must_run("rm -f *.pid");
    expect_reaped(leak(name), "leak");
  }
  EXPECT_HAS(ctl("status"), "Mode: enforce");
  EXPECT_HAS(ctl("status"), "3 reaped");
  EXPECT_EQ(programs(ctl_json("history --since 1h")), "often once often");
  EXPECT_EQ(programs(ctl_json("history -n 1")), "often");
  EXPECT_EQ(ctl_json("history -n 1")["total"].number(), 3);
  EXPECT_EQ(programs(ctl_json("history -n 1 --command once")), "once");
  EXPECT_HAS(lines_of(ctl("history")).at(2), "reaped: leak");
  const Json first = ctl_json("top")["programs"].items().at(0);
  EXPECT_EQ(first["program"].text(), "often");
  EXPECT_EQ(first["reaped"].number(), 2);
  EXPECT_GT(first["rss_bytes"].number(), 0);
}

TEST_F(Cli, TreeAndWhyNameAnEndedRoot) {
  daemon.start();
  const Process root = act("child [ setsid as server listen 3000 idle ] await server raise SEGV");
  expect_spared("server", "own-session");
  const std::string tree = ctl("tree " + pid_of("server"));
  EXPECT_HAS(tree, pid_of(root) + " act child");
  EXPECT_HAS(tree, "(SIGSEGV)");
  EXPECT_HAS(tree, "└─" + pid_of("server") + " server listen 3000 idle [spared: own-session]");
  EXPECT_HAS(ctl("tree"), "server listen");
  for (const std::string& target : {pid_of("server"), std::string(":3000")}) {
    const std::string answer = ctl("why " + target);
    EXPECT_HAS(answer, pid_of("server") + " server listen 3000 idle\n");
    EXPECT_HAS(answer, "Root: " + pid_of(root) + " act child");
    EXPECT_HAS(answer, "Ended: SIGSEGV");
  }
  EXPECT_HAS(refusal("why :3001"), "3001");
  EXPECT_HAS(refusal("why 99999"), "99999");
  EXPECT_HAS(refusal("tree 99999"), "99999");
  refusal("why no-such-container");
}

TEST_F(Cli, WhyKnowsAProcessThatIsNoOrphan) {
  daemon.start();
  const Process parent = act("child [ as worker idle ] idle");
  const std::string answer = ctl("why " + pid_of("worker"));
  EXPECT_LACKS(ctl("why 1"), "Parent");
  EXPECT_HAS(answer, "State: running");
  EXPECT_HAS(answer, "Parent: " + pid_of(parent) + " act child");
}

TEST_F(Cli, TheRuleFromWhySparesWhatWasReaped) {
  daemon.start();
  const Process first = leak("plug[in]*");
  expect_reaped(first, "leak");
  const std::string answer = ctl("why " + pid_of(first));
  EXPECT_HAS(answer, "State: reaped (leak)");
  paste(answer);
  expect_spared(leak("plug[in]*"), "rule");
  expect_reaped(leak("plugin"), "leak");
  EXPECT_HAS(ctl("config"), "keep-plug");
  refusal("why --rule " + pid_of("plug[in]*"));
}

TEST_F(Cli, TheRuleFromWhyReapsWhatWasSpared) {
  daemon.start();
  expect_spared(leak("agent", "", "setsid"), "own-session");
  paste(ctl("why --rule " + pid_of("agent")));
  expect_reaped(leak("agent", "", "setsid"), "leak");
  expect_spared(leak("other", "", "setsid"), "own-session");
}

TEST_F(Cli, TheRuleFromWhyReapsWhatASuccessLeft) {
  daemon.start();
  act("child [ as helper idle ] await helper").wait_status();
  expect_spared("helper", "root-succeeded");
  paste(ctl("why --rule " + pid_of("helper")));
  act("child [ as helper idle ] child [ as other idle ] await helper await other").wait_status();
  expect_reaped("helper", "");
  expect_spared("other", "root-succeeded");
}

TEST_F(Cli, ADryRunIsReviewedWithTop) {
  daemon.start({.config = "dry_run = true"});
  expect_reported(leak("wanted"), "dry-run");
  await("its record", [&] { return !daemon.history().empty(); });
  EXPECT_EQ(ctl_json("top")["programs"].items().at(0)["would_reap"].number(), 1);
  daemon.configure("dry_run = false");
  paste(ctl("top"));
  expect_spared(leak("wanted"), "rule");
  expect_reaped(leak("unwanted"), "leak");
}

TEST_F(Cli, ListShowsARowForEachTreeAndSaysWhatItLeftOut) {
  daemon.start({.flags = "--dry-run"});
  expect_reported(
      leak("parent", "child [ as first idle ] child [ as second idle ] await first await second"),
      "dry-run");
  play("child [ as helper idle ] await helper exit 0");
  EXPECT_EQ(lines_of(run("orphanctl list").out).size(), 2U);
  EXPECT_HAS(run("orphanctl list").out, "PROCS");
  EXPECT_HAS(run("orphanctl list").err, "--all adds 1 process");
  EXPECT_EQ(lines_of(run("orphanctl list --processes").out).size(), 4U);
  EXPECT_EQ(daemon.list().size(), 3U);
  const Json user = ctl_json("top --live --by user")["programs"].items().at(0);
  EXPECT_EQ(user["uid"].number(), 0);
  EXPECT_EQ(user["processes"].number(), 4);
}

TEST_F(Cli, APeriodTakesDatesAndTimes) {
  daemon.start();
  expect_reaped(leak("plugin"), "leak");
  const std::string soon = "\"$(date -d '2 minutes' '+%F %R')\"";
  for (const std::string& period :
       {std::string("--since yesterday"), "--since 2020-02-29 --until " + soon,
        std::string("--since $(date -u -d '1 hour ago' +%FT%T.5Z)"),
        std::string("--since $(TZ=JST-9 date -d '1 hour ago' -Iseconds)")}) {
    EXPECT_EQ(programs(ctl_json("history " + period)), "plugin") << period;
  }
  for (const std::string& period : {"--since " + soon, std::string("--until 1h")}) {
    EXPECT_EQ(programs(ctl_json("history " + period)), "") << period;
    EXPECT_HAS(ctl("top --by user " + period), "Nothing has leaked");
    EXPECT_HAS(ctl("replay --config orphand.toml " + period), "Of 0 orphans");
  }
  for (const std::string bad : {"--since 2026-02-30", "--until 25:00", "--since 1h --until 2h"}) {
    EXPECT_EQ(run("orphanctl history " + bad).status, 2) << bad;
  }
}

TEST_F(Cli, WhyNamesTheLeftoverThatHoldsAPipeOrALock) {
  daemon.start();
  const auto blockers = [&](const std::string& pid) {
    std::string all;
    const Json answer = ctl_json("why " + pid)["answers"].items().at(0);
    for (const Json& one : answer["blocked_by"].items()) {
      all += std::to_string(static_cast<int>(one.number()));
    }
    return all;
  };
  play("child [ null as bystander idle ] await bystander exit 0");
  spawn({"sh", "-c", "act child [ as writer idle ] await writer exit 0 | act as reader idle"});
  expect_spared("writer", "root-succeeded");
  EXPECT_EQ(blockers(pid_of("reader")), pid_of("writer"));
  EXPECT_HAS(ctl("why " + pid_of("reader")), "Blocked by: pid " + pid_of("writer"));

  must_run("flock lock sh -c 'sleep 900 & echo $! > holder' > /dev/null 2>&1");
  const Process waiter = spawn({"flock", "lock", "true"});
  await("the holder to be named",
        [&] { return blockers(pid_of(waiter)) + '\n' == read_text("holder"); });
  EXPECT_EQ(blockers(pid_of("bystander")), "");
}

TEST_F(Cli, KeepSparesASubtreeAndNotItsSibling) {
  daemon.start();
  const Process root =
      act("child [ as kept child [ as below idle ] idle ] child [ as sibling idle ] idle");
  find("below");
  find("sibling");
  EXPECT_HAS(ctl("keep " + pid_of("kept")), "Keeping 2 processes");
  root.signal(SIGKILL);
  expect_reaped("sibling", "leak");
  expect_spared("kept", "opt-out");
  expect_survives("below");
  outlast_canary();
  refusal("keep 99999");
}

TEST_F(Cli, ReapNeedsAYesAndOverridesIntentAndDryRun) {
  daemon.start({.flags = "--dry-run"});
  const Process target = leak("target", "child [ as below idle ] await below", "setsid");
  expect_spared(leak("bystander", "", "setsid"), "own-session");
  await_state(target, "spared");
  EXPECT_HAS(refusal("reap " + pid_of(target)), "--yes");
  EXPECT_HAS(ctl("reap --dry-run " + pid_of(target)), "This would reap 2 processes");
  EXPECT_EQ(await_state(target).state, "spared");
  EXPECT_HAS(ctl("reap --yes " + pid_of(target)), "Reaping 2 processes");
  expect_reaped(target, "by-hand");
  expect_reaped("below", "by-hand");
}

TEST_F(Cli, ReapRefusesAnotherProcessThanWasShownAndWhatIsProtected) {
  daemon.start();
  expect_spared(leak("shown", "", "setsid"), "own-session");
  expect_spared(leak("other", "", "setsid"), "own-session");
  const std::string id = ctl_json("reap -n " + pid_of("shown"))["id"].text();
  EXPECT_TRUE(daemon
                  .ask(R"({"command":"reap","confirm":true,"id":")" + id + R"(","pid":)" +
                       pid_of("other") + "}")
                  .has("error"));
  refusal("reap --yes " + pid_of(daemon.process()));
  refusal("reap --yes 1");
  outlast_canary();
}

TEST_F(Cli, RunTakesAllThatItsCommandLeavesAndPassesItsStatusOn) {
  daemon.start();
  must_run("act child [ setsid as plain idle ] await plain");
  EXPECT_EQ(run("orphanctl run -- act child [ setsid as left idle ] await left").status, 0);
  expect_reaped("left", "everything");
  expect_spared("plain", "root-succeeded");
  EXPECT_EQ(run("orphanctl run -- act exit 7").status, 7);
  EXPECT_EQ(run("orphanctl run no-such-program").status, 127);
  EXPECT_EQ(run("orphanctl run /dev/null").status, 126);
  EXPECT_EQ(ctl("run -- ls /proc/self/fd"), must_run("ls /proc/self/fd"));
  daemon.stall();
  EXPECT_HAS(run("orphanctl run --timeout 100ms -- touch ran").err, "was not run");
  daemon.resume();
  EXPECT_FALSE(exists("ran"));
}

TEST_F(Cli, APauseSurvivesARestartAndLeavesNoBacklog) {
  daemon.start();
  EXPECT_HAS(ctl("pause"), "until `orphanctl resume`");
  daemon.crash();
  daemon.start_again();
  EXPECT_HAS(ctl("status"), "Mode: paused");
  expect_reported(leak("meanwhile"), "paused");
  must_run("orphanctl run -- act child [ as declared idle ] await declared");
  expect_reported("declared", "paused");
  ctl("resume");
  daemon.stop();
  daemon.start_again();
  EXPECT_EQ(ctl_json("status")["mode"].text(), "enforce");
  outlast_canary();
}

TEST_F(Cli, APauseEndsByItself) {
  daemon.start();
  EXPECT_HAS(ctl("pause 1h"), " left)");
  EXPECT_FALSE(ctl_json("status")["paused_until"].is_null());
  ctl("pause 50ms");
  await("the end of the pause", [&] { return daemon.status()["mode"].text() == "enforce"; });
  expect_reaped(leak("after"), "leak");
}

TEST_F(Cli, ConfigLoadsBackAndABadReloadIsReported) {
  daemon.start({.config = "policy = \"careful\""});
  must_run(
      "mkdir copy && orphanctl config > copy/a.toml && orphand --check-config --config "
      "copy/a.toml");
  EXPECT_EQ(ctl_json("config")["config"]["policy"].text(), "careful");
  daemon.configure("polcy = 1");
  daemon.allow_warning("polcy");
  EXPECT_HAS(refusal("reload"), "polcy");
  EXPECT_HAS(ctl("status"), "polcy");
  const Output doctor = run("orphanctl doctor");
  EXPECT_EQ(doctor.status, 1);
  EXPECT_HAS(doctor.out, "failure  reload");
}

TEST_F(Cli, DoctorWorksWithAndWithoutADaemon) {
  EXPECT_HAS(ctl("doctor --state-dir orphand.state"), "cure: Run `systemctl start orphand`");
  EXPECT_FALSE(exists("/sys/fs/bpf/orphand") || exists("orphand.state"));
  EXPECT_HAS(ctl("doctor --state-dir /tmp/new", 1000), "lacks CAP_BPF");
  EXPECT_HAS(ctl("doctor --pin-dir /tmp/pins"), "mount -t bpf");
  const Output hidden =
      run("unshare -m sh -c 'mount -t tmpfs none /sys/kernel/btf; orphanctl doctor'");
  EXPECT_EQ(hidden.status, 1);
  EXPECT_HAS(hidden.out, "CONFIG_DEBUG_INFO_BTF");
  write_text("bad.toml", "grace = 5");
  const Output bad = run("orphanctl doctor --json --config bad.toml");
  EXPECT_EQ(bad.status, 1);
  EXPECT_FALSE(Json::parse(bad.out)["ok"].boolean());
  EXPECT_HAS(bad.out, "bad.toml:1");

  daemon.start({.flags = "--dry-run"});
  const std::string report = ctl("doctor --config orphand.toml --state-dir orphand.state");
  EXPECT_HAS(report, "ok       daemon");
  EXPECT_HAS(report, "ok       bpffs");
  EXPECT_HAS(report, "warning  mode");
}

TEST_F(Cli, FindsTheSocketAndGivesUpOnASilentDaemon) {
  daemon.start();
  EXPECT_EQ(run("ORPHAND_SOCKET=/run/none orphanctl status").status, 1);
  must_run("ORPHAND_SOCKET=/run/none orphanctl status --socket " + daemon.socket());
  EXPECT_EQ(run("orphanctl status > /dev/full").status, 1);
  daemon.stall();
  EXPECT_HAS(refusal("status --timeout 100ms"), "did not answer");
  daemon.resume();
  ctl("status");
}

TEST_F(Cli, AZombieIsShownWithItsCure) {
  daemon.start();
  act("pidns child [ as init child [ child [ as plugin idle ] await plugin exit 1 ] idle ] wait");
  await("a zombie", [] { return contains(ctl("history"), "reaped (zombie)"); });
  EXPECT_HAS(run("orphanctl history").err, "shareProcessNamespace");
  EXPECT_HAS(ctl("why " + pid_of("plugin")), "shareProcessNamespace");
}

}  // namespace
}  // namespace e2e

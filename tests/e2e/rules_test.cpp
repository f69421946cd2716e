// The user's rules, the limits on reaping, and reloading.
#include <fmt/format.h>

#include "fixture/fixture.h"

namespace e2e {
namespace {

class Rules : public E2e {
 protected:
  // Reloads by SIGHUP, and waits until the effective configuration shows `sign`.
  void reload(const std::string& config, const std::string& sign) {
    daemon.configure(config);
    daemon.process().signal(SIGHUP);
    await("the reload",
          [&] { return contains(daemon.ask(R"({"command": "config"})")["toml"].text(), sign); });
  }
};

TEST_F(Rules, KeepNeedsAllOfItsKeysToMatch) {
  daemon.start({.config = R"([[rule]]
name = "by-process"
process = "cache *"
action = "keep"
[[rule]]
name = "by-root-and-user"
root = "deployer *"
user = "nobody"
action = "keep")"});
  EXPECT_EQ(expect_spared(leak("cache"), "rule").rule, "by-process");
  expect_reaped(leak("not-cache"), "leak");
  play("uid 65534 as deployer child [ as both idle ] await both exit 1");
  play("as deployer child [ as wrong-user idle ] await wrong-user exit 1");
  play("uid 65534 child [ as wrong-root idle ] await wrong-root exit 1");
  EXPECT_EQ(expect_spared("both", "rule").rule, "by-root-and-user");
  expect_reaped("wrong-user", "leak");
  expect_reaped("wrong-root", "leak");
}

TEST_F(Rules, KeepCanGoByWhatAnOrphanHoldsThroughEveryDoor) {
  const std::string rules =
      "[[rule]]\ncwd = '/run/work/project/*'\naction = 'keep'\n"
      "[[rule]]\nport = 8123\naction = 'keep'\n"
      "[[rule]]\ndevice = '/dev/ptmx'\naction = 'keep'\n";
  must_run("mkdir project");
  write_text("gate.toml", rules);
  // It announces itself first, since it does so in its working directory.
  run("orphanctl run --wait --config gate.toml -- act child [ name in-project ready chdir project "
      "sleep 99999 ] child [ as on-port listen 8123 idle ] child [ as on-pty open /dev/ptmx idle ] "
      "child [ as on-other-port listen 8124 idle ] await on-port await on-pty await on-other-port");
  EXPECT_TRUE(running("on-other-port").empty());
  for (const char* name : {"in-project", "on-port", "on-pty"}) {
    const Process kept = find(name);
    EXPECT_TRUE(kept.alive()) << name;
    kept.signal(SIGKILL);
    kept.await_end();
  }

  daemon.start({.config = "policy = 'everything'\n" + rules});
  expect_spared(leak("project", "ready chdir project"), "rule");
  expect_spared(leak("server", "listen 8123"), "rule");
  expect_spared(leak("terminal", "open /dev/ptmx"), "rule");
  expect_reaped(leak("other", "listen 8124 open /dev/zero"), "everything");
}

TEST_F(Rules, KeepBeatsReportWhichBeatsReap) {
  daemon.allow_warning("\"reap-all\": it changes nothing");
  daemon.start({.config = R"([[rule]]
name = "reap-all"
process = "a*"
action = "reap"
[[rule]]
name = "report-some"
process = "ab*"
action = "report"
[[rule]]
name = "keep-one"
process = "abc*"
action = "keep")"});
  expect_spared(leak("abc"), "rule");
  EXPECT_EQ(expect_reported(leak("ab"), "report").rule, "report-some");
  expect_spared(leak("a-detached", "setsid"), "own-session");
  expect_reaped(leak("a"), "leak");
  outlast_canary();
}

TEST_F(Rules, AnyExitCoversSuccessOfTheOutermostMatchOnly) {
  daemon.start({.config = R"([[rule]]
name = "ci"
root = "sh job.sh"
on = "any-exit"
policy = "everything")"});
  write_text("job.sh", "(act as database idle &)\nact await database until go\nexit 0\n");
  spawn({"sh", "job.sh"});
  const Process database = find("database");
  play("child [ as unrelated idle ] await unrelated exit 0");
  outlast_canary();
  EXPECT_TRUE(database.alive()) << "reaped when a subshell ended";
  write_text("go");
  EXPECT_EQ(expect_reaped(database, "everything").root_ending, "exit 0");
  expect_spared("unrelated", "root-succeeded");
}

TEST_F(Rules, OnSignalCoversSignalsAndTheirExitCodes) {
  daemon.start({.config = R"([[rule]]
name = "interrupted"
root = "tool *"
on = "signal"
policy = "everything")"});
  play("as tool child [ setsid as a idle ] await a raise INT");
  play("as tool child [ setsid as b idle ] await b exit 130");
  play("as tool child [ setsid as c idle ] await c exit 1");
  expect_reaped("a", "everything");
  expect_reaped("b", "everything");
  expect_spared("c", "own-session");
}

TEST_F(Rules, IgnoreMarksLiftsOnlyTheMarksThatItNames) {
  daemon.start({.config = "[[rule]]\nprogram = 'helper*'\nignore_marks = ['own-session']"});
  expect_reaped(leak("helper-detached", "setsid"), "leak");
  expect_spared(leak("helper-immune", "setsid ignore HUP"), "nohup");
  expect_spared(leak("other", "setsid"), "own-session");
}

TEST_F(Rules, CarefulRespectsEvenAnIgnoredMark) {
  daemon.start({.config = "policy = 'careful'\n[[rule]]\nignore_marks = ['own-session']"});
  expect_spared(leak("detached", "setsid"), "own-session");
}

TEST_F(Rules, IgnoringRootSucceededReapsWhatASuccessLeaves) {
  daemon.start({.config = "[[rule]]\nprogram = 'helper'\nignore_marks = ['root-succeeded']"});
  play("child [ as helper idle ] child [ as other idle ] await helper await other exit 0");
  expect_reaped("helper", "");
  outlast_canary();
  expect_survives("other");
}

TEST_F(Rules, ThoroughFalseSparesADaemonWithADeadStdout) {
  daemon.start({.config = "policy = 'thorough'\n[[rule]]\nprogram = 'agent'\nthorough = false"});
  play(
      "pipe-out child [ as agent idle ] pipe-out child [ as helper idle ] "
      "await agent await helper exit 0");
  expect_reaped("helper", "abandoned");
  outlast_canary();
  expect_survives("agent");
}

TEST_F(Rules, ARuleForALauncherHoldsWhenThoroughJudgesAnOuterRoot) {
  daemon.start({.config = R"(policy = "thorough"
[[rule]]
root_program = "starter"
thorough = false
[[rule]]
root_program = "installer"
action = "keep")"});
  std::string steps;
  for (const std::string launcher : {"starter", "installer", "other"}) {
    steps += fmt::format("pipe-out child [ as {0} child [ as of-{0} idle ] await of-{0} ] wait ",
                         launcher);
  }
  play(steps + "exit 0");
  expect_reaped("of-other", "abandoned");
  outlast_canary();
  expect_survives("of-starter");
  expect_survives("of-installer");
}

TEST_F(Rules, OnlyThePostmasterIsSentSigint) {
  daemon.start();
  play("child [ as postgres idle ] await postgres exit 1");
  EXPECT_EQ(expect_reaped("postgres", "leak").signal, "SIGINT");
  play("as postgres child [ name backend idle ] await backend raise KILL");
  EXPECT_EQ(expect_reaped("backend", "leak").signal, "SIGTERM");
}

TEST_F(Rules, SignalAndGraceAreSetPerRule) {
  daemon.start({.config = R"([[rule]]
name = "web"
process = "web *"
signal = "SIGQUIT"
grace = "1h")"});
  const Process web = leak("web", "trap QUIT");
  await_event("web SIGQUIT");
  EXPECT_EQ(leak("other").ending(), "SIGTERM");
  outlast_canary();
  EXPECT_EQ(await_state(web, "reaping").signal, "SIGQUIT");
  expect_survives(web);
}

TEST_F(Rules, LingerAndSplayDelayTheSignal) {
  daemon.start({.config = R"([[rule]]
name = "long-linger"
process = "lingering *"
linger = "1h"
[[rule]]
name = "long-splay"
process = "spread*"
splay = "24h"
[[rule]]
name = "short-splay"
process = "brief *"
splay = "300ms")"});
  const Process lingering = leak("lingering");
  // The wait is random, so one of these might be reaped at once. Both will not.
  const Process first = leak("spread1");
  const Process second = leak("spread2");
  expect_reaped(leak("brief"), "leak");
  outlast_canary();
  expect_pending(lingering);
  EXPECT_TRUE(first.alive() || second.alive());
}

TEST_F(Rules, MaxAgeReapsUnderALiveParent) {
  daemon.start({.config = R"([[rule]]
name = "young"
process = "young *"
user = "root"
max_age = "1h"
[[rule]]
name = "hung-provider"
process = "provider*"
user = "root"
max_age = ")" + setting(1s) +
                          "\""});
  const auto before = Clock::now();
  act("child [ as young idle ] child [ as unmatched idle ] "
      "child [ uid 1000 as provider-of-another idle ] "
      "child [ env ORPHAND_KEEP=1 as provider-kept idle ] "
      "child [ as provider idle ] name controller collect");
  EXPECT_EQ(expect_reaped("provider", "max-age").rule, "hung-provider");
  EXPECT_GE(Clock::now() - before, scaled(1s));
  outlast_canary();
  for (const char* name :
       {"young", "unmatched", "provider-of-another", "provider-kept", "controller"}) {
    expect_survives(name);
  }
}

TEST_F(Rules, AFailureLearntOfTooLateIsOnlyListed) {
  daemon.start({.config = "stale_after = \"" + setting(2s) + "\""});
  daemon.stop();
  const Process old = leak("old");
  ::usleep(scaled(2100ms) / 1us);
  daemon.start_again();
  expect_reported(old, "stale");
  expect_reaped(leak("fresh"), "leak");
}

TEST_F(Rules, TheRateLimitCountsSessionsPerUser) {
  daemon.start({.config = "max_reaps_per_minute = 2"});
  play(
      "child [ as a idle ] child [ as b idle ] child [ as c idle ] await a await b await c exit 1");
  for (const char* name : {"a", "b", "c"}) expect_reaped(name, "leak");
  expect_reaped(leak("second"), "leak");
  expect_reported(leak("third"), "rate-limit");
  daemon.await_log("max_reaps_per_minute");
  play("uid 1000 child [ as other-user idle ] await other-user exit 1");
  expect_reaped("other-user", "leak");
}

TEST_F(Rules, LeavingDryRunByReloadNeverReapsTheBacklog) {
  daemon.start({.config = "dry_run = true"});
  const Process backlog = leak("backlog");
  expect_reported(backlog, "dry-run");
  reload("dry_run = false", "dry_run = false");
  outlast_canary();
  expect_reported(backlog, "dry-run");
}

TEST_F(Rules, LeavingDryRunByRestartNeverReapsTheBacklog) {
  daemon.start({.flags = "--dry-run"});
  const Process judged = leak("judged");
  expect_reported(judged, "dry-run");
  daemon.stop();
  const Process unseen = leak("unseen");
  daemon.start({.flags = "--no-dry-run"});
  outlast_canary();
  expect_reported(judged, "dry-run");
  expect_reported(unseen, "dry-run");
}

TEST_F(Rules, ARuleSeesTheLastOfVeryManyArguments) {
  daemon.start({.config = "[[rule]]\nprocess = '* idle 1 2 * 19999 20000'\naction = 'keep'"});
  run("act child [ run sh -c 'exec act as kept idle $(seq 20000)' ] await kept exit 1");
  run("act child [ run sh -c 'exec act as other idle $(seq 19999)' ] await other exit 1");
  expect_spared("kept", "rule");
  expect_reaped("other", "leak");
}

TEST_F(Rules, AGoodReloadAppliesAndABadOneChangesNothing) {
  const std::string keep = "[[rule]]\nname = \"my-cache\"\nprocess = \"cache*\"\naction = \"keep\"";
  daemon.start();
  expect_reaped(leak("cache1"), "leak");
  reload(keep, "my-cache");
  expect_spared(leak("cache2"), "rule");

  daemon.configure("polcy = \"everything\"");
  daemon.process().signal(SIGHUP);
  EXPECT_TRUE(contains(daemon.await_log("polcy"), "policy"));
  EXPECT_TRUE(contains(daemon.status()["reload_error"].text(), "orphand.toml:5"));
  expect_spared(leak("cache3"), "rule");
  expect_reaped(leak("plugin"), "leak");

  reload("policy = \"careful\"", "policy = \"careful\"");
  EXPECT_TRUE(daemon.status()["reload_error"].is_null());
  expect_reaped(leak("cache4"), "leak");
}

TEST_F(Rules, AnyExitPassesOverASubshellOfAScriptThatHasSinceCalledExec) {
  daemon.start({.config = "[[rule]]\nname = 'ci'\nroot = 'job *'\non = 'any-exit'\n"
                          "policy = 'everything'"});
  const Process job =
      act("as job child [ child [ as helper idle ] await helper ] wait as step idle");
  find("step");
  outlast_canary();
  EXPECT_TRUE(find("helper").alive());
}

TEST_F(Rules, AKeepRuleAddedDuringGraceStopsTheReapAndTheHistorySaysSo) {
  daemon.start({.config = "grace = '1h'"});
  const Process kept = leak(
      "kept", "ignore TERM ready until go child [ default TERM as later idle ] await later exit 1");
  await_state(kept, "reaping");
  daemon.configure("grace = '1h'\n[[rule]]\nname = 'mine'\nprocess = 'kept *'\naction = 'keep'");
  must_run("orphanctl reload");
  EXPECT_EQ(await_state(kept, "spared").reason, "rule");
  write_text("go");
  expect_reaped("later", "leak");  // Its failure is its own again.
  EXPECT_EQ(daemon.history().at(0).state, "spared");
}

TEST_F(Rules, ADryRunsBacklogOutlastsAReloadAndARestart) {
  daemon.start({.config = "dry_run = true\nlinger = '1h'"});
  const Process earlier = leak("earlier");
  daemon.configure("dry_run = false\nlinger = '1h'");
  must_run("orphanctl reload");
  daemon.stop();
  daemon.start();
  expect_reported(earlier, "dry-run");
  expect_reaped(leak("later"), "leak");
}

}  // namespace
}  // namespace e2e

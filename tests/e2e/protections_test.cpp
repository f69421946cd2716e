// An opt-out, a keep, a keep rule and a dry run mean the same to `run`, `clean` and `reap`, whether
// the daemon runs, is stopped, is stalled or was never there.
#include "cli_support.h"

namespace e2e {
namespace {

class Protections : public E2e {
 protected:
  static Process cut_off(const std::string& name, const std::string& steps = "") {
    play("pipe-out child [ as " + name + ' ' + steps + " idle ] await " + name + " exit 1");
    return find(name);
  }

  // A Perl that writes a long title over its arguments and its environment.
  static void write_titled() {
    write_text("titled.pl",
               R"(my $name = shift; $0 = "$name " . "x" x 3000;
                  open my $f, ">", "$name.tmp"; print $f "$$\n"; close $f;
                  rename "$name.tmp", "$name.pid"; sleep 999;)");
  }

  static std::string outcomes(const Json& reply) {
    std::string text;
    for (const Orphan& one : orphans_of(reply)) {
      text +=
          one.command.substr(0, one.command.find(' ')) + ' ' + one.state + ' ' + one.reason + ';';
    }
    return text;
  }
  static std::string reported() { return outcomes(Json::parse(read_text("report.json"))); }

  // Starts a job that leaves `kept` and `left`, and ends once the file `go` exists.
  static Process start_job(const std::string& flags = "") {
    write_text("job",
               "act child [ as kept idle ] await kept child [ as left idle ] await left until go");
    return spawn({"sh", "-c", "exec orphanctl run --report report.json " + flags + " sh job"});
  }
};

TEST_F(Protections, RunFindsAnOptOutUnderATitle) {
  write_titled();
  write_text("job",
             "ORPHAND_KEEP=1 setsid -f perl titled.pl wanted; act await wanted\n"
             "setsid -f perl titled.pl left; act await left");
  must_run(as_user(kAlice) + "orphanctl run --report report.json sh job");
  EXPECT_EQ(reported(), "wanted spared opt-out;left reaped everything;");
  expect_survives("wanted");
}

TEST_F(Protections, CleanAndReapFindAnOptOutUnderATitle) {
  write_titled();
  play("env ORPHAND_KEEP=1 pipe-out child [ run perl titled.pl wanted ] await wanted exit 1");
  play("pipe-out child [ run perl titled.pl left ] await left exit 1");
  const Process left = find("left");
  EXPECT_EQ(programs(ctl_json("clean --yes")), "left");
  EXPECT_FALSE(left.alive());
  EXPECT_HAS(refusal("reap --yes " + pid_of("wanted")), "(opt-out)");
  expect_survives("wanted");
}

TEST_F(Protections, ATitleWithNoCopyOfTheEnvironmentIsUnknown) {
  write_titled();
  must_run(
      "orphanctl run --report report.json sh -c "
      "'env -i A=1 /usr/bin/setsid -f /usr/bin/perl titled.pl bare; act await bare'");
  EXPECT_EQ(reported(), "bare spared unknown;");
  expect_survives("bare");
}

TEST_F(Protections, AKeepHoldsWhileTheDaemonIsStopped) {
  const Process kept = cut_off("kept");
  const Process left = cut_off("left");
  daemon.start();
  ctl("keep " + pid_of(kept));
  daemon.stop();
  EXPECT_EQ(programs(ctl_json("clean --yes")), "left");
  EXPECT_HAS(refusal("reap --yes " + pid_of(kept)), "(opt-out)");
  expect_survives(kept);
}

TEST_F(Protections, AKeepGivenWithNoDaemonHoldsForALaterOneUntilItIsUndone) {
  daemon.start();
  const Process root = act("uid 1000 child [ as kept idle ] child [ as left idle ] idle");
  const Process kept = find("kept");
  const Process left = find("left");
  daemon.stop();
  EXPECT_HAS(ctl("keep " + pid_of(kept)), "Keeping 1 process");
  daemon.start_again();
  root.signal(SIGKILL);
  expect_reaped(left, "leak");
  EXPECT_EQ(await_state(kept).reason, "opt-out");
  ctl("unkeep " + pid_of(kept));
  expect_reaped(kept, "leak");
}

TEST_F(Protections, TheRulesOfAStoppedDaemonHold) {
  expect_survives(cut_off("precious"));
  cut_off("left");
  daemon.start({.config = "[[rule]]\nprogram = 'precious'\naction = 'keep'\n"});
  daemon.stop();
  write_text("other.toml", "grace = '1s'\n");
  EXPECT_EQ(programs(ctl_json("clean --dry-run --config other.toml")), "left");
  EXPECT_EQ(programs(ctl_json("clean --yes")), "left");
}

TEST_F(Protections, ARuleAboutAnUnknownLauncherMakesItsProcessesUnknown) {
  expect_survives(cut_off("worker"));
  cut_off("left");
  write_text("rules.toml",
             "[[rule]]\nroot_program = 'deploy'\nprogram = 'work*'\naction = 'keep'\n");
  EXPECT_EQ(programs(ctl_json("clean --yes --config rules.toml")), "left");
  must_run("mkdir -p .config/orphand && cp rules.toml .config/orphand/orphand.toml");
  EXPECT_HAS(refusal("reap --yes " + pid_of("worker")), "(unknown): its launcher is not known");
}

TEST_F(Protections, RunRespectsAKeepWhenTheDaemonStopsMeanwhile) {
  daemon.start();
  const Process job = start_job();
  ctl("keep " + pid_of("kept"));
  daemon.stop();
  write_text("go");
  EXPECT_EQ(job.ending(), "exit 0");
  EXPECT_EQ(reported(), "kept spared opt-out;left reaped everything;");
  expect_survives("kept");
}

TEST_F(Protections, RunRespectsAKeepThatOnlyALateDaemonKnows) {
  const Process job = start_job();
  const Process kept = find("kept");
  daemon.start();
  daemon.ask(R"({"command":"keep","pid":)" + pid_of(kept) + "}");
  write_text("go");
  EXPECT_EQ(job.ending(), "exit 0");
  EXPECT_EQ(reported(), "kept spared opt-out;left reaped everything;");
  expect_survives(kept);
}

TEST_F(Protections, RunRespectsTheKeepOfAProcessWithAHugeCommandLine) {
  daemon.start();
  write_text(
      "job",
      "long=$(printf %0100000d 0)\n"
      "act child [ as kept idle $long $long $long ] await kept; orphanctl keep $(cat kept.pid)");
  must_run("orphanctl run --fail-on-leak --report report.json sh job");
  EXPECT_EQ(reported(), "kept spared opt-out;");
  outlast_canary();
  expect_survives("kept");
}

TEST_F(Protections, RunNeitherHangsNorReapsWithAStalledDaemon) {
  daemon.start({.flags = "--dry-run"});
  const Process job = start_job("--timeout 1s --fail-on-leak=9");
  ctl("keep " + pid_of("kept"));
  daemon.stall();
  write_text("go");
  EXPECT_EQ(job.ending(), "exit 9");
  daemon.resume();
  EXPECT_EQ(reported(), "kept spared opt-out;left spared unknown;");
  EXPECT_HAS(read_text("report.json"), "nothing was reaped: orphand did not answer");
  expect_survives("kept");
  expect_survives("left");
}

TEST_F(Protections, ADryRunInAGivenFileHolds) {
  write_text("dry.toml", "dry_run = true\n");
  write_text("go");
  EXPECT_EQ(start_job("--config dry.toml").ending(), "exit 0");
  EXPECT_EQ(reported(), "kept would-reap dry-run;left would-reap dry-run;");
  expect_survives("left");

  expect_survives(cut_off("spared"));
  EXPECT_HAS(run("orphanctl clean --yes --config dry.toml").err, "dry_run");
  write_text("partly.toml", "[[rule]]\nprogram = 'spared'\ndry_run = true\n");
  const Process taken = cut_off("taken");
  EXPECT_HAS(ctl("clean --yes --config partly.toml"), "Reaped 1 process");
  EXPECT_FALSE(taken.alive());
}

TEST_F(Protections, CleanReportsAProcessThatWasKeptMeanwhile) {
  write_text("slow.toml", "grace = '4s'\n");
  const Process stubborn = cut_off("stubborn", "trap TERM");
  const Process cleaner =
      spawn({"orphanctl", "clean", "--yes", "--json", "--config", "slow.toml"}, {.output = "said"});
  await_event("stubborn SIGTERM");
  ctl("keep " + pid_of(stubborn));
  EXPECT_EQ(cleaner.ending(), "exit 0");
  EXPECT_EQ(outcomes(Json::parse(read_text("said"))), "stubborn spared opt-out;");
  expect_survives(stubborn);
}

TEST_F(Protections, SeveralCleansSignalEachProcessOnce) {
  write_text("short.toml", "grace = '1s'\n");
  for (const char* name : {"one", "two", "three"}) cut_off(name, "trap TERM");
  must_run(
      "for i in 1 2 3 4; do orphanctl clean --yes --json --config short.toml > said$i & done; "
      "wait");
  size_t claimed = 0;
  for (const char* file : {"said1", "said2", "said3", "said4"}) {
    claimed += orphans_of(Json::parse(read_text(file))).size();
  }
  EXPECT_EQ(claimed, 3U);
  EXPECT_EQ(events().size(), 3U);
}

}  // namespace
}  // namespace e2e

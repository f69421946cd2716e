// What a team needs in order to leave `orphanctl run` on: no lost result, and no false alarm.
#include "cli_support.h"

namespace e2e {
namespace {

class RunGate : public E2e {
 protected:
  void SetUp() override {
    E2e::SetUp();
    write_text("compute.py",
               "import sys, time\n"
               "lines = sys.stdin.readlines()\n"
               "end = time.monotonic() + float(sys.argv[1])\n"
               "while time.monotonic() < end: pass\n"
               "open('result', 'w').writelines(lines)\n");
  }

  static Output gate(const std::string& flags, const std::string& job) {
    write_text("job", job);
    return run("orphanctl run --fail-on-leak=9 --report report.json " + flags + " bash job");
  }
  static std::vector<Orphan> report() { return orphans_of(Json::parse(read_text("report.json"))); }
};

TEST_F(RunGate, WaitsForAStageWhoseInputHasEnded) {
  const Output output = gate("--settle 0s", "echo data > >(/usr/bin/python3 compute.py 2)");
  EXPECT_EQ(output.status, 0) << output.err;
  EXPECT_EQ(read_text("result"), "data\n");
}

TEST_F(RunGate, ReapsAnIdleOneWhoseInputHasEnded) {
  EXPECT_EQ(gate("--settle 1h", "echo data > >(act as left idle); act await left").status, 9);
  EXPECT_TRUE(running("left").empty());
}

TEST_F(RunGate, LetsAStageFinishOnceTheLeakThatFeedsItHasGone) {
  const Output output = gate(
      "",
      "{ echo data; act child [ as left idle ] await left; } > >(/usr/bin/python3 compute.py 1)");
  EXPECT_EQ(output.status, 9);
  EXPECT_EQ(programs(Json::parse(read_text("report.json"))), "left");
  EXPECT_EQ(read_text("result"), "data\n");
}

TEST_F(RunGate, GivesOtherWorkTheTimeToSettleAndNoMore) {
  EXPECT_EQ(gate("--settle 1m", "/usr/bin/python3 compute.py 2 &").status, 0);
  EXPECT_TRUE(exists("result"));
  EXPECT_EQ(gate("--settle 1s", "act child [ as left spin ] await left").status, 9);
  EXPECT_TRUE(running("left").empty());
}

TEST_F(RunGate, ASignalToTheGroupArrivesOnceAndIsNotRepeated) {
  write_text("job", "act as apply trap TERM ready signalled sleep 2000 note saved; :");
  const Process job = spawn({"setsid", "orphanctl", "run", "--fail-on-leak", "sh", "job"});
  find("apply");
  await("the witness", [] { return run("pgrep -x witness").status == 0; });
  ASSERT_EQ(::kill(-job.pid(), SIGTERM), 0);
  EXPECT_EQ(job.ending(), "SIGTERM");
  EXPECT_EQ(events(), (std::vector<std::string>{"apply SIGTERM", "apply saved"}));
}

TEST_F(RunGate, TheCommandGetsEachSignalOnce) {
  const Process job = spawn({"setsid", "orphanctl", "run", "--wait", "act", "as", "command", "trap",
                             "USR1", "trap", "USR2", "idle"});
  const Process command = find("command");
  await("the witness", [] { return run("pgrep -x witness").status == 0; });
  // Stopped, it cannot pass the signal on so soon that the two would merge into one.
  job.signal(SIGSTOP);
  ASSERT_EQ(::kill(-job.pid(), SIGUSR1), 0);
  await_event("command SIGUSR1");
  job.signal(SIGCONT);
  job.signal(SIGUSR2);
  await_event("command SIGUSR2");
  EXPECT_EQ(count_events("command SIGUSR1"), 1);
  job.signal(SIGUSR1);
  await("a signal to `run` alone", [] { return count_events("command SIGUSR1") == 2; });
}

TEST_F(RunGate, AnAllowedProgramStaysEvenWithADaemon) {
  daemon.start();
  const std::string job =
      "act child [ as cache child [ as worker idle ] idle ] await worker await cache";
  EXPECT_EQ(gate("--allow other --allow 'cach*'", job).status, 0);
  outlast_canary();
  expect_survives("cache");
  expect_survives("worker");
  EXPECT_EQ(gate("--allow other", "act child [ as left idle ] await left").status, 9);
}

TEST_F(RunGate, ASharedAgentIsNoLeakEvenIfItHidesItsMemory) {
  write_text("job", "ssh-agent > agent");
  const Output output =
      run(as_user(kAlice) + "orphanctl run --fail-on-leak --report report.json sh job");
  EXPECT_EQ(output.status, 0) << output.err;
  EXPECT_EQ(report().at(0).reason, "rule");
}

TEST_F(RunGate, ATmuxServerStaysOnlyIfItHasAnotherSession) {
  EXPECT_EQ(gate("", "tmux -S own new -d act as pane idle; act await pane").status, 9);
  EXPECT_TRUE(running("pane").empty());

  const Process other =
      spawn({"sh", "-c", "act await first; tmux -S shared new -d act as second idle"});
  EXPECT_EQ(gate("", "tmux -S shared new -d act as first idle; act await second").status, 0);
  expect_survives("second");
}

TEST_F(RunGate, TheTimeLimitShowsWhereTheJobHangsAndEndsIt) {
  const Output output = gate("--time-limit 2s", "act child [ as holder idle ] | cat");
  EXPECT_EQ(output.status, 124);
  EXPECT_HAS(output.err, "- bash job (pid ");
  EXPECT_HAS(output.err, "): waiting for a child\n");
  EXPECT_HAS(output.err, "): reading a pipe that pid " + read_text("holder.pid").substr(0, 1));
  EXPECT_TRUE(running("holder").empty());
  EXPECT_HAS(read_text("report.json"), "the time limit of 2s was reached");
  EXPECT_EQ(gate("--time-limit 1m", "exit 3").status, 3);
}

TEST_F(RunGate, SaysWhenItIsNotWhatItSeems) {
  EXPECT_HAS(run("orphanctl run --timeout 10m --wait true").err, "use --time-limit");
  EXPECT_HAS(run("ORPHAND_KEEP=1 orphanctl run --wait true").err, "set for the whole job");
  EXPECT_EQ(run("ORPHAND_KEEP=0 orphanctl run --wait true").err, "");
}

TEST_F(RunGate, AReportIsPrivateAndNeverStale) {
  write_text("report.json", "old");
  EXPECT_EQ(gate("", "kill -KILL $PPID; sleep 9").status, 128 + SIGKILL);
  EXPECT_FALSE(exists("report.json"));
  gate("", "echo early > report.json");
  EXPECT_EQ(must_run("stat -c %a report.json"), "600\n");
  EXPECT_EQ(must_run("orphanctl run --report - echo first"),
            "first\n{\"schema\":1,\"orphans\":[]}\n");
  EXPECT_FALSE(exists("-"));
  EXPECT_HAS(must_run("echo kept > log; orphanctl run --report /dev/stdout true >> log; cat log"),
             "kept\n{");
}

TEST_F(RunGate, NamesTheTestThatLeaked) {
  write_text(
      "job",
      "PYTEST_CURRENT_TEST='t.py::test_a[x y] (call)' act child [ as one idle ] await one\n"
      "NEXTEST_BINARY_ID=shop NEXTEST_TEST_NAME=db::opens act child [ as two idle ] await two\n"
      "BATS_TEST_FILENAME=/t/a.bats BATS_TEST_DESCRIPTION=serves act child [ as three idle ] await "
      "three\n"
      "act child [ as four idle ] await four");
  must_run("orphanctl run --report report.xml sh job");
  for (const char* name :
       {"t.py::test_a[x y]", "shop db::opens", "a.bats: serves", "leftover 4: four"}) {
    EXPECT_HAS(read_text("report.xml"), "name=\"" + std::string(name) + '"');
  }
}

TEST_F(RunGate, GitHubGetsNoMoreWarningsThanItShows) {
  const Output output =
      run("GITHUB_ACTIONS=true orphanctl run --wait act repeat 25 [ child [ run sleep 999 ] ]");
  const auto is_warning = [](const std::string& line) { return line.starts_with("::warning"); };
  EXPECT_EQ(std::ranges::count_if(lines_of(output.err), is_warning), 10);
  EXPECT_HAS(output.err, "::16 more, which the log names: 16 sleep\n");
}

TEST_F(RunGate, PlainRunCleansUpByItselfWithNoDaemon) {
  EXPECT_HAS(run("orphanctl run act child [ as left idle ] await left").err, "reaped with SIGTERM");
  EXPECT_TRUE(running("left").empty());
}

}  // namespace
}  // namespace e2e

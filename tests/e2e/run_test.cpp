// `orphanctl run` with the flags that make it stay. A test has no daemon unless it starts one.
#include <sys/wait.h>

#include "cli_support.h"

namespace e2e {
namespace {

class Run : public E2e {
 protected:
  static std::string gate(const std::string& flags = "") {
    return "orphanctl run --report report.json " + flags + " -- ";
  }
  static std::vector<Orphan> report() { return orphans_of(Json::parse(read_text("report.json"))); }

  // As in "reaped everything SIGTERM".
  static std::string outcome(const std::string& name) {
    const Orphan orphan = reported(name);
    return orphan.state + ' ' + orphan.reason + (orphan.signal.empty() ? "" : ' ' + orphan.signal);
  }
  static Orphan reported(const std::string& name) {
    for (const Orphan& orphan : report()) {
      if (orphan.command.starts_with(name + ' ')) return orphan;
    }
    throw std::runtime_error(name + " is not in " + read_text("report.json"));
  }
  static bool runs(const std::string& name) { return !running(name).empty(); }
};

TEST_F(Run, FindsAllThatDetachedAndSparesWhatOptedOut) {
  const Output output =
      run(as_user(1000) + gate("--fail-on-leak=9") +
          "env -i /run/bin/act child [ setsid child [ as server listen 8123 idle ] ] await server "
          "child [ as threads thread [ idle ] thread-exit 0 ] await threads "
          "child [ env ORPHAND_KEEP=1 as wanted idle ] await wanted");
  EXPECT_EQ(output.status, 9) << output.err;
  EXPECT_FALSE(runs("server"));
  EXPECT_EQ(outcome("server"), "reaped everything SIGTERM");
  EXPECT_EQ(outcome("threads"), "reaped everything SIGTERM");
  EXPECT_EQ(outcome("wanted"), "spared opt-out");
  expect_survives("wanted");
  const Json holds = reported("server").json["holds"];
  ASSERT_EQ(holds["ports"].items().size(), 1U);
  EXPECT_EQ(holds["ports"].items()[0].number(), 8123);
  EXPECT_EQ(holds["cwd"].text(), "/run/work");
  EXPECT_HAS(output.err, "holding port 8123, ");
}

TEST_F(Run, AHelperThatEndsByItselfIsNoLeak) {
  const Output output = run(gate("--fail-on-leak") + "act child [ sleep 20 ]");
  EXPECT_EQ(output.status, 0);
  EXPECT_EQ(output.err, "");
  EXPECT_EQ(read_text("report.json"), "{\"schema\":1,\"orphans\":[]}\n");
}

TEST_F(Run, ADryRunFailsTheJobButSignalsNothing) {
  EXPECT_EQ(run(gate("-n --fail-on-leak") + "act child [ as left idle ] await left").status, 1);
  EXPECT_EQ(outcome("left"), "would-reap dry-run");
  expect_survives("left");
}

TEST_F(Run, LeavesWhatItsShellHadStarted) {
  must_run("act until go child [ as earlier idle ] & exec " + gate() +
           "act write go now await earlier child [ as later idle ] await later");
  EXPECT_EQ(programs(Json::parse(read_text("report.json"))), "later");
  expect_survives("earlier");
}

TEST_F(Run, KillsWhatForksWhileItIsReaped) {
  must_run(gate("--settle 0s --grace 200ms") +
           "act child [ as forker ignore TERM ready repeat 9999 [ child [ idle ] sleep 100 ] ] "
           "await forker");
  EXPECT_EQ(outcome("forker"), "reaped everything SIGKILL");
  EXPECT_FALSE(runs("forker"));
}

TEST_F(Run, WorksAsPidOneAndInsideItself) {
  const Output output = run("unshare --pid --fork --mount-proc " + gate() +
                            "orphanctl run --wait -- act child [ as left idle ] await left exit 3");
  EXPECT_EQ(output.status, 3);
  EXPECT_HAS(output.err, "): reaped with SIGTERM");
  EXPECT_TRUE(report().empty());
}

TEST_F(Run, ReportsWhatItMayNotSignal) {
  const Output output =
      run("setpriv --reuid 1000 --inh-caps +setuid --ambient-caps +setuid " +
          gate("--fail-on-leak") + "act child [ uid 1001 as other idle ] await other");
  EXPECT_EQ(output.status, 1) << output.err;
  EXPECT_EQ(outcome("other"), "spared not-permitted");
  expect_survives("other");
}

TEST_F(Run, TakesAnInstallersServerButNotWhatARuleKeeps) {
  write_text("rules.toml", "[[rule]]\nprogram = 'wanted'\naction = 'keep'\n");
  write_text("npm",
             "act child [ as server idle ] await server child [ as wanted idle ] await wanted");
  must_run(gate("--config rules.toml") + "sh npm install");
  EXPECT_EQ(outcome("server"), "reaped everything SIGTERM");
  EXPECT_EQ(outcome("wanted"), "spared rule");
  expect_survives("wanted");
}

TEST_F(Run, ADaemonNamesTheLauncherAndItsKeepHolds) {
  daemon.start();
  write_text("job",
             "act as launcher child [ as left idle ] await left child [ as kept idle ] await kept\n"
             "orphanctl keep $(cat kept.pid)");
  const Output output = run(gate() + "sh job");
  EXPECT_HAS(output.err, "launched by launcher child");
  EXPECT_EQ(reported("left").json["launcher"]["exit_code"].number(), 0);
  EXPECT_EQ(outcome("left"), "reaped everything SIGTERM");
  EXPECT_EQ(outcome("kept"), "spared opt-out");
  expect_survives("kept");
}

TEST_F(Run, WarnsIfTheDaemonWillNotAct) {
  daemon.start();
  EXPECT_EQ(run("orphanctl run true").err, "");
  ctl("pause");
  EXPECT_HAS(run("orphanctl run true").err, "orphand is paused");
}

TEST_F(Run, EndsAsItsCommandDid) {
  EXPECT_EQ(spawn({"orphanctl", "run", "--wait", "act", "raise", "USR2"}).ending(), "SIGUSR2");
  EXPECT_EQ(run("orphanctl run --wait no-such-program").status, 127);
  EXPECT_EQ(run("orphanctl run --wait /dev/null").status, 126);
  EXPECT_EQ(run("orphanctl run --fail-on-leak=0 true").status, 2);
  EXPECT_EQ(run("orphanctl run --report no/folder true").status, 1);
}

TEST_F(Run, ASignalCutsTheGracePeriodShort) {
  const Process job =
      act("run orphanctl run --grace 1h act child [ as left trap TERM idle ] await left");
  const Process left = find("left");
  await_event("left SIGTERM");
  EXPECT_TRUE(left.alive());
  job.signal(SIGTERM);
  EXPECT_EQ(job.ending(), "SIGTERM");
  EXPECT_FALSE(left.alive());
}

TEST_F(Run, CommandsStayTextAndSecretsAreMasked) {
  write_text("job",
             R"sh(name=$(printf '<a>&"%%0A\n::error::\033##[error]')
           PYTEST_CURRENT_TEST=$name bash -c 'exec -a "$0" act child [ name left idle --password=hunter2 ] await left' "$name")sh");
  const Output output = run("GITHUB_ACTIONS=true orphanctl run --report report.xml sh job");
  const std::string escaped = "<a>&\"%250A\\n::error::\\x1b##\\x5berror]";
  EXPECT_HAS(output.err, "\n::warning title=Leftover process::<a>&\"%250A\\n");
  EXPECT_HAS(output.err, "started by the test " + escaped + '\n');
  EXPECT_HAS(must_run("/usr/bin/python3 -c 'import xml.etree.ElementTree as x; "
                      "print(x.parse(\"report.xml\").find(\".//failure\").text)'"),
             "started by the test <a>&\"%0A\\n::error::\\x1b##[error]");
  EXPECT_LACKS(output.err + read_text("report.xml"), "hunter2");
}

TEST_F(Run, IsAsFaithfulOnATerminalAsNoWrapper) {
  const std::string play = "/usr/bin/python3 /run/source/tests/e2e/job_control.py ";
  const std::string seen = "stopped by SIGTSTP\nread hello\nSIGINT came 1 time\nended by SIGQUIT\n";
  EXPECT_EQ(must_run(play + "env"), seen);
  EXPECT_EQ(must_run(play + "orphanctl run --wait --"), seen);
}

}  // namespace
}  // namespace e2e

// What an operator learns from the history, and what a victim's owner is told.
#include <fcntl.h>
#include <unistd.h>

#include "cli_support.h"

namespace e2e {
namespace {

class History : public E2e {
 protected:
  static Process leak_as(uid_t uid, const std::string& name, const std::string& before_exec = "") {
    play("uid " + std::to_string(uid) + " child [ " + before_exec + " as " + name +
         " idle ] await " + name + " exit 1");
    return find(name);
  }

  static Json record_of(const Process& process, const std::string& command = "history") {
    Json found;
    await("a record of " + process.name(), [&] {
      for (const Orphan& one : orphans_of(ctl_json(command))) {
        if (one.pid == process.pid()) found = one.json;
      }
      return !found.is_null();
    });
    return found;
  }

  static void await_outcome(const Process& process, const std::string& outcome) {
    await(process.name() + " to be " + outcome, [&] {
      const Json record = record_of(process);
      return record.has("outcome") && record["outcome"].text() == outcome;
    });
  }

  // It has been accepted once it shows a leak that came after its start.
  Process follow(const std::string& file, const std::string& flags, uid_t uid = 0) {
    Process follower =
        spawn({"sh", "-c",
               "exec " + (uid == 0 ? "" : as_user(uid)) + "orphanctl history --follow " + flags},
              {.output = file, .errors = file + ".err"});
    await("the follower", [&] {
      expect_reaped(leak_as(uid, "probe" + std::to_string(++probes_)), "leak");
      return contains(read_text(file), "probe");
    });
    return follower;
  }

 private:
  int probes_ = 0;
};

TEST_F(History, AFollowerGetsEachNewRecordThatItMaySee) {
  daemon.start();
  expect_reaped(leak("earlier"), "leak");
  const Process root = follow("root", "--json --all");
  const Process alice = follow("alice", "--json", kAlice);
  const Process filtered = follow("filtered", "--user 0");
  expect_spared(leak_as(kAlice, "daemon", "setsid"), "own-session");
  expect_reaped(leak_as(kBob, "bobs"), "leak");
  expect_reaped(leak_as(kAlice, "hers", "env TOKEN=hunter2"), "leak");
  expect_reaped(leak("last"), "leak");
  await("the last records", [&] {
    return contains(read_text("root"), "last") && contains(read_text("alice"), "hers") &&
           contains(read_text("filtered"), "last");
  });

  const auto names = [](const std::string& file) {
    std::string all;
    for (const std::string& line : lines_of(read_text(file))) {
      const std::string name = Json::parse(line)["command"].items().at(0).text();
      if (!name.starts_with("probe")) all += name + ' ';
    }
    return all;
  };
  EXPECT_EQ(names("root"), "daemon bobs hers last ");
  EXPECT_EQ(names("alice"), "hers ");
  EXPECT_LACKS(read_text("alice") + read_text("root"), "hunter2");
  EXPECT_HAS(read_text("filtered"), "reaped: leak");
  EXPECT_LACKS(read_text("filtered"), "bobs");

  daemon.stop();
  for (const Process& follower : {root, alice, filtered}) EXPECT_EQ(follower.ending(), "exit 1");
  EXPECT_HAS(read_text("root.err"), "orphand closed the connection");
  EXPECT_EQ(run("orphanctl history --follow --since 1h").status, 2);
}

TEST_F(History, ReplayShowsWhatAnotherFileWouldChangeAndSignalsNothing) {
  daemon.start();
  const Process reaped = leak("plugin");
  const Process spared = leak("daemon", "", "setsid");
  expect_reaped(reaped, "leak");
  expect_spared(spared, "own-session");
  EXPECT_EQ(programs(ctl_json("history")), "plugin");
  EXPECT_EQ(record_of(spared, "history --all")["reason"].text(), "own-session");

  write_text(
      "new.toml",
      "linger = '0s'\npolicy = 'everything'\n[[rule]]\nprogram = 'plugin'\naction = 'keep'\n");
  EXPECT_EQ(record_of(reaped, "replay --config new.toml")["state"].text(), "spared");
  EXPECT_EQ(record_of(spared, "replay --config new.toml")["state"].text(), "reaped");
  EXPECT_EQ(record_of(spared, "replay --config new.toml")["was"].text(), "spared");
  EXPECT_HAS(ctl("replay --config orphand.toml"), "Of 2 orphans replayed, 0 would change.");
  EXPECT_HAS(refusal("replay --config new.toml", kAlice), "sudo");
  EXPECT_HAS(refusal("replay --config missing.toml"), "missing.toml");

  daemon.stop();
  must_run("sed -i '/^{\"evidence\"/d' orphand.state/history-*.jsonl");
  EXPECT_HAS(ctl("replay --config new.toml --state-dir orphand.state"),
             "2 more records have no stored evidence");
}

TEST_F(History, ADryRunSaysWhyAndWhatBecameOfEachAlsoAcrossARestart) {
  daemon.start({.flags = "--dry-run"});
  const Process idle = leak("idler");
  const Process ending = leak("ending");
  const Process server = leak("server", "listen 8123");
  for (const Process& one : {idle, ending, server}) await_outcome(one, "running");
  EXPECT_EQ(record_of(idle)["reason"].text(), "dry-run");
  EXPECT_EQ(record_of(idle)["cause"].text(), "leak");
  EXPECT_HAS(ctl("history --reason leak"), "would-reap: leak, running");

  ending.signal(SIGTERM);
  await("the time of its end", [&] { return !record_of(ending)["outcome_at"].is_null(); });
  EXPECT_EQ(record_of(ending)["outcome_detail"].text(), "SIGTERM");
  daemon.crash();
  daemon.start_again();
  await("its use", [&] {
    play("dial 8123");
    return record_of(server)["outcome"].text() == "used";
  });
  await_outcome(ending, "ended");
  await_outcome(idle, "running");
  EXPECT_HAS(ctl("top"), "1 used, 1 ended without being used, 1 still running unused");
}

TEST_F(History, AJobThatWentOnToFinishCountsAsUsedAndGetsTheRule) {
  daemon.start({.config = "horizon = '0s'", .flags = "--dry-run"});
  must_run("mkfifo hold; echo 'read line < hold' > job.sh");
  run("act child [ null run sh job.sh ] sleep 100 exit 1");
  const std::vector<Process> killed = {leak("first"), leak("second")};
  await("their records", [&] { return daemon.history().size() == 3; });
  must_run("echo > hold");
  for (const Process& one : killed) one.signal(SIGTERM);
  for (const Process& one : killed) await_outcome(one, "ended");
  await("the job's outcome", [&] { return contains(ctl("top"), "1 used, 2 ended"); });
  EXPECT_HAS(ctl("history --json"), "it went on to finish");
  EXPECT_HAS(ctl("top"), "program = \"job.sh\"");
}

TEST_F(History, ASleepThatRunsOutHasEndedUnlessItsScriptWentOn) {
  daemon.start({.config = "horizon = '0s'", .flags = "--dry-run"});
  write_text("job.sh", "sleep 4; : > done");
  run("act child [ null run sleep 4 ] sleep 100 exit 1");
  run("act child [ null run sh job.sh ] sleep 100 exit 1");
  await("their outcomes", [&] { return contains(ctl("top"), "2 used, 1 ended"); });
}

TEST_F(History, ARecordSaysWhatItsProcessHeld) {
  daemon.start({.config = "linger = \"" + setting(1s) + '"'});
  const Process server = leak("server", "listen 8124 chdir .");
  const Json holds = expect_reaped(server, "leak").json["holds"];
  EXPECT_EQ(holds["ports"].items().at(0).number(), 8124);
  EXPECT_GT(holds["pss_bytes"].number(), 0);
  EXPECT_EQ(holds["cwd"].text() + '\n', must_run("pwd -P"));
  EXPECT_EQ(ctl_json("top")["programs"].items().at(0)["holds"]["ports"].items().size(), 1U);
}

TEST_F(History, RecordArgumentsOffLeavesOnlyNamesInTheFilesAndTheLog) {
  daemon.start({.config = "record_arguments = false"});
  expect_reaped(leak("plugin", "env PRIVATE=1"), "leak");
  await("the evidence",
        [] { return contains(must_run("cat orphand.state/history-*"), "{\"evidence\""); });
  EXPECT_LACKS(must_run("cat orphand.state/history-*") + daemon.await_log("plugin"), "PRIVATE");

  daemon.configure("");
  ctl("reload");
  EXPECT_HAS(expect_reaped(leak("second", "env PUBLIC=1"), "leak").command, "PUBLIC=1");
}

// A terminal that a session of `user` runs on.
class Terminal {
 public:
  Terminal(uid_t owner, uid_t user) : user_(user) {
    if (::unlockpt(master_.get()) != 0) throw std::runtime_error("no terminal");
    path_ = ::ptsname(master_.get());
    must_run("chmod 600 " + path_ + "; chown " + std::to_string(owner) + ' ' + path_);
  }

  // With nothing on the terminal itself, as a plugin is.
  Process leak(const std::string& name) const {
    spawn({"sh", "-c",
           "exec setsid -c act uid " + std::to_string(user_) + " child [ child [ null as " + name +
               " idle ] await " + name + " exit 1 ] sleep 900000 <>" + path_});
    return find(name);
  }

  const std::string& screen() {
    std::string chunk(4096, '\0');
    const ssize_t got = ::read(master_.get(), chunk.data(), chunk.size());
    return screen_ += chunk.substr(0, std::max<ssize_t>(got, 0));
  }

 private:
  orphan::UniqueFd master_{::posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)};
  uid_t user_;
  std::string path_;
  std::string screen_;
};

TEST_F(History, AReapIsToldToTheTerminalOnlyIfThatIsItsUsers) {
  daemon.start({.config = "notify = false"});
  Terminal silenced(kAlice, kAlice);
  expect_reaped(silenced.leak("unsaid"), "leak");
  daemon.configure("");
  ctl("reload");

  Terminal foreign(kBob, kAlice);
  Terminal own(kAlice, kAlice);
  expect_reaped(foreign.leak("stray"), "leak");
  const Process plugin = own.leak("plug\x1bin");
  expect_reaped(plugin, "leak");
  await("the notice", [&] { return contains(own.screen(), "`\r"); });
  EXPECT_HAS(
      own.screen(),
      "orphand: reaping plug\\x1bin, left by act (exit 1); see `orphanctl why " + pid_of(plugin));
  EXPECT_EQ(foreign.screen(), "");
  EXPECT_EQ(silenced.screen(), "");
}

}  // namespace
}  // namespace e2e

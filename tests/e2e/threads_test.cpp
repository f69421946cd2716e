// A process ends with its last thread, once, with the status that wait() reports.
#include "fixture/fixture.h"

namespace e2e {
namespace {

class Threads : public E2e {
 protected:
  static void await_leader_exit(const Process& process) {
    const std::string path = "/proc/" + std::to_string(process.pid()) + "/status";
    await("the leader to exit", [&] { return contains(read_text(path), "(zombie)"); });
  }

  // The verdict must agree with what the root's parent is told.
  void expect_verdict_follows_wait(const Process& root, const std::string& child) {
    const std::string ending = root.ending();
    const Orphan orphan =
        ending == "exit 0" ? expect_spared(child, "root-succeeded") : expect_reaped(child, "leak");
    EXPECT_EQ(orphan.root_ending, ending);
    EXPECT_EQ(orphan.root_pid, root.pid());
  }
};

TEST_F(Threads, TheEndOfTheForkingThreadIsNoFailure) {
  daemon.start();
  const Process root = act("thread [ child [ as worker idle ] thread-exit 1 ] until go exit 2");
  const Process worker = find("worker");
  await("the thread to exit", [&] { return root.status_field("Threads") == 1; });
  outlast_canary();
  EXPECT_TRUE(worker.alive());
  write_text("go");
  EXPECT_EQ(expect_reaped(worker, "leak").root_ending, "exit 2");
}

TEST_F(Threads, TheLeaderMayLeaveFirst) {
  daemon.start();
  const Process good = act("child [ as kept idle ] thread [ until go exit 0 ] thread-exit 1");
  const Process bad = act("child [ as leaked idle ] thread [ until go exit 4 ] thread-exit 0");
  await_leader_exit(good);
  await_leader_exit(bad);
  outlast_canary();
  EXPECT_TRUE(find("kept").alive() && find("leaked").alive());
  write_text("go");
  EXPECT_EQ(expect_reaped("leaked", "leak").root_ending, "exit 4");
  expect_spared("kept", "root-succeeded");
}

TEST_F(Threads, ExecFromAThreadKeepsTheSession) {
  daemon.start();
  const auto start = [](const std::string& child, const std::string& code) {
    return act("child [ as " + child + " idle ] await " + child + " thread [ as root" + code +
               " ready until go exit " + code + " ] idle");
  };
  const Process good = start("kept", "0");
  const Process bad = start("leaked", "5");
  EXPECT_EQ(find("root0").pid(), good.pid());
  EXPECT_EQ(find("root5").pid(), bad.pid());
  outlast_canary();
  EXPECT_TRUE(find("kept").alive() && find("leaked").alive());
  write_text("go");
  const Orphan leaked = expect_reaped("leaked", "leak");
  EXPECT_EQ(leaked.root_ending, "exit 5");
  EXPECT_EQ(leaked.root_command, "root5 ready *** *** *** 5");
  expect_spared("kept", "root-succeeded");
}

TEST_F(Threads, ThreadsThatExitAtOnceEndTheProcessOnce) {
  daemon.start();
  const int64_t entries = map_entries();
  const int rounds = in_guest() ? 8 : 100;
  const std::string root = "child [ child [ sleep 800000 ] repeat 8 [ thread [ sleep 800000 ] ] ";
  play("repeat " + std::to_string(rounds) + " [ " + root + "exit 1 ] " + root + "exit 0 ] wait ]");
  await("every leak to be reaped",
        [&] { return daemon.status()["totals"]["reaped"].number() >= rounds; });
  outlast_canary();
  EXPECT_EQ(running("act").size(), static_cast<size_t>(rounds));
  for (const Orphan& orphan : daemon.history()) EXPECT_EQ(orphan.root_ending, "exit 1");
  EXPECT_EQ(daemon.history().size(), static_cast<size_t>(rounds + 1));
  for (const pid_t pid : running("act")) Process("kept", pid).signal(SIGKILL);
  await_map_entries(entries);
  EXPECT_EQ(lost("missed_events"), 0);
}

// Which thread's code counts when none calls exit_group() differs between kernels.
TEST_F(Threads, TheStatusIsTheOneThatWaitReports) {
  daemon.start();
  const Process first =
      act("child [ as a idle ] await a thread [ until go thread-exit 0 ] thread-exit 6");
  const Process second =
      act("child [ as b idle ] await b thread [ until go thread-exit 7 ] thread-exit 0");
  await_leader_exit(first);
  await_leader_exit(second);
  write_text("go");
  expect_verdict_follows_wait(first, "a");
  expect_verdict_follows_wait(second, "b");
  expect_verdict_follows_wait(act("child [ as c idle ] await c thread [ raise SEGV ] idle"), "c");
  expect_verdict_follows_wait(act("child [ as d idle ] await d thread-exit 9"), "d");

  // A stop signal is stored where the exit status later goes.
  const Process stopped = act("child [ as e idle ] await e raise STOP exit 0");
  const std::string status = "/proc/" + std::to_string(stopped.pid()) + "/status";
  await("it to stop", [&] { return contains(read_text(status), "(stopped)"); });
  stopped.signal(SIGCONT);
  expect_verdict_follows_wait(stopped, "e");
}

TEST_F(Threads, AnOrphanThatLooksLikeAZombieIsStillReaped) {
  daemon.start();
  act("child [ as headless thread [ idle ] thread-exit 0 ] "
      "child [ setsid as detached thread [ idle ] thread-exit 0 ] until go exit 1");
  await_leader_exit(find("headless"));
  await_leader_exit(find("detached"));
  write_text("go");
  expect_reaped("headless", "leak");
  expect_spared("detached", "");
}

}  // namespace
}  // namespace e2e

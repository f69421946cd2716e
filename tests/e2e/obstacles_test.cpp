// Processes, mounts and clients that will not respond delay nothing else.
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <filesystem>

#include "fixture/fixture.h"

namespace e2e {
namespace {

class Obstacles : public E2e {
 protected:
  static Process mount_fuse() {
    Process server = spawn({"hungfs", "mnt"});
    await("the FUSE mount", [&] { return exists("mounted") || !server.alive(); });
    if (!server.alive()) throw std::runtime_error("needs FUSE: " + read_text("output.log"));
    return server;
  }

  static bool sleeps_in_kernel(const Process& process) {
    return contains(read_text("/proc/" + std::to_string(process.pid()) + "/status"), "disk sleep");
  }

  static int threads_with(pid_t pid, const char* file, const std::string& text) {
    int count = 0;
    for (const auto& thread :
         std::filesystem::directory_iterator("/proc/" + std::to_string(pid) + "/task")) {
      count += contains('\n' + read_text(thread.path() / file), text) ? 1 : 0;
    }
    return count;
  }
  static int threads_in_kernel(pid_t pid) { return threads_with(pid, "status", "disk sleep"); }
  static bool waits_in_pread(const Process& process) {
    return threads_with(process.pid(), "syscall", '\n' + std::to_string(SYS_pread64) + ' ') > 0;
  }
};

// A mount that hangs can hang any program on the machine that looks at /proc.
class HungMount : public Obstacles {
 protected:
  void SetUp() override {
    Obstacles::SetUp();
    if (!in_guest()) GTEST_SKIP() << "a hung mount needs a guest";
  }
};

TEST_F(Obstacles, AProcessThatSurvivesSigkillIsStuckUntilItEnds) {
  // A guest has no freezer of version 1, and only a guest may have a hung mount.
  const std::string freezer = own_cgroup("freezer");
  if (!in_guest() && freezer.empty()) GTEST_SKIP() << "a hung mount needs a guest";
  daemon.start();
  Process server;
  if (in_guest()) {
    server = mount_fuse();
    write_text("hang");
    act("child [ as victim ready stat mnt/file ] await victim until held exit 1");
  } else {
    daemon.stall();
    play("write " + freezer + "/cgroup.procs 0 child [ as victim idle ] await victim exit 1");
    write_text(freezer + "/freezer.state", "FROZEN");
    await("the freeze", [&] { return read_text(freezer + "/freezer.state") == "FROZEN\n"; });
    daemon.resume();
  }

  await_state("victim", "stuck");
  EXPECT_EQ(daemon.status()["stuck"].number(), 1);
  daemon.await_log("is stuck");
  expect_spared(leak("job", "setsid"), "own-session");
  outlast_canary();

  if (in_guest()) {
    server.signal(SIGKILL);
  } else {
    write_text(freezer + "/freezer.state", "THAWED");
  }
  expect_reaped("victim", "leak");
  expect_total_reaped(2);
  EXPECT_EQ(daemon.status()["stuck"].number(), 0);
}

TEST_F(HungMount, AProcessThatOnlyWaitsForACpuIsNotStuck) {
  daemon.start();
  const Process server = mount_fuse();
  write_text("hang");
  const std::string pin = "taskset -c " + std::to_string(::sched_getcpu()) + " ";
  const Process root =
      act("child [ run " + pin + "act ignore TERM as slow fill 32 idle ] until go exit 1");
  const Process slow = find("slow");
  act("run " + pin + "act as hog spin");
  const Process hog = find("hog");
  must_run("chrt --idle --pid 0 " + std::to_string(slow.pid()));
  write_text("go");
  root.await_end();

  // This one gets its SIGKILL later.
  act("child [ as blocked ready stat mnt/file ] await blocked until held sleep 500 exit 1");
  await_state("blocked", "stuck");
  EXPECT_TRUE(contains(daemon.await_log("is stuck"), "blocked"));
  hog.signal(SIGKILL);
  server.signal(SIGKILL);
  expect_reaped(slow, "leak");
  for (const std::string& line : lines_of(daemon.log())) {
    EXPECT_FALSE(contains(line, "slow fill") && contains(line, "stuck")) << line;
  }
}

TEST_F(HungMount, AProcessWhoseProcFilesHangDelaysNoOther) {
  daemon.start();
  const Process server = mount_fuse();
  const Process root = act("child [ as wedged ready run wedge mnt/file ] until go exit 1");
  const Process wedged = find("wedged");
  await("the file to be mapped", [] { return exists("mapped"); });
  write_text("hang");
  await("its memory lock to be taken", [&] { return exists("held") && sleeps_in_kernel(wedged); });
  const Process reader = spawn({"cat", "/proc/" + std::to_string(wedged.pid()) + "/cmdline"},
                               {.output = "cmdline.txt"});
  await("a read of its command line to hang", [&] { return sleeps_in_kernel(reader); });

  write_text("go");
  root.await_end();
  expect_reaped(leak("plugin"), "leak");
  expect_spared(leak("job", "setsid"), "own-session");
  // A keep rule might match the command line that cannot be read.
  EXPECT_EQ(await_state(wedged, "spared").reason, "unknown");
  must_run("orphanctl list && orphanctl tree && orphanctl why " + std::to_string(wedged.pid()));
  outlast_canary();
  for (const Orphan& record : daemon.history()) EXPECT_NE(record.pid, wedged.pid());

  EXPECT_TRUE(sleeps_in_kernel(reader));
  EXPECT_EQ(read_text("cmdline.txt"), "");
  server.signal(SIGKILL);
  EXPECT_EQ(reader.ending(), "exit 0");
}

// CAP_SETUID stands in for newuidmap, by which a user gets subordinate uids.
TEST_F(HungMount, OneUsersSubordinateUidsDoNotUseUpTheReaders) {
  constexpr int kUids = 16;
  daemon.start();
  const Process server = mount_fuse();
  const auto folder = [](int i) { return "uid" + std::to_string(i); };
  std::string steps;
  for (int i = 0; i < kUids; ++i) {
    must_run("mkdir -m 777 " + folder(i) + " && ln -s ../hang " + folder(i) + "/hang");
    steps += " child [ child [ uid " + std::to_string(100000 + i) + " name wedged" +
             std::to_string(i) + " ready chdir " + folder(i) +
             " run wedge ../mnt/file ] until go exit 1 ]";
  }
  act("run setpriv --reuid 1000 --inh-caps +setuid --ambient-caps +setuid act" + steps + " idle");
  for (int i = 0; i < kUids; ++i) {
    await("the file to be mapped", [&] { return exists(folder(i) + "/mapped"); });
  }
  write_text("hang");
  std::vector<Process> wedged;
  for (int i = 0; i < kUids; ++i) {
    const Process& one = wedged.emplace_back(find("wedged" + std::to_string(i)));
    await("its read of the file to hang", [&] { return waits_in_pread(one); });
    write_text(folder(i) + "/held");
    await("its memory lock to be asked for", [&] { return sleeps_in_kernel(one); });
  }

  write_text("go");
  const auto pid = static_cast<pid_t>(daemon.status()["pid"].number());
  await("the daemon's reads to hang", [&] { return threads_in_kernel(pid) >= 4; });
  play(
      "uid 1001 child [ as plugin idle ] child [ setsid as job idle ] await plugin await job exit "
      "1");
  expect_reaped("plugin", "leak");
  expect_spared("job", "own-session");
  outlast_canary();
  EXPECT_LT(threads_in_kernel(pid), kUids / 2);
  for (const Orphan& record : daemon.history()) {
    for (const Process& one : wedged) EXPECT_NE(record.pid, one.pid());
  }
  server.signal(SIGKILL);
}

TEST_F(HungMount, DescriptorsAndDirectoriesOnItAreNeverTouched) {
  daemon.start();
  const Process server = mount_fuse();
  daemon.stall();
  run("act child [ setsid as holder idle ] await holder exit 1 <> mnt/file >&0");
  run("sh -c 'act as server listen 8000 open mnt/file idle >> log & act await server; exit 1'");
  play(
      "child [ as visitor ready chdir mnt write /run/work/arrived yes sleep 800000 ] "
      "until arrived exit 1");
  write_text("hang");
  daemon.resume();

  expect_spared("holder", "own-session");
  expect_spared("server", "background-job");
  expect_reaped("visitor", "leak");
  must_run("orphanctl why :8000 && orphanctl tree");
  outlast_canary();
  server.signal(SIGKILL);
}

TEST_F(Obstacles, SilentAndFloodingClientsLockNobodyOut) {
  daemon.start();
  const std::string connect = "connect " + daemon.socket();
  act("uid 1000 name silent repeat 100 [ " + connect + " ] idle");
  find("silent");
  const Process flood = act("uid 1001 name flood ready repeat 100000 [ child [ " + connect +
                                R"( ask {"command":"list"} ] wait sleep 1 ])",
                            {.output = "flood.log"});
  find("flood");
  const orphan::UniqueFd half_a_request = connect_to(daemon.socket());
  ASSERT_EQ(::send(half_a_request.get(), "{\"comm", 6, MSG_NOSIGNAL), 6);

  expect_reaped(leak("plugin"), "leak");
  expect_spared(leak("job", "setsid"), "own-session");
  must_run(as_user(1002) + "orphanctl status");
  flood.signal(SIGKILL);
}

}  // namespace
}  // namespace e2e

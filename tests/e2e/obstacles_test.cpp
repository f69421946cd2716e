// Processes, mounts and clients that will not respond delay nothing else.
#include <sched.h>
#include <sys/socket.h>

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
};

TEST_F(Obstacles, AProcessThatSurvivesSigkillIsStuckUntilItEnds) {
  daemon.start();
  const Process server = mount_fuse();
  write_text("hang");
  std::vector<std::string> victims = {"blocked"};
  act("child [ as blocked ready stat mnt/file ] await blocked until held exit 1");

  const std::string freezer = own_cgroup("freezer");
  if (!freezer.empty()) {
    victims.emplace_back("frozen");
    daemon.stall();
    play("write " + freezer + "/cgroup.procs 0 child [ as frozen idle ] await frozen exit 1");
    write_text(freezer + "/freezer.state", "FROZEN");
    await("the freeze", [&] { return read_text(freezer + "/freezer.state") == "FROZEN\n"; });
    daemon.resume();
  }

  for (const std::string& name : victims) await_state(name, "stuck");
  EXPECT_EQ(daemon.status()["stuck"].number(), static_cast<int64_t>(victims.size()));
  daemon.await_log("is stuck");
  expect_spared(leak("job", "setsid"), "own-session");
  outlast_canary();

  server.signal(SIGKILL);
  if (!freezer.empty()) write_text(freezer + "/freezer.state", "THAWED");
  for (const std::string& name : victims) expect_reaped(name, "leak");
  expect_total_reaped(static_cast<int64_t>(victims.size()) + 1);
  EXPECT_EQ(daemon.status()["stuck"].number(), 0);
}

TEST_F(Obstacles, AProcessThatOnlyWaitsForACpuIsNotStuck) {
  daemon.start();
  const Process server = mount_fuse();
  write_text("hang");
  const std::string pin = "taskset -c " + std::to_string(::sched_getcpu()) + " ";
  const Process root = act("child [ run " + pin + "act ignore TERM as slow fill " +
                           (in_guest() ? "32" : "512") + " idle ] until go exit 1");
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

TEST_F(Obstacles, AHungMountDoesNotBlockTheDaemon) {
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

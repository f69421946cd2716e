// Processes, mounts and clients that will not respond delay nothing else.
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
  EXPECT_EQ(daemon.status()["stuck"].number(), 0);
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

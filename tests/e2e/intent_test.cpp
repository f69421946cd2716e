// The signs of intent and their two exceptions, each beside the nearest case that is a leak.
#include <fmt/format.h>

#include "fixture/fixture.h"

namespace e2e {
namespace {

class Intent : public E2e {
 protected:
  void SetUp() override {
    E2e::SetUp();
    daemon.start();
  }
};

TEST_F(Intent, HandedOff) {
  play(
      "child [ child [ as service idle ] await service exit 0 ] "
      "child [ child [ as dropped idle ] await dropped exit 2 ] wait exit 1");
  expect_spared("service", "handed-off");
  expect_reaped("dropped", "leak");
}

TEST_F(Intent, Nohup) {
  play("child [ run nohup act as wrapped idle ] await wrapped exit 1");
  play("child [ run nohup act default HUP as reset idle ] await reset exit 1");
  expect_spared("wrapped", "nohup");
  expect_spared("reset", "nohup");
  expect_spared(leak("by-itself", "ignore HUP"), "nohup");

  // The root was the one under nohup, so its children only inherit the setting.
  play("run nohup act child [ as worker idle ] await worker exit 1");
  expect_reaped("worker", "leak");
}

TEST_F(Intent, OutlivingTheHangUpThatEndedTheRoot) {
  const Process hung_up = act("setpgid child [ as survivor trap HUP idle ] idle");
  find("survivor");
  ::kill(-hung_up.pid(), SIGHUP);
  expect_spared("survivor", "nohup");

  play("child [ as reloaded trap HUP idle ] kill reloaded HUP exit 1");
  expect_reaped("reloaded", "leak");
}

TEST_F(Intent, OwnSession) {
  expect_spared(leak("before-exec", "", "setsid"), "own-session");
  expect_spared(leak("after-exec", "setsid"), "own-session");
  play("setsid child [ as same-session idle ] await same-session exit 1");
  expect_reaped("same-session", "leak");
}

TEST_F(Intent, ACoprocessIsReapedDespiteItsOwnSession) {
  const auto launch = [](const std::string& pipes, const std::string& child) {
    const std::string name = child.substr(child.find("as ") + 3);
    play(pipes + " child [ " + child + " idle ] await " + name.substr(0, name.find(' ')) +
         " exit 1");
  };
  launch("pipe-in pipe-out", "setsid as piped");
  launch("socket-io", "setsid as paired");
  launch("pipe-out", "setsid as ready-line");
  launch("pipe-in pipe-out", "as self-detached setsid");
  launch("pipe-in pipe-out", "setsid as silenced null");
  act("pipe-in pipe-out child [ child [ setsid as still-read idle ] await still-read exit 1 ] "
      "idle");

  EXPECT_TRUE(contains(expect_reaped("piped", "coprocess").evidence, "stdin"));
  expect_reaped("paired", "coprocess");
  for (const char* name : {"ready-line", "self-detached", "silenced", "still-read"}) {
    expect_spared(name, "own-session");
  }
}

TEST_F(Intent, ShellJob) {
  script("set -m; act as job idle & act await job; exit 1", "bash");
  expect_spared("job", "shell-job");

  // This one takes its group after its exec, as timeout(1) does.
  const Process shell = spawn({"bash", "-c", "act as timed setpgid idle; exit"});
  find("timed");
  shell.signal(SIGKILL);
  expect_reaped("timed", "leak");
}

TEST_F(Intent, BackgroundJobOfAShellThatExited) {
  script("act as job idle & act await job; exit 1");
  expect_spared("job", "background-job");

  // The name of a script does not matter, nor does a program's resemblance to one.
  write_text("deploy", "#!/bin/sh\nact as deployed idle &\nact await deployed\nexit 1\n");
  run("chmod +x deploy && ./deploy");
  expect_spared("deployed", "background-job");
  run("cp /run/bin/act tool.sh && ./tool.sh child [ as plugin idle ] await plugin exit 1");
  expect_reaped("plugin", "leak");
}

TEST_F(Intent, BackgroundJobOfAShellThatWasKilled) {
  for (const std::string shell : {"sh", "bash"}) {
    const Process root =
        spawn({shell, "-c", fmt::format("act as {0}-back idle & act as {0}-fore idle; :", shell)});
    const Process back = find(shell + "-back");
    const Process fore = find(shell + "-fore");
    root.signal(SIGKILL);
    expect_spared(back, "background-job");
    expect_reaped(fore, "leak");
  }
}

TEST_F(Intent, AForgottenServerIsReapedDespiteItsAmpersand) {
  script(
      "act as server listen 8001 idle & "
      "act as launcher child [ as nested listen 8002 idle ] idle & "
      "act as logged listen 8003 idle > log & "
      "act as reopened listen 8004 idle >> output.log & "
      "act as local serve socket idle & "
      "act await server await launcher await nested await logged await reopened await local; "
      "exit 1");
  run("sh -c 'act as quiet listen 8005 idle & act await quiet; exit 1' > /dev/null");

  expect_reaped("server", "forgotten-server");
  expect_reaped("launcher", "forgotten-server");
  expect_reaped("nested", "");
  for (const char* name : {"logged", "reopened", "local", "quiet"}) {
    expect_spared(name, "background-job");
  }
}

TEST_F(Intent, EndedRoot) {
  act("name old child [ as bystander idle ] child [ as updater await bystander kill old TERM idle ]"
      " idle");
  act("name older child [ as indirect ready child [ kill older KILL ] wait idle ] idle");
  expect_spared("updater", "ended-root");
  expect_spared("indirect", "ended-root");
  expect_reaped("bystander", "leak");

  // Its signal was handled, and the root failed for another reason.
  play(
      "name root trap USR1 ready child [ as notifier kill root USR1 idle ] signalled "
      "await notifier exit 1");
  expect_reaped("notifier", "leak");
}

TEST_F(Intent, OtherCgroup) {
  const std::string cgroup = own_cgroup("");
  ASSERT_NE(cgroup, "") << "needs the unified cgroup hierarchy";
  const std::string enter = "write " + cgroup + "/cgroup.procs 0";
  expect_spared(leak("moved", enter), "other-cgroup");
  play(enter + " child [ as together idle ] await together exit 1");
  expect_reaped("together", "leak");
}

// A stand-in for systemd. The package's tests do this with the real one.
TEST_F(Intent, Supervised) {
  const std::string unit = own_cgroup("") + "/web.service";
  ASSERT_NE(unit, "/web.service") << "needs the unified cgroup hierarchy";
  must_run("mkdir " + unit + " && cp /run/bin/act systemd");
  const std::string service = "child [ write " + unit + "/cgroup.procs 0 run act ";
  act("run ./systemd " + service + "child [ as worker idle ] await worker exit 1 ] " + service +
      "child [ child [ as plugin idle ] await plugin exit 1 ] idle ] collect");
  expect_spared("worker", "supervised");
  expect_reaped("plugin", "leak");
}

TEST_F(Intent, SupervisedThroughAWrapperThatEndsWithTheService) {
  const std::string unit = own_cgroup("") + "/web.service";
  must_run("mkdir " + unit + " && cp /run/bin/act systemd");
  daemon.stall();
  act("run ./systemd child [ write " + unit +
      "/cgroup.procs 0 run act name wrapper ready "
      "until go child [ child [ as worker idle ] await worker exit 1 ] wait exit 1 ] collect");
  const Process wrapper = find("wrapper");
  write_text("go");
  wrapper.await_end();
  daemon.resume();
  expect_spared("worker", "supervised");
  expect_reaped(leak("plugin"), "leak");
}

TEST_F(Intent, Mount) {
  expect_spared(leak("file-system", "open /dev/fuse"), "mount");
  expect_reaped(leak("other-device", "open /dev/zero"), "leak");
}

TEST_F(Intent, Desktop) {
  must_run("mkdir /tmp/.X11-unix /run/user /run/user/0");
  act("name display serve /tmp/.X11-unix/X0 serve @/tmp/.X11-unix/X1 serve /run/user/0/wayland-0 "
      "serve /run/user/0/bus idle");
  find("display");
  expect_spared(leak("x11", "connect /tmp/.X11-unix/X0"), "desktop");
  expect_spared(leak("abstract", "connect @/tmp/.X11-unix/X1"), "desktop");
  expect_spared(leak("wayland", "connect /run/user/0/wayland-0"), "desktop");
  expect_reaped(leak("bus-client", "connect /run/user/0/bus"), "leak");

  write_text("xdg-open", "#!/bin/sh\nexec act as browser idle\n");
  must_run("chmod +x xdg-open");
  play("child [ run ./xdg-open ] await browser exit 1");
  expect_spared("browser", "desktop");
}

TEST_F(Intent, AttachedToADescendantThatStays) {
  leak("relay", "child [ run nohup act as job idle ] await job");
  leak("holder", "child [ env ORPHAND_KEEP=1 as kept idle ] await kept");
  leak("parent", "child [ setsid as detached idle ] await detached");
  expect_spared("relay", "attached");
  expect_spared("holder", "attached");
  expect_reaped("parent", "leak");
  expect_spared("detached", "own-session");
  outlast_canary();
  expect_survives("job");
  expect_survives("kept");
}

TEST_F(Intent, AttachedByAPipe) {
  play(
      "pipe-in child [ as last idle ] pipe-on pipe-in child [ as middle idle ] "
      "pipe-on child [ setsid as first idle ] await first await middle await last exit 1");
  play(
      "pipe-in child [ as reader idle ] pipe-on child [ as writer idle ] "
      "await reader await writer exit 1");
  act("pipe-in child [ child [ as fed-from-outside idle ] await fed-from-outside exit 1 ] idle");

  expect_spared("first", "own-session");
  expect_spared("middle", "attached");
  expect_spared("last", "attached");
  expect_reaped("writer", "leak");
  expect_reaped("reader", "leak");
  expect_reaped("fed-from-outside", "leak");
}

TEST_F(Intent, AMarkSparesTheSubtreeButNotLaterFailuresInIt) {
  leak("server",
       "child [ as member idle ] await member ready until go "
       "child [ child [ as plugin idle ] await plugin exit 2 ]",
       "setsid");
  expect_spared("server", "own-session");
  expect_spared("member", "");
  write_text("go");
  EXPECT_EQ(expect_reaped("plugin", "leak").root_ending, "exit 2");
}

TEST_F(Intent, TheFirstVerdictStandsWhenAnOuterRootFails) {
  write_text("deploy.sh", "act as app idle &\nact await app\nexit 1\n");
  act("child [ run sh deploy.sh ] child [ as plugin idle ] await plugin until go exit 2");
  expect_spared("app", "background-job");
  write_text("go");
  expect_reaped("plugin", "leak");
  outlast_canary();
  expect_spared("app", "background-job");
}

}  // namespace
}  // namespace e2e

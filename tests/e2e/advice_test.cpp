// Each kind of rule that `why` offers is pasted, and its case is then run again beside a twin.
#include <fmt/format.h>

#include <functional>

#include "cli_support.h"

namespace e2e {
namespace {

using Launch = std::function<void(const std::string& name)>;

class Advice : public E2e {
 protected:
  void paste_rule_for(const Subject& subject) {
    must_run("mkdir -p conf.d && orphanctl why --rule " + pid_of(subject) + " >> conf.d/why.toml");
    EXPECT_LACKS(ctl("reload"), "warning");
    must_run("rm -f *.pid");
  }

  void expect_rule_reaps(const std::string& reason, const Launch& launch) {
    SCOPED_TRACE(reason);
    const std::string name = "x-" + reason.substr(0, 10);
    launch(name);
    expect_spared(name, reason);
    paste_rule_for(name);
    launch(name);
    const Process again = find(name);
    launch("twin");
    again.await_end();
    expect_reaped(again, "");
    expect_spared("twin", reason);
    must_run("rm -f *.pid");
  }

  // `steps` are for `act`, with {0} for the name.
  static Launch playing(const std::string& steps) {
    return [steps](const std::string& name) { play(fmt::format(fmt::runtime(steps), name)); };
  }
  static Launch scripted(const std::string& text) {
    return [text](const std::string& name) {
      write_text("deploy.sh", fmt::format(fmt::runtime(text), name));
      run("bash deploy.sh > log 2>&1");
    };
  }
};

TEST_F(Advice, LiftsHowAProgramLaunchedIt) {
  daemon.start();
  expect_rule_reaps("handed-off",
                    playing("child [ child [ setsid as {0} idle ] await {0} exit 0 ] wait exit 1"));
  expect_rule_reaps("own-session", playing("child [ setsid as {0} idle ] await {0} exit 1"));
  expect_rule_reaps("root-succeeded", playing("child [ setsid as {0} idle ] await {0}"));
  expect_rule_reaps("ended-root",
                    playing("name old ready child [ as {0} ready kill old TERM idle ] idle"));
}

TEST_F(Advice, LiftsHowAShellLaunchedIt) {
  daemon.start();
  expect_rule_reaps("nohup", scripted("nohup act as {0} idle & act await {0}; exit 1"));
  expect_rule_reaps("shell-job", scripted("set -m; act as {0} idle & act await {0}; exit 1"));
  expect_rule_reaps("background-job", scripted("act as {0} idle & act await {0}; exit 1"));
}

TEST_F(Advice, LiftsWhereItRunsAndWhatItHolds) {
  daemon.start();
  must_run("mkdir /tmp/.X11-unix");
  act("name display serve /tmp/.X11-unix/X0 idle");
  find("display");
  const auto doing = [](const std::string& steps) {
    return [steps](const std::string& name) { leak(name, steps); };
  };
  expect_rule_reaps("other-cgroup", doing("write " + own_cgroup("") + "/cgroup.procs 0"));
  expect_rule_reaps("desktop", doing("connect /tmp/.X11-unix/X0"));
  expect_rule_reaps("mount", doing("open /dev/fuse"));
}

TEST_F(Advice, LiftsSupervised) {
  daemon.start();
  const std::string unit = own_cgroup("") + "/web.service";
  must_run("mkdir " + unit + " && cp /run/bin/act systemd");
  expect_rule_reaps("supervised", playing("run ./systemd child [ write " + unit +
                                          "/cgroup.procs 0 run act child [ as {0} idle ] "
                                          "await {0} exit 1 ] wait sleep 500"));
}

TEST_F(Advice, LiftsServing) {
  daemon.start({.config = "patience = \"" + setting(3s) + "\""});
  int port = 8000;
  expect_rule_reaps("serving", [&](const std::string& name) {
    const Process server = leak(name, fmt::format("listen {} ready accept", ++port));
    await("a look at it", [&] { return contains(ctl("why " + pid_of(server)), "Activity: "); });
    play(fmt::format("dial {} hang-up", port));
  });
}

TEST_F(Advice, WorksUnderCareful) {
  daemon.start({.config = "policy = \"careful\""});
  expect_rule_reaps("own-session", playing("child [ setsid as {0} idle ] await {0} exit 1"));
}

TEST_F(Advice, ForADescendantNamesTheAncestorThatHasTheMark) {
  daemon.start();
  expect_rule_reaps("own-session", playing("child [ setsid as {0}-top child [ as {0} idle ] idle ] "
                                           "await {0} await {0}-top exit 1"));
}

TEST_F(Advice, LeavesOtherUsersOtherMarksAndWorkAlone) {
  daemon.start();
  const auto launch = [](const std::string& first, const std::string& steps) {
    must_run("rm -f *.pid");
    play(first + " child [ setsid as agent " + steps + " idle ] await agent exit 1");
    return find("agent");
  };
  expect_spared(launch("", ""), "own-session");
  paste_rule_for("agent");
  expect_spared(launch("uid 1000", ""), "own-session");
  expect_spared(launch("", "open /dev/fuse"), "mount");
  write_text("working");
  const Process worker = launch("", "create out ready while working [ send ]");
  expect_reaped(launch("", ""), "leak");
  outlast_canary();
  expect_pending(worker);
  must_run("rm working");
  expect_reaped(worker, "leak");
}

TEST_F(Advice, KeepsWhatMaxAgeWouldTake) {
  daemon.start({.config = "[[rule]]\nprogram = 'hung*'\nuser = 0\nmax_age = '1s'"});
  act("child [ as hung idle ] collect");
  const Process first = find("hung");
  expect_reaped(first, "max-age");
  paste_rule_for(first);
  act("child [ as hung idle ] await hung child [ as hung-too idle ] collect");
  expect_survives("hung");
  expect_reaped("hung-too", "max-age");
}

}  // namespace
}  // namespace e2e

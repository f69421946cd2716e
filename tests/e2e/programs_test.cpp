// What the kernel side makes of a program at its exec.

#include <fmt/format.h>

#include "fixture/fixture.h"

namespace e2e {
namespace {

// Values of ORPHAND_KEEP, one for each alignment.
const std::vector<std::string> kConsents = {"1",  "true", "YES",       "on",
                                            "00", "nope", "falsehood", "y"};
const std::vector<std::string> kRefusals = {"", "0", "false", "FALSE", "no", "No", "off", "OFF"};

class Programs : public E2e {
 protected:
  // A root that was invoked as `name` leaves a child and exits 1.
  static std::string leak_from(const std::string& name) {
    static int count = 0;
    std::string child = fmt::format("child{}", ++count);
    script(fmt::format("exec -a '{0}' act child [ as {1} idle ] await {1} exit 1", name, child),
           "bash");
    return child;
  }
};

TEST_F(Programs, AShellIsKnownByTheNameThatItWasInvokedUnder) {
  daemon.start();
  std::vector<std::string> of_shells;
  std::vector<std::string> of_others;
  for (const char* name : {"sh", "-bash", "ksh93", "/usr/bin/zsh-5.9", "./fish",
                           "/nix/store/0123456789abcdefghijklmnopqrstuv-busybox-1.36.1/bin/ash"}) {
    of_shells.push_back(leak_from(name));
  }
  for (const char* name :
       {"ssh", "shutdown", "bashful", "/opt/sh/tool", "a-long-name-ending-in-sh"}) {
    of_others.push_back(leak_from(name));
  }
  for (const std::string& child : of_shells) expect_spared(child, "background-job");
  for (const std::string& child : of_others) expect_reaped(child, "leak");
}

TEST_F(Programs, BusyBoxIsAShellOnlyAsSh) {
  daemon.start();
  script("exec busybox sh -c 'act as job idle & act await job; exit 1'");
  expect_spared("job", "background-job");
  script("busybox time act as timed idle & act await timed; kill -KILL $!; wait");
  expect_reaped("timed", "leak");
}

TEST_F(Programs, AnOptOutIsFoundAtEveryAlignmentAndAtEitherEnd) {
  daemon.start();
  std::vector<std::pair<std::string, bool>> children;
  for (size_t shift = 0; shift < 8; ++shift) {
    const std::string padding = "P=" + std::string(240 + shift, 'x');
    for (const auto& [environment, opts_out] : std::vector<std::pair<std::string, bool>>{
             {"ORPHAND_KEEP=" + kConsents.at(shift) + " " + padding, true},
             {padding + " ORPHAND_KEEP=" + kConsents.at(7 - shift), true},
             {padding + " BUILD_ID=dontKillMe Q=" + std::string(shift, 'x'), true},
             {padding + " JENKINS_NODE_COOKIE=dontKillMe", true},
             {padding +
                  " NO_ORPHAND_KEEP=1 BUILD_ID=dontKillMeYet ORPHAND_KEEP=" + kRefusals.at(shift),
              false}}) {
      const std::string name = fmt::format("child{}", children.size());
      script(fmt::format("exec env -i {0} /run/bin/act child [ name {1} idle ] await {1} exit 1",
                         environment, name));
      children.emplace_back(name, opts_out);
    }
  }
  for (const auto& [name, opts_out] : children) {
    opts_out ? expect_spared(name, "opt-out") : expect_reaped(name, "leak");
  }
}

TEST_F(Programs, ATrackingIdThatIsNotTheRunnersOwnOptsOut) {
  daemon.start();
  const std::string own = "github_681ec59d-a26f-4c69-86a5-4b87f29a6f29";
  std::vector<std::pair<std::string, bool>> children;
  for (size_t shift = 0; shift < 8; ++shift) {
    for (const auto& [entry, opts_out] : std::vector<std::pair<std::string, bool>>{
             {"RUNNER_TRACKING_ID=", true},
             {"RUNNER_TRACKING_ID=" + (shift % 2 == 0 ? "0" : own + "-no"), true},
             {"MY_RUNNER_TRACKING_ID= RUNNER_TRACKING_ID=" + own, false}}) {
      const std::string name = fmt::format("child{}", children.size());
      script(
          fmt::format("exec env -i P={0} {1} /run/bin/act child [ name {2} idle ] await {2} exit 1",
                      std::string(240 + shift, 'x'), entry, name));
      children.emplace_back(name, opts_out);
    }
  }
  for (const auto& [name, opts_out] : children) {
    opts_out ? expect_spared(name, "opt-out") : expect_reaped(name, "leak");
  }
}

// The root ignores SIGHUP already, so only the program's name shows that nohup ran.
TEST_F(Programs, NohupIsKnownInsideABinaryOfManyTools) {
  daemon.start();
  must_run("mkdir gnu && cp /run/bin/many-tools gnu/coreutils");
  for (const std::string tool : {"nohup", "nice"}) {
    write_text(tool, "#!/run/work/gnu/coreutils --coreutils-prog-shebang=" + tool + "\n");
    must_run("chmod +x " + tool);
    int count = 0;
    for (const std::string binary :
         {"/usr/bin/coreutils ", "gnu/coreutils --coreutils-prog=", "./"}) {
      const std::string name = tool + std::to_string(++count);
      play(fmt::format("ignore HUP child [ run {0}{1} act as {2} idle ] await {2} exit 1", binary,
                       tool, name));
      tool == "nohup" ? expect_spared(name, "nohup") : expect_reaped(name, "leak");
    }
  }
}

TEST_F(Programs, ABareSleepIsKnownInsideABinaryOfManyTools) {
  daemon.start();
  for (const std::string binary : {"busybox", "/usr/bin/coreutils"}) {
    script(binary + " sleep 9999 & echo $! > sleep; sleep .3; exit 1");
    expect_reaped(Process("sleep", std::stoi(read_text("sleep"))), "leak");
  }
}

TEST_F(Programs, BashJobsThatRestoreSigintOutliveAKilledScript) {
  daemon.start();
  const Process shell = spawn({"bash", "-c",
                               "serve() { act as function idle; :; }; serve &\n"
                               "(cd . && exec act as subshell idle) &\n"
                               "act as first idle | act as foreground idle < /dev/null; :"});
  for (const char* name : {"function", "subshell", "first", "foreground"}) find(name);
  shell.signal(SIGTERM);
  expect_spared("function", "background-job");
  expect_spared("subshell", "background-job");
  expect_reaped("first", "leak");
  expect_reaped("foreground", "leak");
}

}  // namespace
}  // namespace e2e

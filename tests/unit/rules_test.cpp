#include <gtest/gtest.h>

#include "orphan/model/facts.h"
#include "rule_support.h"

namespace orphan::test {
namespace {

using namespace std::chrono_literals;
using Pair = RootAndOrphan;

Config with_rule(const std::string& keys) {
  // With an action, so that a rule which only matches is not taken for a slip.
  const char* action = keys.find("action") == std::string::npos ? "action = 'reap'\n" : "";
  return loaded(parse_config(std::string("[[rule]]\nname = 'r'\n") + action + keys));
}

TEST(ProgramName, SeesThroughPathsTitlesAndInterpreters) {
  const std::pair<const char*, const char*> cases[] = {
      {"", ""},
      {"/usr/sbin/nginx -g x", "nginx"},
      {"=nginx: worker process", "nginx"},
      {"=sshd: ann@pts/0", "sshd"},
      {"=sshd: /usr/sbin/sshd -D [listener] 0 of 10-100 startups", "sshd"},
      {"=/opt/google/chrome/chrome --type=zygote --user-data-dir=/tmp/x", "chrome"},
      {"=/opt/My App/app", "app"},
      {"=gdm-session-worker [pam/gdm-password]", "gdm-session-worker"},
      {"-bash", "bash"},
      {"bash ./ci/job.sh 1", "job.sh"},
      {"/bin/bash -euo pipefail job.sh", "job.sh"},
      {"bash --noprofile --norc -e -o pipefail /w/step.sh", "step.sh"},
      {"bash -lc make", "bash"},
      {"sh -s stable", "sh"},
      {"sh -- job.sh", "job.sh"},
      {"/bin/busybox sh job.sh", "job.sh"},
      {"python3.11 -u -W ignore train.py -c x", "train.py"},
      {"python3 -Wignore::DeprecationWarning train.py", "train.py"},
      {"python3 -um http.server", "http.server"},
      {"python3 -c pass", "python3"},
      {"python3 - x", "python3"},
      {"python /v/site-packages/gunicorn/__main__.py", "gunicorn"},
      {"node --max-old-space-size=4096 -r dotenv/config server.js", "server.js"},
      {"node --eval 1", "node"},
      {"perl -MFile::Temp -w tidy.pl", "tidy.pl"},
      {"java -jar app.jar", "java"},
      {"/usr/bin/node-22 server.js", "server.js"},
      {"python3.14t -m pip", "pip"},
      {"sha256sum a.txt", "sha256sum"},
      {"python3-coverage run", "python3-coverage"},
      {"/usr/bin/coreutils --coreutils-prog-shebang=sleep /usr/bin/sleep 1", "sleep"},
      {"coreutils --coreutils-prog=timeout 5 job", "timeout"},
      {"/usr/bin/coreutils nohup job", "nohup"},
      {"coreutils --help", "coreutils"},
      {"toybox sleep 1", "sleep"},
  };
  for (const auto& [line, name] : cases) EXPECT_EQ(program_name(command_of(line)), name) << line;
  EXPECT_EQ(program_name(Command{"/opt/My App/my app", "-v"}), "my app");
}

TEST(Rules, WithNoneMatchingTheDefaultsHold) {
  const Config config = loaded(parse_config("grace = '3s'"));
  const Ruling ruling = Pair{}.under(config);
  EXPECT_TRUE(ruling.triggered);
  EXPECT_EQ(ruling.action, Action::kReap);
  EXPECT_EQ(ruling.treatment.grace, 3s);
  EXPECT_EQ(ruling.rule, nullptr);
  EXPECT_FALSE(Pair{.ending = exited(0)}.under(config).triggered);
  EXPECT_FALSE(Pair{.ending = {}}.under(config).triggered);
}

TEST(Rules, EachKeyNarrows) {
  const Workload workload{"shop", "api-0", "app", "", ""};
  const Pair pair{.root = "bash job.sh 7", .workload = &workload};
  const std::pair<const char*, const char*> cases[] = {
      {"root = '*job.sh *'", "root = '*job.sh'"},
      {"root_program = 'job.sh'", "root_program = 'helper'"},
      {"root_program = 'bash'", "root_program = 'sh'"},
      {"process = ['x*', 'helper *']", "process = '*helper'"},
      {"program = 'help*'", "program = 'serve'"},
      {"subcommand = 'serve'", "subcommand = 'helper'"},
      {"root_subcommand = '7'", "root_subcommand = 'job.sh'"},
      {"except = '* stop'", "except = '* serve'"},
      {"user = 1000", "user = 'root'"},
      {"cgroup = '/ci.slice/*'", "cgroup = '/ci.slice'"},
      {"namespace = 'shop'", "namespace = 'api-0'"},
      {"pod = 'api-*'", "pod = 'web-*'"},
      {"container = 'app'", "container = 'sidecar'"},
      {"user = '1000'\npod = 'api-*'", "user = 1001\npod = 'api-*'"},
  };
  for (const auto& [matching, other] : cases) {
    EXPECT_EQ(pair.rule(with_rule(matching)), "r") << matching;
    EXPECT_EQ(pair.rule(with_rule(other)), "") << other;
  }
}

TEST(Rules, CanAskWhatTheOrphanHolds) {
  Facts facts;
  facts.cwd = "/srv/app";
  facts.others = {{.kind = ORPHAN_FILE_TCP_LISTENER, .port = 3000},
                  {.kind = ORPHAN_FILE_INET, .port = 53},
                  {.kind = ORPHAN_FILE_INET, .port = 40000, .peer_port = 123},
                  {.kind = ORPHAN_FILE_DEVICE, .name = "/dev/nvidia0"},
                  {.kind = ORPHAN_FILE_UNIX, .name = "/dev/log"}};
  const Pair pair{.holder = &facts};
  const std::pair<const char*, const char*> cases[] = {
      {"cwd = '/srv/app'", "cwd = '/srv'"},
      {"cwd = '/srv/app/*'", "cwd = '/srv/ap/*'"},
      {"port = [8080, 3000]", "port = 8080"},
      {"port = '53'", "port = [40000, 123]"},
      {"device = '/dev/nvidia*'", "device = '/dev/log'"},
  };
  for (const auto& [matching, other] : cases) {
    EXPECT_EQ(pair.rule(loaded(parse_config(render_toml(with_rule(matching))))), "r") << matching;
    EXPECT_EQ(pair.rule(with_rule(other)), "") << other;
    EXPECT_EQ(Pair{}.rule(with_rule(matching)), "") << matching;
  }
  facts.cwd.clear();
  EXPECT_EQ(pair.rule(with_rule("cwd = '/a'\naction = 'keep'")), "r");
  EXPECT_EQ(pair.rule(with_rule("cwd = '/a'\npolicy = 'everything'")), "");

  for (const std::string bad : {"port = 0", "port = 65536", "port = '1-9'", "port = []",
                                "cwd = 'src/app'", "cwd = '~/src/*'", "device = 'ttyUSB0'"}) {
    EXPECT_FALSE(parse_config("[[rule]]\naction = 'keep'\n" + bad)) << bad;
  }
}

TEST(Rules, AStarDoesNotMatchWhatIsNotThere) {
  const Workload unnamed;
  EXPECT_EQ(Pair{}.rule(with_rule("pod = '*'")), "");
  EXPECT_EQ(Pair{.workload = &unnamed}.rule(with_rule("pod = '*'")), "");
  EXPECT_EQ(Pair{.orphan = ""}.rule(with_rule("process = '*'")), "");
}

TEST(Rules, KeepWinsThenReportAndOtherKeysComeFromTheFirstToSetThem) {
  const Config config = loaded(parse_config(R"(rule = [
    {name = "first", root = "tool *", grace = "1m"},
    {name = "second", root = "tool *", grace = "2m", signal = "QUIT", splay = "4s"},
    {name = "report", process = "* watched*", action = "report"},
    {name = "keep", process = "* precious", action = "keep"},
    {name = "keep too", process = "* precious", action = "keep"},
  ])"));
  const Ruling ruling = Pair{.orphan = "terraform apply"}.under(config);
  EXPECT_EQ(ruling.rule->name, "first");
  EXPECT_EQ(ruling.treatment.grace, 1min);
  EXPECT_EQ(ruling.treatment.signal, SIGQUIT);
  EXPECT_EQ(ruling.treatment.splay, 4s);
  EXPECT_EQ(ruling.treatment.wind_down, 5min);  // From the built-in rule.
  EXPECT_EQ(ruling.treatment.linger, 1s);
  EXPECT_EQ(Pair{.orphan = "a watched"}.under(config).action, Action::kReport);
  EXPECT_EQ(Pair{.orphan = "a watched precious"}.rule(config), "keep");
  EXPECT_EQ(Pair{.orphan = "vim watched"}.under(config).action, Action::kKeep);
}

TEST(Rules, OnNarrowsByTheEnding) {
  const Config on_signal = with_rule("root = 'tool *'\non = 'signal'");
  EXPECT_EQ(Pair{.ending = killed(SIGINT)}.rule(on_signal), "r");
  EXPECT_EQ(Pair{.ending = exited(130)}.rule(on_signal), "r");
  EXPECT_EQ(Pair{.ending = exited(1)}.rule(on_signal), "");
  const Config on_failure = with_rule("root = 'tool *'\non = 'failure'");
  EXPECT_EQ(Pair{.ending = exited(1)}.rule(on_failure), "r");
  EXPECT_EQ(Pair{.ending = exited(0)}.rule(on_failure), "");
}

TEST(Rules, WithoutOnPolicyAndContainersNeedAFailure) {
  const Config config =
      with_rule("root = 'tool *'\npolicy = 'everything'\ncontainers = 'remove'\ngrace = '1m'");
  const Ruling success = Pair{.ending = exited(0)}.under(config);
  EXPECT_FALSE(success.triggered);
  EXPECT_EQ(success.treatment.grace, 1min);
  EXPECT_EQ(success.treatment.policy, Policy::kStandard);
  EXPECT_EQ(success.containers, ContainerAction::kList);
  EXPECT_EQ(Pair{}.under(config).treatment.policy, Policy::kEverything);
  EXPECT_EQ(Pair{}.under(config).containers, ContainerAction::kRemove);
}

TEST(Rules, AnyExitAppliesOnlyToTheOutermostSession) {
  const auto triggers = [](const std::string& keys, const Enclosing& outer) {
    const Pair pair{.ending = exited(0), .enclosing = {{{"init"}, 0, false}, outer}};
    return pair.under(with_rule("on = 'any-exit'\n" + keys)).triggered;
  };
  const Command same{"tool", "run"};
  const Command other{"runner"};
  EXPECT_TRUE(triggers("root = 'tool *'", {other, 1000, true}));
  EXPECT_FALSE(triggers("root = 'tool *'", {{"tool", "all"}, 0, false}));
  EXPECT_FALSE(triggers("root_program = 'tool'", {{}, 0, false}));
  EXPECT_TRUE(triggers("user = 1000", {other, 0, true}));
  EXPECT_FALSE(triggers("user = 1000", {other, 1000, false}));
  EXPECT_TRUE(triggers("root = 'tool *'\nuser = 1000", {same, 0, true}));
  EXPECT_TRUE(triggers("cgroup = '/ci.slice/*'", {same, 1000, false}));
  EXPECT_FALSE(triggers("cgroup = '/ci.slice/*'", {other, 0, true}));
  EXPECT_TRUE(triggers("program = 'helper'", {other, 1000, true}));
  EXPECT_FALSE(triggers("program = 'helper'", {same, 1000, true}));
  EXPECT_TRUE(triggers("root = 'tool *'\naction = 'report'", {same, 1000, true}));
}

TEST(Rules, AncestorsAreNotAskedForNeedlessly) {
  const Command command{"tool"};
  Subject subject;
  subject.root_command = subject.command = command;
  subject.enclosing = []() -> std::span<const Enclosing> { throw std::logic_error("asked"); };
  EXPECT_FALSE(apply_rules(with_rule("root = 'job'\non = 'any-exit'"), subject).triggered);
}

TEST(Rules, ACutCommandLineErrsTowardSparing) {
  const Pair pair{.root = "java -cp a.jar", .cut = true};
  EXPECT_EQ(pair.rule(with_rule("root = 'java *'")), "r");
  EXPECT_EQ(pair.rule(with_rule("root = 'java *.jar'")), "");
  EXPECT_EQ(pair.rule(with_rule("root = '*Main*'")), "");
  EXPECT_EQ(pair.rule(with_rule("root = 'java * Main'\naction = 'keep'")), "r");
  EXPECT_EQ(pair.rule(with_rule("root = '*Main*'\naction = 'keep'")), "r");
  EXPECT_EQ(pair.rule(with_rule("root = 'java * Main'\naction = 'report'")), "r");
  EXPECT_EQ(pair.rule(with_rule("root = 'node *'\naction = 'keep'")), "");
  EXPECT_EQ(pair.rule(loaded(parse_config(""))), "");
}

TEST(Rules, OnlyTheFlagOverridesARulesDryRun) {
  const auto dry = [](const std::string& value, const std::vector<Override>& flags) {
    const std::string text = "dry_run = true\n[[rule]]\nroot = 'tool *'\ndry_run = " + value;
    return Pair{}.under(loaded(parse_config(text, "f", flags))).treatment.dry_run;
  };
  EXPECT_FALSE(dry("false", {}));
  EXPECT_TRUE(dry("false", {{"dry_run", "true"}}));
  EXPECT_TRUE(dry("true", {{"dry_run", "false"}}));
}

TEST(Rules, AWrappedProgramIsKnownByBothOfItsNames) {
  const Pair pair{.orphan = "/nix/store/a-b/bin/.helper-wrapped serve"};
  EXPECT_EQ(pair.rule(with_rule("program = 'helper'")), "r");
  EXPECT_EQ(pair.rule(with_rule("program = '.helper-wrapped'")), "r");
  EXPECT_EQ(program_name(command_of(".python3.12-wrapped .job-wrapped")), "job");
  EXPECT_EQ(program_name(command_of(".-wrapped")), ".-wrapped");
}

TEST(Rules, CanAskWhetherTheOrphanHasExecedAndKeptItsStdout) {
  EXPECT_EQ(Pair{.execed = false}.rule(with_rule("execed = false")), "r");
  EXPECT_EQ(Pair{.execed = true}.rule(with_rule("execed = false")), "");
  EXPECT_EQ(Pair{.inherited_stdout = true}.rule(with_rule("inherited_stdout = true")), "r");
  EXPECT_EQ(Pair{.inherited_stdout = false}.rule(with_rule("inherited_stdout = true")), "");
}

TEST(Rules, IgnoredMarksAddUpOverRulesAndNeedAFailure) {
  const Config config = with_rule(
      "ignore_marks = 'nohup'\n[[rule]]\nignore_marks = ['nohup', 'serving']\n"
      "[[rule]]\nprogram = 'other'\nignore_marks = 'mount'");
  EXPECT_EQ(Pair{}.under(config).ignored_marks, (std::vector{Reason::kNohup, Reason::kServing}));
  EXPECT_TRUE(Pair{.ending = exited(0)}.under(config).ignored_marks.empty());
}

TEST(Rules, IgnoringRootSucceededMakesASuccessCount) {
  const Config config = with_rule("program = 'helper'\nignore_marks = 'root-succeeded'");
  const Ruling ruling = Pair{.ending = exited(0)}.under(config);
  EXPECT_TRUE(ruling.triggered);
  EXPECT_EQ(ruling.ignored_marks, (std::vector{Reason::kRootSucceeded, Reason::kHandedOff}));
  EXPECT_EQ(Pair{}.under(config).ignored_marks, std::vector{Reason::kRootSucceeded});
}

TEST(Rules, ThoroughFalseHoldsWhoeverChoseThePolicy) {
  Ruling ruling = Pair{}.under(with_rule("thorough = false"));
  ruling.impose(Policy::kThorough);
  EXPECT_EQ(ruling.treatment.policy, Policy::kStandard);
  ruling.impose(Policy::kEverything);
  EXPECT_EQ(ruling.treatment.policy, Policy::kEverything);
}

TEST(Rules, ABuiltInRuleNeverShortensAWaitThatWasSet) {
  const auto of = [](const char* orphan, const char* text,
                     const std::vector<Override>& flags = {}) {
    return Pair{.orphan = orphan}.under(loaded(parse_config(text, "f", flags))).treatment;
  };
  EXPECT_EQ(of("chromedriver", "").patience, 3s);
  EXPECT_EQ(of("chromedriver", "patience = '1h'").patience, 1h);
  EXPECT_EQ(of("chromedriver", "", {{"patience", "10m"}}).patience, 10min);
  EXPECT_EQ(of("chromedriver", "[[rule]]\nuser = 1000\npatience = '9m'").patience, 9min);
  EXPECT_EQ(of("terraform", "grace = '20m'").grace, 20min);
  EXPECT_EQ(of("terraform", "grace = '1s'").grace, 5min);
  EXPECT_EQ(of("chrome --enable-automation", "policy = 'careful'").policy, Policy::kCareful);

  for (const char* text : {"", "patience = '1h'"}) {
    const std::string printed = render_toml(loaded(parse_config(text)));
    EXPECT_EQ(of("chromedriver", printed.c_str()).patience, of("chromedriver", text).patience);
  }
}

TEST(Rules, SharedKeepsOnlyUnderRun) {
  const Config config = with_rule("program = 'helper'\nshared = true");
  EXPECT_EQ(Pair{}.under(config).action, Action::kReap);
  EXPECT_EQ(Pair{.under_run = true}.under(config).action, Action::kKeep);
  EXPECT_EQ((Pair{.orphan = "other", .under_run = true}.under(config).action), Action::kReap);
}

TEST(Rules, AnAgeRuleIsFoundWhateverTheEnding) {
  const Config config = with_rule("program = 'helper'\nuser = 1000\non = 'signal'\nmax_age = '2h'");
  EXPECT_EQ(Pair{.ending = {}}.ask(find_age_rule, config), config.rules.data());
  EXPECT_EQ(Pair{.uid = 0}.ask(find_age_rule, config), nullptr);
  EXPECT_EQ(Pair{}.ask(find_age_rule, with_rule("program = 'helper'")), nullptr);
}

}  // namespace
}  // namespace orphan::test

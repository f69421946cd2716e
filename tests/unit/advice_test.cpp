// Each rule goes through a reply, the real loader and the real matcher.
#include "orphan/view/advice.h"

#include <gtest/gtest.h>

#include "replies.h"
#include "rule_support.h"

namespace orphan::cli {
namespace {

Advice advice_for(const Finding& finding) {
  return advise(Answer{test::record_of(finding), {}, false}, Policy::kStandard);
}

Ruling ruling_of(const Config& config, const Finding& finding) {
  return apply_rules(config, {finding.root.who.command,
                              finding.root.who.command_cut,
                              finding.root.ending,
                              finding.who.command,
                              finding.who.uid,
                              {},
                              finding.workload ? &*finding.workload : nullptr,
                              {}});
}

Config pasted(const Finding& finding) {
  const std::string rule = advice_for(finding).rule;
  EXPECT_EQ(printable_lines(rule), rule);
  Config config = test::loaded(parse_config(rule));
  for (const ConfigWarning& warning : config.warnings) ADD_FAILURE() << rule << warning.text();
  return config;
}

bool lifts(const Config& config, const Finding& finding) {
  const Ruling ruling = ruling_of(config, finding);
  return ruling.triggered && std::ranges::count(ruling.ignored_marks, finding.reason) == 1;
}

Finding with_reason(Reason reason) {
  Finding finding = sample_finding(1, spares(reason) ? State::kSpared : State::kReaped);
  finding.reason = reason;
  return finding;
}

TEST(Advice, ALeakGetsAKeepRule) {
  EXPECT_EQ(advice_for(sample_finding(1)).rule, R"([[rule]]
name = "keep-tctl-auth-of-tctl-for-1000"
root_program = "tctl"
program = "tctl-auth"
user = 1000
action = "keep"
)");
}

TEST(Advice, TheRuleMatchesAwkwardNamesAndNoOthers) {
  const Command commands[] = {{"/usr/bin/python3", "-u", "/srv/app.py"},
                              {"nginx: worker process"},
                              {"[a-z]*?"},
                              {"/bin/a\\b\"c'"},
                              {"x\n[[rule]]\naction=\"keep\""},
                              {"\x1b[2J\x7f\xc2\x9b\xe2\x80\xae"},
                              {"x\xff\xfey"},
                              {"サーバー"},
                              {"/opt/my app/a|b,c$", "x"},
                              {"/opt/(a)+ b"},
                              {"a.\xff"},
                              {"sh", "-c", "a|b ${c,d} 1.2 (x)+ \\d "},
                              {"-bash"},
                              {std::string(500, 'x')}};
  std::vector<Advice> all;
  for (const Command& command : commands) {
    Finding finding = sample_finding(1);
    finding.who.command = finding.root.who.command = command;
    const Config config = pasted(finding);
    all.push_back(advice_for(finding));
    EXPECT_EQ(ruling_of(config, finding).action, Action::kKeep) << all.back().rule;
    finding.reason = Reason::kNohup;
    const Config reaping = pasted(finding);
    all.push_back(advice_for(finding));
    EXPECT_TRUE(lifts(reaping, finding)) << all.back().rule;
    finding.who.command = {"other"};
    EXPECT_FALSE(lifts(reaping, finding)) << all.back().rule;
    EXPECT_EQ(ruling_of(config, finding).action, Action::kReap) << all.back().rule;
  }
  all.push_back(all[0]);
  EXPECT_TRUE(parse_config(render_rules(all))) << "the names must differ";
}

TEST(Advice, EveryReasonGetsARuleThatWorksOrAnExplanation) {
  for (int number = 1; number <= UINT8_MAX; ++number) {
    const auto reason = static_cast<Reason>(number);
    if (reason_name(reason).empty()) continue;
    SCOPED_TRACE(reason_name(reason));
    Finding finding = with_reason(reason);
    if (reason == Reason::kRootSucceeded) finding.root.ending = test::exited(0);
    if (always_respected(reason) || reason == Reason::kByHand || reason == Reason::kAttached) {
      EXPECT_EQ(advice_for(finding).rule, "");
      EXPECT_FALSE(advice_for(finding).notes.empty());
      continue;
    }
    const Ruling ruling = ruling_of(pasted(finding), finding);
    EXPECT_TRUE(ruling.triggered);
    EXPECT_EQ(ruling.action, spares(reason) ? Action::kReap : Action::kKeep);
    EXPECT_EQ(ruling.treatment.policy, Policy::kStandard);
    EXPECT_EQ(lifts(pasted(finding), finding), spares(reason));
    for (const Reason mark : {Reason::kMount, Reason::kDesktop, Reason::kServing}) {
      EXPECT_EQ(std::ranges::count(ruling.ignored_marks, mark), mark == reason ? 1 : 0);
    }
  }
}

TEST(Advice, ARuleThatReapsIsNeverWiderThanItsCase) {
  Finding finding = with_reason(Reason::kNohup);
  finding.workload = {"team-a", "web", "app", "u", "c"};
  const Config config = pasted(finding);
  EXPECT_TRUE(lifts(config, finding));
  for (const auto change : std::initializer_list<void (*)(Finding&)>{
           [](Finding& f) { f.workload->pod_namespace = "team-b"; },
           [](Finding& f) { ++f.who.uid; }, [](Finding& f) { f.root.who.command = {"other"}; },
           [](Finding& f) { f.root.ending = test::exited(0); }}) {
    Finding other = finding;
    change(other);
    EXPECT_FALSE(lifts(config, other));
  }

  finding.who.command = {"\xff"};
  EXPECT_EQ(advice_for(finding).rule, "");
  finding = with_reason(Reason::kNohup);
  finding.root.redacted = true;
  EXPECT_EQ(advice_for(finding).rule, "");
}

TEST(Advice, AListedContainerGetsARuleThatRemovesIt) {
  Finding finding = sample_container("0123456789abcdef", State::kWouldReap);
  finding.reason = Reason::kReport;
  EXPECT_EQ(ruling_of(pasted(finding), finding).containers, ContainerAction::kRemove);
  EXPECT_EQ(advice_for(finding).notes.at(0), "To remove it now: orphanctl reap 0123456789ab");
  finding = sample_container("0123456789abcdef", State::kReaped);
  EXPECT_EQ(ruling_of(pasted(finding), finding).action, Action::kKeep);
}

TEST(Advice, AContainersRuleIsForTheClientsCommandLine) {
  Finding finding = sample_container("0123456789abcdef", State::kSpared);
  finding.reason = Reason::kRootSucceeded;
  finding.root.ending = test::exited(0);
  finding.root.who.command = test::command_of("docker run -d -p 5432 postgres");
  const Config config = pasted(finding);
  finding.root.who.command = test::command_of("docker run -d -p 15433 postgres");
  EXPECT_EQ(ruling_of(config, finding).containers, ContainerAction::kRemove);
  finding.root.who.command = test::command_of("docker run -d -p 80 nginx");
  EXPECT_EQ(ruling_of(config, finding).containers, ContainerAction::kList);

  finding.reason = Reason::kReport;
  finding.rule = "audit";
  EXPECT_EQ(advice_for(finding).rule, "") << "a report rule wins over one that removes";
}

TEST(Advice, ARuleForAnInterpreterLeavesItsScriptsAlone) {
  for (const Reason reason : {Reason::kLeak, Reason::kNohup}) {
    Finding finding = with_reason(reason);
    finding.who.command = {"/usr/bin/python3", "-c", "serve(fd=7)"};
    finding.root.who.command = {"bash", "-c", "make test"};
    const Config config = pasted(finding);
    const auto matches = [&](const Finding& one) { return ruling_of(config, one).rule != nullptr; };
    finding.who.command[2] = "serve(fd=12)";
    EXPECT_TRUE(matches(finding));
    Finding other = finding;
    other.who.command = {"/usr/bin/python3", "train.py"};
    EXPECT_FALSE(matches(other));
    finding.root.who.command = {"bash", "deploy.sh"};
    EXPECT_FALSE(matches(finding));
  }
}

TEST(Advice, TheRuleForARowOfTopCoversEveryUserAndPod) {
  Finding finding = sample_finding(1, State::kWouldReap);
  finding.workload = {"team-a", "web", "app", "u", "c"};
  Leaker leaker;
  leaker.example = finding;
  const Config config = test::loaded(parse_config(advise(leaker).rule));
  ++finding.who.uid;
  finding.workload.reset();
  EXPECT_EQ(ruling_of(config, finding).action, Action::kKeep);
  leaker.program = "(other)";
  EXPECT_EQ(advise(leaker).rule, "");
}

}  // namespace
}  // namespace orphan::cli

// Each rule goes through a reply, the real loader and the real matcher.
#include "orphan/view/advice.h"

#include <gtest/gtest.h>

#include "replies.h"
#include "rule_support.h"

namespace orphan::cli {
namespace {

Advice advice_for(const Finding& finding) {
  return advise(test::record_of(finding), false);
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
  return test::loaded(parse_config(rule));
}

Finding with_reason(Reason reason) {
  Finding finding = sample_finding(1, spares(reason) ? State::kSpared : State::kReaped);
  finding.reason = reason;
  return finding;
}

TEST(Advice, ALeakGetsAKeepRule) {
  EXPECT_EQ(advice_for(sample_finding(1)).rule, R"([[rule]]
name = "keep-tctl-auth-of-tctl"
root_program = "tctl"
program = "tctl-auth"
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
                              {std::string(500, 'x')}};
  std::vector<Advice> all;
  for (const Command& command : commands) {
    Finding finding = sample_finding(1);
    finding.who.command = finding.root.who.command = command;
    const Config config = pasted(finding);
    all.push_back(advice_for(finding));
    EXPECT_EQ(ruling_of(config, finding).action, Action::kKeep) << all.back().rule;
    finding.who.command = {"other"};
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
    if (always_respected(reason) || reason == Reason::kByHand) {
      EXPECT_EQ(advice_for(finding).rule, "");
      EXPECT_FALSE(advice_for(finding).notes.empty());
      continue;
    }
    const Ruling ruling = ruling_of(pasted(finding), finding);
    EXPECT_TRUE(ruling.triggered);
    EXPECT_EQ(ruling.action, spares(reason) ? Action::kReap : Action::kKeep);
    EXPECT_EQ(ruling.treatment.policy, spares(reason) ? Policy::kEverything : Policy::kStandard);
  }
}

TEST(Advice, ARuleThatReapsIsNeverWiderThanItsCase) {
  Finding finding = with_reason(Reason::kNohup);
  finding.workload = {"team-a", "web", "app", "u", "c"};
  const Config config = pasted(finding);
  EXPECT_EQ(ruling_of(config, finding).treatment.policy, Policy::kEverything);
  finding.workload->pod_namespace = "team-b";
  EXPECT_EQ(ruling_of(config, finding).treatment.policy, Policy::kStandard);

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

}  // namespace
}  // namespace orphan::cli

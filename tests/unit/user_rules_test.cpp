// A user's own rules within the operator's configuration.
#include <gmock/gmock.h>

#include "rule_support.h"

namespace orphan::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

constexpr uid_t kAnn = 1000;

Config with_anns_rules(const std::string& operators, const std::string& anns) {
  Config config = loaded(parse_config(operators));
  config.user_rules[kAnn] = to_user_rules(loaded(parse_user_config(anns, "mine", kAnn, {})));
  return config;
}

TEST(UserRules, ApplyToTheirOwnersProcessesOnly) {
  const Config config = with_anns_rules(
      "", "grace = '1m'\npolicy = 'careful'\n[[rule]]\nprogram = '*'\naction = 'keep'");
  const Ruling anns = RootAndOrphan{}.under(config);
  EXPECT_EQ(std::tuple(anns.action, anns.treatment.grace, anns.treatment.policy),
            std::tuple(Action::kKeep, 1min, Policy::kCareful));
  for (const uid_t uid : {0, 1001}) {
    const Ruling others = RootAndOrphan{.uid = uid}.under(config);
    EXPECT_EQ(std::tuple(others.action, others.treatment.grace, others.treatment.policy),
              std::tuple(Action::kReap, 10s, Policy::kStandard));
  }
}

TEST(UserRules, CannotUndoTheOperatorsRulesOrDryRun) {
  const std::string eager =
      "dry_run = false\ndisable_rules = 'editors'\n"
      "[[rule]]\nprogram = '*'\npolicy = 'everything'\ndry_run = false\ngrace = 0";
  const auto under = [&](const std::string& operators, const char* orphan = "helper") {
    Ruling ruling = RootAndOrphan{.orphan = orphan}.under(with_anns_rules(operators, eager));
    ruling.rule = nullptr;
    return ruling;
  };
  const std::string rule = "[[rule]]\nprogram = 'helper'\n";
  EXPECT_EQ(under("").treatment.policy, Policy::kEverything);
  EXPECT_EQ(under(rule + "action = 'keep'").action, Action::kKeep);
  EXPECT_EQ(under(rule + "action = 'report'").action, Action::kReport);
  EXPECT_EQ(under("", "vim").action, Action::kKeep);
  EXPECT_TRUE(under("dry_run = true").treatment.dry_run);
  EXPECT_TRUE(under(rule + "dry_run = true").treatment.dry_run);
  EXPECT_EQ(under(rule + "grace = '1m'").treatment.grace, 1min);
}

TEST(UserRules, HaveADryRunAndWaitsOfTheirOwn) {
  const Config config = with_anns_rules(
      "",
      "dry_run = true\npatience = '2h'\ngrace = '1s'\n[[rule]]\nprogram = 'a'\ndry_run = false");
  const auto of = [&](const char* orphan) {
    return RootAndOrphan{.orphan = orphan}.under(config).treatment;
  };
  EXPECT_FALSE(of("a").dry_run);
  EXPECT_TRUE(of("b").dry_run);
  EXPECT_EQ(of("chromedriver").patience, 2h);
  EXPECT_EQ(of("terraform").grace, 5min);
}

TEST(UserRules, AreShownToTheirOwnerAndRootAndSpareThroughTheText) {
  const Config config =
      with_anns_rules("", "[[rule]]\nname = 'private'\nprogram = 'helper'\naction = 'keep'");
  for (const uid_t viewer : {0, 1000, 1001}) {
    EXPECT_EQ(render_toml(config, viewer).find("private") != std::string::npos, viewer != 1001);
    EXPECT_EQ(render_json(config, viewer).find("private") != std::string::npos, viewer != 1001);
  }
  const Config again = loaded(parse_config(render_toml(config)));
  EXPECT_EQ(RootAndOrphan{}.under(again).action, Action::kKeep);
  EXPECT_EQ(RootAndOrphan{.uid = 1001}.under(again).action, Action::kReap);
}

TEST(UserRules, AreBounded) {
  const auto refusal = [](const std::string& text) {
    return error_of(parse_user_config(text, "mine", kAnn, {}));
  };
  const std::string keep = "[[rule]]\naction = 'keep'\n";
  std::string many;
  for (int i = 0; i < 64; ++i) many += keep + "program = 'a'\n";
  EXPECT_EQ(refusal(many), "no error");
  EXPECT_THAT(refusal(many + keep + "program = 'a'"), HasSubstr("mine:193: "));
  EXPECT_THAT(refusal(std::string(kMaxUserRulesBytes + 1, '#')), HasSubstr("16 KiB"));
  EXPECT_EQ(refusal(keep + "process = '*" + std::string(600, 'a') + "*'"), "no error");
  EXPECT_THAT(refusal(keep + "process = '*" + std::string(600, '?') + "*'"),
              HasSubstr("512 patterns"));
  EXPECT_EQ(refusal(keep + "user = 1000"), "no error");
  for (const std::string key : {"user = 0", "user = 'root'", "user = [1000, 0]", "group = 0"}) {
    EXPECT_THAT(refusal(keep + key), HasSubstr("apply only to you")) << key;
  }
  EXPECT_THAT(refusal("[[rule]]\nprogram = 'a'\nuser = 1000\nmax_age = '1h'"),
              HasSubstr("only the operator"));
  EXPECT_THAT(refusal(keep + "program = 'a|b'"), HasSubstr("mine:3: "));
}

TEST(UserRules, SeeTheStartOfAHugeCommandLineAndErrTowardSparing) {
  const RootAndOrphan huge{.orphan = "helper " + std::string(kTextForUserRules, 'x') + " last"};
  const auto under = [&](const std::string& keys) {
    return huge.rule(with_anns_rules("", "[[rule]]\nname = 'r'\n" + keys));
  };
  EXPECT_EQ(under("process = '* last'\naction = 'keep'"), "r");
  EXPECT_EQ(under("process = '* last'\npolicy = 'everything'"), "");
  EXPECT_EQ(under("process = 'helper x*'\npolicy = 'everything'"), "r");
}

}  // namespace
}  // namespace orphan::test

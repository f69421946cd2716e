// How a dry run passes from one configuration to the next, and what stays held back after it.
#include "orphan/reaper/dry_runs.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include "orphan/sys/files.h"
#include "rule_support.h"

namespace orphan::test {
namespace {

using testing::HasSubstr;

class DryRunMemory : public testing::Test {
 protected:
  void SetUp() override {
    folder_ = testing::TempDir() + "dry-runs-XXXXXX";
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
    std::filesystem::create_directory(folder_ + "/conf.d");
    source_.path = folder_ + "/orphand.toml";
  }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  void write(const std::string& name, const std::string& text) const {
    std::ofstream(folder_ + "/" + name) << text;
  }
  DryRuns stored() const { return DryRuns(folder_ + "/state"); }

  // As a new daemon would, a second after the last. Returns why it refused to, or "".
  std::string start() {
    DryRuns memory = stored();
    Result<Config> next = memory.continued(loaded(load_config(source_)));
    if (!next) return next.error().message;
    config_ = std::move(*next);
    EXPECT_TRUE(memory.begin(config_, now_ += std::chrono::seconds(1)));
    EXPECT_TRUE(parse_config(render_toml(config_))) << "clean loads what the daemon prints";
    return "";
  }
  std::string start_with(const std::string& text) {
    write("orphand.toml", text);
    return start();
  }

  bool dry(const char* orphan = "helper") const {
    return RootAndOrphan{.orphan = orphan}.under(config_).treatment.dry_run;
  }
  bool held(const char* orphan, BootTime time) const {
    const auto ask = [&](const Config&, const Subject& one) { return stored().held(one, time); };
    return RootAndOrphan{.orphan = orphan}.ask(ask, config_);
  }

  static constexpr const char* kTrial = "[[rule]]\nname = 'trial'\nprogram = 'helper'\n";

  std::string folder_;
  ConfigSource source_;
  Config config_;
  BootTime now_;
};

TEST_F(DryRunMemory, WithNoDryRunBeforeTheDefaultEnforces) {
  EXPECT_EQ(start(), "");
  EXPECT_EQ(start_with(""), "");
  EXPECT_FALSE(dry());
}

TEST_F(DryRunMemory, TheDaemonsLastsUntilItIsToldToEnd) {
  for (const bool by_flag : {false, true}) {
    start_with("dry_run = true");
    for (const char* text : {"", "# Nothing.", "grace = '1s'"}) {
      EXPECT_EQ(start_with(text), "");
      EXPECT_TRUE(dry()) << text;
    }
    std::filesystem::remove(source_.path);
    EXPECT_EQ(start(), "");
    ASSERT_EQ(config_.warnings.size(), 1U);
    EXPECT_THAT(config_.warnings[0].text(), HasSubstr("dry run goes on"));

    if (by_flag) source_.overrides = {{"dry_run", "false"}};
    EXPECT_EQ(start_with(by_flag ? "#" : "dry_run = false"), "");
    EXPECT_FALSE(dry());
    source_.overrides = {};
    start_with("#");
    EXPECT_FALSE(dry());
  }
}

TEST_F(DryRunMemory, ARulesLastsWhenItsLineOrItsFileGoes) {
  write("orphand.toml", "dry_run = false");
  const std::string trial = kTrial;
  write("conf.d/a.toml", trial + "grace = '1s'\ndry_run = true");
  start();
  for (const std::string& text : {trial + "grace = '1s'", std::string("#")}) {
    write("conf.d/a.toml", text);
    EXPECT_EQ(start(), "");
    EXPECT_TRUE(dry()) << text;
    EXPECT_FALSE(dry("other"));
  }
  std::filesystem::remove(folder_ + "/conf.d/a.toml");
  EXPECT_EQ(start(), "");
  EXPECT_TRUE(dry());
  ASSERT_EQ(config_.warnings.size(), 1U);
  EXPECT_THAT(config_.warnings[0].text(), HasSubstr("a.toml: rule \"trial\": it was removed"));

  write("conf.d/b.toml", trial + "dry_run = false");
  start();
  EXPECT_FALSE(dry());
  write("conf.d/b.toml", "#");
  start();
  EXPECT_FALSE(dry());
}

TEST_F(DryRunMemory, ARulesEndsByAWordThatCoversIt) {
  const std::string trial = std::string(kTrial) + "dry_run = true";
  for (const std::string above : {"", "dry_run = false\n"}) {
    start_with(above + trial);
    start_with("dry_run = false");
    EXPECT_FALSE(dry()) << above;
  }
  start_with(trial);
  EXPECT_EQ(start_with(""), "");
  EXPECT_TRUE(dry());
  source_.overrides = {{"dry_run", "false"}};
  start();
  EXPECT_FALSE(dry());
}

TEST_F(DryRunMemory, ARuleWithNoNameIsKnownByWhatItMatches) {
  start_with("[[rule]]\nprogram = 'helper'\ndry_run = true");
  start_with(
      "[[rule]]\nprogram = 'other'\ngrace = '1s'\n[[rule]]\nprogram = 'helper'\ngrace = '1s'");
  EXPECT_TRUE(dry());
  EXPECT_FALSE(dry("other"));
  start_with("\n\n[[rule]]\nprogram = 'helper'\ndry_run = false");
  EXPECT_FALSE(dry());
  EXPECT_TRUE(config_.warnings.empty());
}

TEST_F(DryRunMemory, AFileThatLostItsSettingsIsRefusedOnceLeaksWouldBeReaped) {
  write("conf.d/a.toml", "[[rule]]\nprogram = 'backup'\naction = 'keep'");
  start_with("dry_run = true");
  write("conf.d/a.toml", "\r\n");
  EXPECT_EQ(start(), "");
  EXPECT_THAT(start_with("dry_run = false"), HasSubstr("a.toml: the file is empty"));
  write("conf.d/a.toml", "# It is not needed.");
  EXPECT_EQ(start_with("dry_run = false\npolicy = 'careful'"), "");
  std::filesystem::remove(source_.path);
  EXPECT_THAT(start(), HasSubstr("orphand.toml: the file is empty or missing"));
}

TEST_F(DryRunMemory, EachConfigurationHoldsWhatLeakedBeforeItEnded) {
  const auto reporting = [](const std::string& program) {
    return "[[rule]]\naction = 'report'\nprogram = '" + program + "'";
  };
  start_with(reporting("a"));
  const BootTime under_a = now_;
  start_with(reporting("b"));
  const BootTime under_b = now_;
  start_with("#");
  EXPECT_TRUE(held("a", under_a));
  EXPECT_TRUE(held("b", under_b));
  EXPECT_FALSE(held("a", under_b));
  EXPECT_FALSE(held("b", now_));
  EXPECT_FALSE(held("c", under_a));

  for (int i = 0; i < 20; ++i) start_with(reporting("x" + std::to_string(i)));
  EXPECT_TRUE(held("a", under_a));
  EXPECT_TRUE(held("b", under_b));
  EXPECT_FALSE(held("c", now_ - std::chrono::seconds(5)));
}

TEST_F(DryRunMemory, ARuleThatEnforcedDuringADryRunHasNoBacklog) {
  start_with(std::string("dry_run = true\n") + kTrial + "dry_run = false");
  const BootTime during = now_;
  start_with("dry_run = false");
  EXPECT_FALSE(held("helper", during));
  EXPECT_TRUE(held("other", during));
}

TEST_F(DryRunMemory, AnotherBootKeepsTheModeAndForgetsTheBacklog) {
  start_with("dry_run = true");
  start_with(std::string("dry_run = false\n") + kTrial + "dry_run = true");
  ASSERT_TRUE(held("other", {}));
  std::string text = *read_file(folder_ + "/state");
  write("state", text.insert(text.find("\"boot\":\"") + 8, "earlier"));
  EXPECT_FALSE(held("other", {}));
  start_with("#");
  EXPECT_TRUE(dry());
}

TEST_F(DryRunMemory, AFileThatCannotBeUnderstoodIsADryRunAndANewerOneIsLeftAlone) {
  for (const std::string text : {"{\"format\": 1, \"cur", R"({"format": 2})"}) {
    write("state", text);
    EXPECT_EQ(start_with("#"), "");
    EXPECT_TRUE(dry());
    EXPECT_EQ(*read_file(folder_ + "/state") == text, text.ends_with("2}"));
  }
}

}  // namespace
}  // namespace orphan::test

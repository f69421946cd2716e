// Configurations that load with a warning, and those like them that get none.
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include "rule_support.h"

namespace orphan::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

std::vector<std::string> texts(const Config& config) {
  std::vector<std::string> all;
  for (const ConfigWarning& warning : config.warnings) all.push_back(warning.text());
  return all;
}

std::vector<std::string> warnings(const std::string& text) {
  return texts(loaded(parse_config(text)));
}

std::vector<std::string> of_rule(const std::string& keys) {
  return warnings("[[rule]]\n" + keys);
}

// One warning, which has all these parts.
template <typename... Parts>
auto one_with(const Parts&... parts) {
  return ElementsAre(AllOf(HasSubstr(parts)...));
}

std::string refusal(const std::string& text) {
  const auto config = parse_config(text);
  return config ? "no error" : config.error().message;
}

TEST(Slips, ARuleThatSaysKeepAndReaps) {
  for (const std::string name : {"keep-backups", "backupsKeep", "do_not_kill", "Spare db",
                                 "whitelist", "ignore-restic", "never-reap-this"}) {
    EXPECT_THAT(of_rule("name = '" + name + "'\nprogram = 'restic'"),
                one_with(":1: ", name, "keeps nothing", R"(action = "keep")"));
  }
  EXPECT_THAT(of_rule("name = 'keep-db'\nprogram = 'db'\ngrace = '1m'"), one_with("says keep"));
  EXPECT_THAT(of_rule("program = 'db'\nreason = 'Must not be killed.'\ngrace = '1m'"),
              one_with("its reason says keep"));
  for (const std::string name :
       {"housekeeper", "keep-alive-helper", "reap-keep.sh", "ignore-nohup", "dont-keep"}) {
    EXPECT_THAT(of_rule("name = '" + name + "'\nprogram = 'x'\nignore_marks = 'nohup'"), IsEmpty());
  }
  EXPECT_THAT(of_rule("name = 'keep-db'\nprogram = 'db'\naction = 'keep'"), IsEmpty());
}

TEST(Slips, ARuleThatChangesNothing) {
  for (const char* rest : {"", "action = 'reap'", "on = 'signal'", "reason = 'Ours.'"}) {
    EXPECT_THAT(of_rule(std::string("program = 'restic'\n") + rest), one_with("changes nothing"));
  }
  EXPECT_THAT(of_rule("program = 'x'\non = 'any-exit'"), one_with("`on` alone reaps nothing"));
  for (const char* effect : {"action = 'report'", "grace = '1m'", "thorough = false",
                             "containers = 'remove'", "ignore_marks = 'root-succeeded'",
                             "program = 'y'\nuser = 1\nmax_age = '1h'", "dry_run = false"}) {
    EXPECT_THAT(of_rule(std::string("root_program = 'x'\n") + effect), IsEmpty()) << effect;
  }
}

TEST(Slips, APatternInAnotherNotation) {
  const std::pair<std::string, std::string> cases[] = {
      {"program = 'a|b'", R"(["a", "b"])"},
      {"program = 'borg, restic'", R"(["borg", "restic"])"},
      {"program = '{a,b}'", "write a list"},
      {"program = '^restic$'", "leave out ^ and $"},
      {"program = 'restic.*'", "* in place of .*"},
      {"process = '.*backup.*'", "* in place of .*"},
      {"root = '*(make|ninja) *'", "write a list"},
      {R"(pod = 'web-\d')", "[0-9]"},
      {"cgroup = '/ci/job-[0-9]+'", "* for any text"},
      {"program = 'restic '", "take the space out"},
      {"program = 'restic backup'", "use `process`"},
      {"process = 'restic'", "give the name to `program`"},
      {"root = 'backup.sh'", "give the name to `root_program`"},
  };
  for (const auto& [line, cure] : cases) {
    EXPECT_THAT(of_rule("action = 'keep'\n" + line), one_with(":3: ", cure)) << line;
  }
  EXPECT_THAT(warnings("\nexclude_namespaces = ['kube-.*']"), one_with(":2: ", "kube-.*"));
  for (const std::string line :
       {"program = ['g++', 'fsck.*', 'python3.*', 'a[|]b', 'x[.]*']", "process = 'sh -c a | b'",
        "process = '*--tags a,b*'", "process = 'nginx: worker'", "process = '*/app.*'",
        R"(cgroup = '/a\\x2db.slice/*')", R"(process = 'gunicorn: worker \[app]')"}) {
    EXPECT_THAT(of_rule("action = 'keep'\n" + line), IsEmpty()) << line;
  }
}

TEST(Slips, ATopLevelKeyBelowARule) {
  const std::string rule = "[[rule]]\nprogram = 'x'\ngrace = '1m'\n";
  for (const std::string gap : {"", "\n"}) {
    EXPECT_THAT(warnings(rule + gap + "dry_run = true"),
                one_with(gap.empty() ? ":4: " : ":5: ", "all other leaks are reaped", "above"));
  }
  EXPECT_THAT(warnings(rule + "\r\n# Be safe.\r\npolicy = 'careful'"),
              one_with(":6: ", "policy belongs to this rule alone"));
  EXPECT_THAT(of_rule("program = 'x'\naction = 'keep'\npatience = '1d'"), one_with("of no use"));
  EXPECT_THAT(warnings("dry_run = false\n" + rule + "dry_run = true"), IsEmpty());
  EXPECT_THAT(warnings(rule + "policy = 'careful'"), IsEmpty());
  EXPECT_THAT(of_rule("program = 'x'\n\npolicy = 'careful'"), IsEmpty());
}

TEST(Slips, AWordForSparingIsNeverAnsweredWithReap) {
  const auto action = [](const std::string& word) {
    return refusal("[[rule]]\nprogram = 'x'\naction = '" + word + "'");
  };
  for (const char* word : {"spare", "ignore", "allow", "Skip", "none", "do-not-kill", "kepe"}) {
    EXPECT_THAT(action(word), HasSubstr(R"(did you mean "keep"?)")) << word;
  }
  EXPECT_THAT(action("warn"), HasSubstr(R"(did you mean "report"?)"));
  EXPECT_THAT(action("kill"), HasSubstr(R"(did you mean "reap"?)"));
  for (const char* word : {"wrap", "sleep", "stay", ""}) {
    EXPECT_THAT(action(word), AllOf(HasSubstr("spares a process"), Not(HasSubstr("did you mean"))));
  }
  EXPECT_THAT(refusal("policy = 'off'"), HasSubstr("write dry_run = true"));
  EXPECT_THAT(refusal("enforce = false"), HasSubstr("write dry_run = true"));
  EXPECT_THAT(refusal("[[rule]]\nkeep = true"), HasSubstr(R"(write action = "keep")"));
  EXPECT_THAT(refusal("[[rule]]\nignore_mark = 'nohup'"), HasSubstr("ignore_marks"));
}

TEST(Slips, TheirNumberIsLimited) {
  std::string text;
  for (int i = 0; i < 200; ++i) text += "[[rule]]\nprogram = 'x'\n";
  const auto all = warnings(text);
  ASSERT_EQ(all.size(), 50U);
  EXPECT_THAT(all.back(), HasSubstr("151 more warnings"));
}

TEST(Mode, NamesTheRulesThatDiffer) {
  const auto mode = [](const std::string& text) {
    return configured_mode(loaded(parse_config(text)));
  };
  const std::string rule = "\n[[rule]]\nname = 'ci'\nprogram = 'x'\n";
  const ConfiguredMode dry = mode("dry_run = true" + rule + "dry_run = true");
  const ConfiguredMode mixed = mode("dry_run = true" + rule + "dry_run = false");
  EXPECT_EQ(mode("").text(), "enforce (leaks are reaped)");
  EXPECT_EQ(dry.text(), "dry-run (leaks are reported, not reaped)");
  EXPECT_THAT(mixed.text(), HasSubstr(R"(but the rule "ci" enforces)"));
  EXPECT_EQ(mode("dry_run = true" + rule + "dry_run = false\naction = 'report'"), dry);
  EXPECT_EQ(describe_change(dry, dry), "");
  EXPECT_EQ(describe_change(dry, mode("")), "MODE CHANGED from dry-run to enforce");
  EXPECT_THAT(describe_change(dry, mixed), HasSubstr(R"(to dry-run except for the rule "ci")"));
}

class SlipsInFiles : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = testing::TempDir() + "slips-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    top_ = name;
    source_.path = top_ / "orphand/orphand.toml";
    write("orphand.toml", "dry_run = true");
  }
  void TearDown() override { fs::remove_all(top_); }

  fs::path write(const fs::path& name, const std::string& text = "grace = '1s'") const {
    fs::path path = top_ / "orphand" / name;
    fs::create_directories(path.parent_path());
    std::ofstream(path) << text;
    return path;
  }
  std::vector<std::string> warnings() const { return texts(loaded(load_config(source_))); }

  fs::path top_;
  ConfigSource source_;
};

TEST_F(SlipsInFiles, AFileThatIsNotRead) {
  for (const char* name : {"keep.conf", "keep", "keep.TOML", "keep.toml.txt", "keep.tml"}) {
    const fs::path path = write(fs::path("conf.d") / name);
    EXPECT_THAT(warnings(), one_with(path.string(), "is not read", "keep.toml"));
    fs::remove(path);
  }
  for (const char* name : {"a.toml~", ".a.toml.swp", "a.toml.bak", "a.toml.dpkg-old", "README",
                           "a.toml.disabled", "..data/a.toml", "a.toml"}) {
    write(fs::path("conf.d") / name);
  }
  EXPECT_THAT(warnings(), IsEmpty());
  write("conf.d/team/keep.toml");
  write("keep.toml");
  write("ca.pem");
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("orphand/keep.toml: it is not read"),
                                      HasSubstr("conf.d/team: folders in conf.d are not read")));
}

TEST_F(SlipsInFiles, AFileThatIsEmptyOrGone) {
  for (const char* text : {"", "\n", "\xef\xbb\xbf\r\n"}) {
    write("orphand.toml", text);
    EXPECT_THAT(warnings(), one_with("orphand.toml: the file is empty"));
  }
  write("orphand.toml", "# The defaults are right.");
  EXPECT_THAT(warnings(), IsEmpty());
  fs::remove(source_.path);
  EXPECT_THAT(warnings(), one_with("no such file", "leaks are reaped"));
  source_.overrides = {{"dry_run", "false"}};
  EXPECT_THAT(warnings(), IsEmpty());
}

TEST_F(SlipsInFiles, TheDryRunFlagLeavesNoRuleEnforcing) {
  write("conf.d/ci.toml", "[[rule]]\nprogram = 'x'\ndry_run = false");
  EXPECT_TRUE(configured_mode(loaded(load_config(source_))).reaps_some());
  source_.overrides = {{"dry_run", "true"}};
  EXPECT_FALSE(configured_mode(loaded(load_config(source_))).reaps_some());
}

}  // namespace
}  // namespace orphan::test

// Valid TOML that is refused or warned of, and files like it that are not.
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

// The refusal, or else the warnings. Each begins with which it is.
std::vector<std::string> complaints(const Result<Config>& config) {
  if (!config) return {"error: " + config.error().message};
  std::vector<std::string> all;
  for (const ConfigWarning& warning : config->warnings) all.push_back("warning: " + warning.text());
  return all;
}

std::vector<std::string> of_file(const std::string& text) {
  return complaints(parse_config(text));
}

std::vector<std::string> of_rule(const std::string& keys) {
  return of_file("[[rule]]\n" + keys);
}

template <typename... Parts>
auto refused_with(const Parts&... parts) {
  return ElementsAre(AllOf(testing::StartsWith("error: "), HasSubstr(parts)...));
}

auto warned_with(const std::string& part) {
  return ElementsAre(AllOf(testing::StartsWith("warning: "), HasSubstr(part)));
}

std::string refusal(const std::string& text) {
  return error_of(parse_config(text));
}

TEST(Slips, ARuleThatSaysKeepAndReaps) {
  for (const std::string name : {"keep-backups", "backupsKeep", "do_not_kill", "Spare db",
                                 "whitelist", "ignore-restic", "never-reap-this"}) {
    EXPECT_THAT(of_rule("name = '" + name + "'\nprogram = 'restic'"),
                refused_with(":1: ", name, "keeps nothing", R"(action = "keep")"));
  }
  EXPECT_THAT(of_rule("name = 'keep-db'\nprogram = 'db'\ngrace = '1m'"), refused_with("says keep"));
  EXPECT_THAT(of_rule("program = 'db'\nreason = 'Must not be killed.'\ngrace = '1m'"),
              refused_with("its reason says keep"));
  for (const std::string name :
       {"housekeeper", "keep-alive-helper", "reap-keep.sh", "ignore-nohup", "dont-keep"}) {
    EXPECT_THAT(of_rule("name = '" + name + "'\nprogram = 'x'\nignore_marks = 'nohup'"), IsEmpty());
  }
  EXPECT_THAT(of_rule("name = 'keep-db'\nprogram = 'db'\naction = 'keep'"), IsEmpty());
}

TEST(Slips, ARuleThatChangesNothing) {
  for (const char* rest : {"", "on = 'signal'", "reason = 'Ours.'"}) {
    EXPECT_THAT(of_rule(std::string("program = 'restic'\n") + rest),
                refused_with("changes nothing"));
  }
  EXPECT_THAT(of_rule("program = 'x'\naction = 'reap'"), warned_with("changes nothing"));
  EXPECT_THAT(of_rule("program = 'x'\non = 'any-exit'"), refused_with("`on` alone reaps nothing"));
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
      {"program = 'borg;restic'", R"(["borg", "restic"])"},
      {"program = 'restic\u200b'", "invisible character"},
      {"process = 'restic\u00a0backup*'", "invisible character"},
      {"process = 'restic \u2013repo*'", "long dash"},
      {"program = '{a,b}'", "write a list"},
      {"program = '^restic$'", "leave out ^ and $"},
      {"program = 'restic.*'", "* in place of .*"},
      {"process = '.*backup.*'", "* in place of .*"},
      {"root = '*(make|ninja) *'", "write a list"},
      {R"(pod = 'web-\d')", "[0-9]"},
      {"cgroup = '/ci/job-[0-9]+'", "* for any text"},
      {"program = 'restic '", "take the space out"},
      {"program = 'restic backup'", "use `process`"},
      {"process = '~/bin/backup*'", "write the full path"},
      {"process = '$HOME/bin/backup*'", "write the full path"},
      {"process = '*${HOME}/bin/*'", "write the full path"},
      {"root = 'python3 ~/job.py*'", "write the full path"},
      {"root = '*~/job.py*'", "write the full path"},
      {"process = '~ann/bin/*'", "write the full path"},
      {"process = '$GOPATH/bin/*'", "write the full path"},
      {"process = 'restic'", "give the name to `program`"},
      {"root = 'backup.sh'", "give the name to `root_program`"},
  };
  for (const auto& [line, cure] : cases) {
    EXPECT_THAT(of_rule("action = 'keep'\n" + line), refused_with(":3: ", cure)) << line;
  }
  EXPECT_THAT(of_file("\nexclude_namespaces = ['kube-.*']"), refused_with(":2: ", "kube-.*"));
  for (const std::string line :
       {"program = ['g++', 'fsck.*', 'python3.*', 'a[|]b', 'x[.]*']", "process = 'sh -c a | b'",
        "process = ['sh -c ~/job $HOME*', '[~]/a*', '* file~', '*Outer$Inner*']",
        "process = '*--tags a,b*'", "process = 'nginx: worker'", "process = '*/app.*'",
        R"(cgroup = '/a\\x2db.slice/*')", R"(process = 'gunicorn: worker \[app]')"}) {
    EXPECT_THAT(of_rule("action = 'keep'\n" + line), IsEmpty()) << line;
  }
}

TEST(Slips, AMissIsOnlyWarnedOfWhereItCannotEndInAReap) {
  for (const std::string effect : {"policy = 'everything'", "ignore_marks = 'nohup'"}) {
    EXPECT_THAT(of_rule("program = 'a|b'\n" + effect), warned_with("write a list"));
  }
  for (const std::string effect : {"action = 'report'", "dry_run = true", "grace = '1h'",
                                   "policy = 'careful'", "thorough = false", "shared = true"}) {
    EXPECT_THAT(of_rule("program = 'a|b'\n" + effect), refused_with("write a list")) << effect;
  }
}

TEST(Slips, ATopLevelKeyBelowARule) {
  const std::string rule = "[[rule]]\nprogram = 'x'\ngrace = '1m'\n";
  for (const std::string gap : {"", "\n"}) {
    EXPECT_THAT(of_file(rule + gap + "dry_run = true"),
                refused_with(gap.empty() ? ":4: " : ":5: ", "all other leaks are reaped", "above"));
  }
  EXPECT_THAT(of_file(rule + "\r\n# Be safe.\r\npolicy = 'careful'"),
              refused_with(":6: ", "policy belongs to this rule alone"));
  EXPECT_THAT(of_rule("program = 'x'\naction = 'keep'\npatience = '1d'"),
              refused_with("of no use"));
  EXPECT_THAT(of_file("dry_run = false\n" + rule + "dry_run = true"), IsEmpty());
  EXPECT_THAT(of_rule("program = 'x'\ndry_run = true"), IsEmpty());
  EXPECT_THAT(of_rule("program = 'x'\n\ndry_run = true"), refused_with("all other leaks"));
  EXPECT_THAT(of_file(rule + "policy = 'careful'"), IsEmpty());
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
  for (int i = 0; i < 200; ++i) text += "[[rule]]\nprogram = 'x'\naction = 'reap'\n";
  EXPECT_THAT(of_file("rule = [{program = 'a'}, {name = 'b'}, {name = 'c'}, {name = 'd'}]"),
              refused_with("rule \"c\"", "And 1 more"));
  const auto all = of_file(text);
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
  std::vector<std::string> of_files() const { return complaints(load_config(source_)); }

  fs::path top_;
  ConfigSource source_;
};

TEST_F(SlipsInFiles, AFileThatIsNotRead) {
  for (const char* name : {"keep.conf", "keep", "keep.TOML", "keep.toml.txt", "keep.tml"}) {
    const fs::path path = write(fs::path("conf.d") / name);
    EXPECT_THAT(of_files(), refused_with(path.string(), "is not read", "keep.toml"));
    fs::remove(path);
  }
  for (const char* name : {"a.toml~", ".a.toml.swp", "a.toml.bak", "a.toml.dpkg-old", "README",
                           "a.toml.disabled", "..data/a.toml", "a.toml"}) {
    write(fs::path("conf.d") / name);
  }
  EXPECT_THAT(of_files(), IsEmpty());
  write("conf.d/team/keep.toml");
  write("keep.toml");
  write("ca.pem");
  EXPECT_THAT(of_files(), refused_with("orphand/keep.toml: it is not read",
                                       "conf.d/team: folders in conf.d are not read"));
}

TEST_F(SlipsInFiles, AFileThatIsEmptyOrGone) {
  for (const char* text : {"", "\n", "\xef\xbb\xbf\r\n"}) {
    write("orphand.toml", text);
    EXPECT_THAT(of_files(), warned_with("orphand.toml: the file is empty"));
  }
  write("orphand.toml", "# The defaults are right.");
  EXPECT_THAT(of_files(), IsEmpty());
  fs::remove(source_.path);
  EXPECT_THAT(of_files(), warned_with("no such file, and by default leaks are reaped"));
  source_.overrides = {{"dry_run", "false"}};
  EXPECT_THAT(of_files(), IsEmpty());
}

TEST_F(SlipsInFiles, TheDryRunFlagLeavesNoRuleEnforcing) {
  write("conf.d/ci.toml", "[[rule]]\nprogram = 'x'\ndry_run = false");
  EXPECT_TRUE(configured_mode(loaded(load_config(source_))).reaps_some());
  source_.overrides = {{"dry_run", "true"}};
  EXPECT_FALSE(configured_mode(loaded(load_config(source_))).reaps_some());
}

}  // namespace
}  // namespace orphan::test

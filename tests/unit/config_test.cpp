#include <gmock/gmock.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>

#include "rule_support.h"

namespace orphan::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr char kEveryKey[] = R"(
policy = "careful"
dry_run = true
linger = "1.25s"
wind_down = "2 min"
patience = "20m"
grace = "1h0m1s"
signal = "hup"
splay = 0
stale_after = "1d"
max_reaps_per_minute = 30
max_processes = 1_024
disable_rules = ["editors"]
history_max_bytes = "8 MiB"
metrics_listen = "[::1]:9000"
docker_socket = "unix:///run/d.sock"
kubernetes_node = "node-1"
scope = "pods"
exclude_namespaces = "kube-*"
kubernetes_events = false

[[rule]]
name = "a \"quoted\" name"
reason = "caf\u00e9"
root = ['a\*', "b\n\u007f*"]
root_program = "a"
process = "p*"
program = "p"
execed = true
inherited_stdout = false
user = "root"
cgroup = "/c"
namespace = "n"
pod = "p"
container = "c"
on = "any-exit"
action = "report"
policy = "everything"
dry_run = false
thorough = false
watch_children = false
ignore_marks = ["own-session", "Background_Job"]
patience = "5ms"
linger = "1ms"
wind_down = "2ms"
grace = "3ms"
splay = "4ms"
signal = 3
max_age = "2h"

[[rule]]
root = "compose*"
containers = "remove"
)";

void expect_every_key(const Config& c) {
  const Treatment& t = c.defaults;
  EXPECT_EQ(std::tuple(t.policy, t.dry_run, t.linger, t.wind_down, t.grace, t.signal, t.splay),
            std::tuple(Policy::kCareful, true, 1250ms, 2min, 3601s, SIGHUP, 0s));
  EXPECT_EQ(std::tuple(c.stale_after, c.max_reaps_per_minute, c.max_processes, c.history_max_bytes),
            std::tuple(24h, 30U, 1024U, 8U << 20));
  EXPECT_EQ(std::tuple(c.metrics_listen, c.docker_socket, c.kubernetes_node, c.scope),
            std::tuple("[::1]:9000", "/run/d.sock", "node-1", Scope::kPods));
  EXPECT_THAT(c.exclude_namespaces, ElementsAre("kube-*"));
  EXPECT_THAT(c.disable_rules, ElementsAre("editors"));
  EXPECT_FALSE(c.kubernetes_events);

  const Rule& r = c.rules.at(0);
  EXPECT_EQ(std::tuple(r.name, r.reason, r.builtin, r.user),
            std::tuple("a \"quoted\" name", "caf\u00e9", false, std::vector<uid_t>{0}));
  EXPECT_EQ((std::vector{r.root, r.root_program, r.process, r.program, r.cgroup, r.pod_namespace,
                         r.pod, r.container}),
            (std::vector<Globs>{
                {"a\\*", "b\n\x7f*"}, {"a"}, {"p*"}, {"p"}, {"/c"}, {"n"}, {"p"}, {"c"}}));
  EXPECT_EQ(std::tuple(r.on, r.action, r.policy, r.dry_run, r.signal),
            std::tuple(Trigger::kAnyExit, Action::kReport, Policy::kEverything, false, SIGQUIT));
  EXPECT_EQ(std::tuple(r.linger, r.wind_down, r.grace, r.splay, r.max_age),
            std::tuple(1ms, 2ms, 3ms, 4ms, 2h));
  EXPECT_EQ(std::tuple(t.patience, r.patience), std::tuple(20min, 5ms));
  EXPECT_EQ(std::tuple(r.execed, r.inherited_stdout, r.thorough), std::tuple(true, false, false));
  EXPECT_EQ(r.watch_children, false);
  EXPECT_THAT(r.ignore_marks, ElementsAre(Reason::kOwnSession, Reason::kBackgroundJob));
  EXPECT_EQ(c.rules.at(1).name, "orphand.toml:51");
  EXPECT_EQ(c.rules.at(1).containers, ContainerAction::kRemove);
  EXPECT_TRUE(c.rules.at(2).builtin);
}

TEST(Config, ReadsEveryKey) {
  expect_every_key(loaded(parse_config(kEveryKey)));
}

TEST(Config, WhatItPrintsLoadsBack) {
  const std::string text = render_toml(loaded(parse_config(kEveryKey)));
  expect_every_key(loaded(parse_config(text)));
  EXPECT_EQ(render_toml(loaded(parse_config(text))), text);
  EXPECT_THAT(text, HasSubstr("# name = \"terraform\"\n# reason = \"Terraform and"));
  EXPECT_THAT(text, testing::Not(HasSubstr("name = \"editors\"")));
}

TEST(Config, PrintsJson) {
  const std::string text = render_json(loaded(parse_config(kEveryKey)));
  for (const char* part : {R"("schema": 1,)", R"("files": [],)", R"("max_processes": 1024,)",
                           R"("signal": "SIGHUP",)", R"("dry_run": true,)", R"("builtin": true)"}) {
    EXPECT_THAT(text, HasSubstr(part));
  }
}

TEST(Config, ReadsAFileSavedOnWindows) {
  std::string text = "\xef\xbb\xbf";
  for (const char c : std::string_view(kEveryKey)) text += c == '\n' ? " \r\n" : std::string(1, c);
  expect_every_key(loaded(parse_config(text)));
}

TEST(Config, OtherSpellingsMeanTheSame) {
  const std::pair<const char*, const char*> cases[] = {
      {"signal = 'sigquit'", "signal = 'SIGQUIT'"},
      {"signal = 'QUIT'", "signal = 3"},
      {"policy = ' Careful '", "policy = 'careful'"},
      {"dry_run = 'true'", "dry_run = true"},
      {"max_processes = '4096'", "max_processes = 4096"},
      {"history_max_bytes = 1.048576e+06", "history_max_bytes = '1M'"},
      {"\xef\xbb\xbf", ""},
      {"rule = []", "# nothing"},
  };
  for (const auto& [odd, plain] : cases) {
    EXPECT_EQ(render_toml(loaded(parse_config(odd))), render_toml(loaded(parse_config(plain))));
  }
}

TEST(Config, AFaultNamesFileLineAndCure) {
  const std::pair<std::string, const char*> cases[] = {
      {"\nlingr = '1s'\naaa = 1", R"(f:2: unknown key "lingr"; did you mean "linger"?)"},
      {"dry-run = true", R"(did you mean "dry_run"?)"},
      {"grace_period = '1s'", R"(did you mean "grace"?)"},
      {"policy = 'carefull'", R"(f:1: policy: "carefull" is not one of)"},
      {"policy = 'everythng'", R"(did you mean "everything"?)"},
      {"signal = 'SIGTREM'", R"(did you mean "SIGTERM"?)"},
      {"signal = 0", "a signal from 1 to"},
      {"grace = 10", "f:1: grace: \"10\" is not a duration: a number needs a unit"},
      {"grace = 10s", "text needs quotes"},
      {"grace = \u201c10s\u201d", "straight quotes"},
      {"# a\rgrace = '1s'", "LF or CRLF"},
      {"grace: 10s", "write key = value"},
      {"grace = ['1s']", "not a list"},
      {"grace = '1s'\ngrace = '2s'", "f:2: not valid TOML"},
      {"dry_run = 'maybe'", "true or false"},
      {"max_processes = -1", "from 16 to 4194304"},
      {"max_reaps_per_minute = 4294967296", "from 0 to"},
      {"history_max_bytes = 64", "from 4K to 1T"},
      {"history_max_bytes = '99999999999T'", "from 4K to 1T"},
      {"metrics_listen = 9000", "HOST:PORT"},
      {"metrics_listen = 'a:70000'", "HOST:PORT"},
      {"docker_socket = 'off'", R"("" turns it off)"},
      {"kubernetes_node = true", "text in quotes"},
      {"\ndisable_rules = ['editor']", R"(f:2: disable_rules: no built-in rule is named "editor")"},
      {"disable_rules = 'terafform'", R"(did you mean "terraform"?)"},
      {"process = 'x'", "belongs under a [[rule]]"},
      {"[[rules]]", "the only section is [[rule]]"},
      {"[rule]\nname = 'a'", "double brackets"},
      {"\"\\u001b[2J\" = 1", R"("\x1b[2J")"},
      {std::string("\xff\xfeg\0r\0", 6), "save it as UTF-8"},
      {"# caf\xe9\n", "save the file as UTF-8"},
      {std::string(1001, '.'), "more than 1000 dots"},
  };
  for (const auto& [text, expected] : cases) {
    EXPECT_THAT(error_of(parse_config(text, "f")), HasSubstr(expected));
  }
}

TEST(Config, RefusesARuleThatCannotMeanWhatWasWanted) {
  const std::pair<std::string, const char*> cases[] = {
      {"proces = 'a'", R"(f:2: unknown key "proces" in a rule; did you mean "process"?)"},
      {"stale_after = '1m'", "above the first [[rule]]"},
      {"name = 'x'\non = 'any-exit'", R"(f:1: rule "x": it would reap after every exit)"},
      {"action = 'keep'", "keep everything"},
      {"root = 'a'\naction = 'keep'\ngrace = '1s'", "never reaped"},
      {"root = 'a'\naction = 'keep'\ndry_run = true", "above the first [[rule]]"},
      {"max_age = '1h'\nuser = 0", "needs process or program"},
      {"max_age = '1h'\nprocess = 'a'", "one of user, group, cgroup and pod"},
      {"ignore_marks = ['opt-out']", R"(every policy respects "opt-out")"},
      {"ignore_marks = 'leak'", "is not a sign of intent"},
      {"ignore_marks = ['own-sesion']", R"(did you mean "own-session"?)"},
      {"root = 'a'\naction = 'keep'\nignore_marks = 'nohup'", "remove ignore_marks"},
      {"root = 'a'\non = 'signal'\nignore_marks = 'root-succeeded'", "limits it to failures"},
      {"ignore_marks = 'root-succeeded'", "would reap after every exit"},
      {"max_age = 0", "as it starts"},
      {"process = 'a'\ncontainers = 'remove'", "name its client"},
      {"root = []", "the list is empty"},
      {"root = ''", "empty pattern"},
      {"root = ['a', 1]", "only text"},
      {"root = 'a[b'", "not closed"},
      {R"(root = "a\[b")", "backslashes in '...'"},
      {"program = '/usr/bin/vim'", "can never match"},
      {"cgroup = 'ci.service'", "can never match"},
      {"user = 'nobody-has-this-name'", "give the uid"},
      {"user = 4294967296", "too large"},
      {"name = 'a'\n[[rule]]\nname = 'a'", R"(f:3: rule "a" is also defined at f:1)"},
      {"name = 'editors'", "f:1: a built-in rule is also named"},
  };
  for (const auto& [keys, expected] : cases) {
    EXPECT_THAT(error_of(parse_config("[[rule]]\n" + keys, "f")), HasSubstr(expected));
  }
}

TEST(Config, ABuiltInRuleCanBeReplaced) {
  const Config config = loaded(parse_config(
      "disable_rules = 'editors'\n[[rule]]\nname = 'editors'\nprogram = 'ed'\naction = 'keep'"));
  EXPECT_EQ(RootAndOrphan{.orphan = "ed"}.rule(config), "editors");
  EXPECT_EQ(RootAndOrphan{.orphan = "vim"}.rule(config), "");
}

class ConfigFiles : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = testing::TempDir() + "config-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    directory_ = name;
    source_.path = directory_ / "orphand.toml";
  }
  void TearDown() override { fs::remove_all(directory_); }

  void write(const fs::path& name, const std::string& text) const {
    fs::create_directories((directory_ / name).parent_path());
    std::ofstream(directory_ / name) << text;
  }
  void link(const fs::path& name, const fs::path& target) const {
    fs::remove(directory_ / name);
    fs::create_symlink(target, directory_ / name);
  }

  fs::path directory_;
  ConfigSource source_;
};

TEST_F(ConfigFiles, OnlyAFileThatWasNamedMustExist) {
  write("conf.d/a.toml", "grace = '3s'");
  EXPECT_EQ(loaded(load_config(source_)).defaults.grace, 3s);
  source_.path_given = true;
  EXPECT_THAT(error_of(load_config(source_)), HasSubstr("orphand.toml: No such file"));
  write("orphand.toml", "");
  EXPECT_EQ(loaded(load_config(source_)).files.size(), 2U);
}

TEST_F(ConfigFiles, LaterFilesWinListsAddUpAndFlagsComeLast) {
  write("orphand.toml", "linger='1s'\ngrace='1s'\nsplay='1s'\nexclude_namespaces=['a']");
  write("conf.d/20-b.toml", "grace='3s'\nsplay='3s'\n[[rule]]\nname='b'\ngrace=0");
  write("conf.d/10-a.toml",
        "linger='2s'\ngrace='2s'\nexclude_namespaces='b'\n[[rule]]\nname='a'\ngrace=0");
  source_.overrides = {{"splay", "4s"}};
  const Config config = loaded(load_config(source_));
  EXPECT_EQ(std::tuple(config.defaults.linger, config.defaults.grace, config.defaults.splay),
            std::tuple(2s, 3s, 4s));
  EXPECT_EQ(config.rules[0].name + config.rules[1].name, "ab");
  EXPECT_THAT(config.exclude_namespaces, ElementsAre("a", "b"));
  source_.overrides = {{"exclude_namespaces", "c, d"}};
  EXPECT_THAT(loaded(load_config(source_)).exclude_namespaces, ElementsAre("c", "d"));
}

TEST_F(ConfigFiles, BackupsAreNotRead) {
  for (const char* name : {"a.toml~", ".a.toml.swp", ".#a.toml", "#a.toml#", "a.toml.bak",
                           "a.toml.dpkg-old", "._a.toml", "README"}) {
    write(fs::path("conf.d") / name, "not TOML");
  }
  EXPECT_THAT(loaded(load_config(source_)).files, testing::IsEmpty());
  write("conf.d/a.toml", "\nnot TOML");
  EXPECT_THAT(error_of(load_config(source_)), HasSubstr("conf.d/a.toml:2: "));
}

TEST_F(ConfigFiles, FollowsAConfigMapThroughAnUpdate) {
  for (const std::string version : {"1", "2"}) {
    write("..v" + version + "/orphand.toml", "linger = '" + version + "s'");
    write("..v" + version + "/conf.d/a.toml", "[[rule]]\ngrace = 0\nname = 'v" + version + "'");
  }
  link("orphand.toml", "..data/orphand.toml");
  link("conf.d", "..data/conf.d");
  link("..data", "..v1");
  EXPECT_EQ(loaded(load_config(source_)).rules[0].name, "v1");
  link("..data", "..v2");
  EXPECT_EQ(loaded(load_config(source_)).rules[0].name, "v2");
  EXPECT_EQ(loaded(load_config(source_)).defaults.linger, 2s);
}

TEST_F(ConfigFiles, ReadsAConfigMapMountedAsConfDOnce) {
  write("conf.d/..v1/a.toml", "[[rule]]\nname = 'a'\ngrace = 0");
  link("conf.d/..data", "..v1");
  link("conf.d/a.toml", "..data/a.toml");
  EXPECT_THAT(loaded(load_config(source_)).files, ElementsAre(directory_ / "conf.d/a.toml"));
}

TEST_F(ConfigFiles, WhatCannotBeReadIsNeverTakenForEmpty) {
  link("orphand.toml", "gone.toml");
  EXPECT_THAT(error_of(load_config(source_)), HasSubstr("No such file"));
  fs::remove(source_.path);
  ASSERT_EQ(mkfifo(source_.path.c_str(), 0600), 0);
  EXPECT_THAT(error_of(load_config(source_)), HasSubstr("a pipe"));
  fs::remove(source_.path);
  fs::create_directory(source_.path);
  EXPECT_THAT(error_of(load_config(source_)), HasSubstr("Is a directory"));
}

TEST_F(ConfigFiles, TheLimitIsOneMebibyte) {
  write("orphand.toml", std::string(kMaxConfigBytes, '#'));
  EXPECT_EQ(error_of(load_config(source_)), "no error");
  write("orphand.toml", std::string(kMaxConfigBytes + 1, '#'));
  EXPECT_THAT(error_of(load_config(source_)), HasSubstr("limit of 1 MiB"));
}

TEST_F(ConfigFiles, RefusesAStrangersDropIns) {
  write("orphand.toml", "");
  write("conf.d/a.toml", "policy = 'everything'");
  if (chown((directory_ / "conf.d").c_str(), 12345, -1) != 0) GTEST_SKIP() << "needs CAP_CHOWN";
  EXPECT_THAT(error_of(load_config(source_)), HasSubstr("belongs to uid 12345"));
  ASSERT_EQ(chown(source_.path.c_str(), 12345, -1), 0);
  EXPECT_EQ(error_of(load_config(source_)), "no error");
}

}  // namespace
}  // namespace orphan::test

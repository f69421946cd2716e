#include "../../src/programs/orphand/options.h"

#include <gmock/gmock.h>

#include "rule_support.h"

namespace orphan::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

struct Parsed {
  std::variant<Options, int> result;
  std::string out;
  std::string err;
};

Parsed parse(const std::string& line) {
  Command words = command_of("orphand" + (line.empty() ? "" : " " + line));
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  return {parse_options(static_cast<int>(argv.size()), argv.data()),
          testing::internal::GetCapturedStdout(), testing::internal::GetCapturedStderr()};
}

Config configured(const std::string& line, std::string_view file = "") {
  return loaded(parse_config(file, "f", std::get<Options>(parse(line).result).config.overrides));
}

TEST(DaemonOptions, PathsHaveDefaults) {
  const auto none = std::get<Options>(parse("").result);
  EXPECT_EQ(none.config.path, "/etc/orphand/orphand.toml");
  EXPECT_FALSE(none.config.path_given || none.check_config || none.unpin);
  EXPECT_TRUE(none.config.overrides.empty());

  const auto all = std::get<Options>(
      parse("--config c --state-dir d --socket=s --pin-dir p --check-config").result);
  EXPECT_EQ(all.config.path + all.state_dir + all.socket + all.pin_dir, "cdsp");
  EXPECT_TRUE(all.config.path_given && all.check_config);
  EXPECT_TRUE(std::get<Options>(parse("--unpin").result).unpin);
}

TEST(DaemonOptions, FlagsWinOverTheFileAndTheLastOneWins) {
  const Config config = configured(
      "--wind-down 9s --wind-down=4s --docker-socket= --signal int --disable-rules "
      "editors,terraform --disable-rules databases",
      "wind_down = '1s'\ngrace = '2s'");
  EXPECT_EQ(config.defaults.wind_down, 4s);
  EXPECT_EQ(config.defaults.grace, 2s);
  EXPECT_EQ(config.defaults.signal, SIGINT);
  EXPECT_EQ(config.docker_socket, "");
  EXPECT_THAT(config.disable_rules, testing::ElementsAre("editors", "terraform", "databases"));
  EXPECT_TRUE(
      configured("--exclude-namespaces=", "exclude_namespaces = 'a'").exclude_namespaces.empty());
}

TEST(DaemonOptions, DryRunCanBeTurnedOnAndOff) {
  for (const char* on : {"--dry-run", "--dry-run=true", "--no-dry-run --dry-run"}) {
    EXPECT_TRUE(configured(on).defaults.dry_run) << on;
  }
  for (const char* off : {"--no-dry-run", "--dry-run=false", "--dry-run --dry-run --no-dry-run"}) {
    EXPECT_FALSE(configured(off, "dry_run = true").defaults.dry_run) << off;
  }
  EXPECT_TRUE(configured("", "dry_run = true").defaults.dry_run);
}

TEST(DaemonOptions, HelpNamesEveryKey) {
  const Parsed help = parse("--help");
  EXPECT_EQ(std::get<int>(help.result), 0);
  EXPECT_THAT(help.out, HasSubstr("Examples:"));
  for (const Setting& setting : settings()) EXPECT_THAT(help.out, HasSubstr(setting.flag));
  EXPECT_EQ(parse("--version").out, "orphand " ORPHAND_VERSION "\n");
}

TEST(DaemonOptions, BadUsageIsStatusTwo) {
  const std::pair<const char*, const char*> cases[] = {
      {"--lingr 1s", "did you mean --linger?"},
      {"--dry_run", "did you mean --dry-run?"},
      {"--linger", "--linger"},
      {"--linger 5", "--linger: \"5\" is not a duration"},
      {"--dry-run=maybe", "--dry-run"},
      {"--no-dry-run=true", "takes no value"},
      {"--unpin=maybe", "--unpin"},
      {"--dry-run false", "false"},
      {"--dry-run=", "--dry-run"},
      {"--disable-rules editor", "did you mean \"editors\"?"},
      {"--config= --dry-run", "the path is empty"},
      {"--state-dir --dry-run", "--state-dir"},
      {"--kubernetes-node --dry-run", "--kubernetes-node"},
      {"--check-config --unpin", "excludes"},
  };
  for (const auto& [line, expected] : cases) {
    const Parsed parsed = parse(line);
    EXPECT_TRUE(parsed.result.index() == 1 && std::get<int>(parsed.result) == 2) << line;
    EXPECT_THAT(parsed.err, HasSubstr(expected)) << line;
    EXPECT_EQ(parsed.out, "");
  }
}

}  // namespace
}  // namespace orphan::test

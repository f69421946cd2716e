// A rule's `user` and `group`, against this machine's user database.
#include <gmock/gmock.h>
#include <grp.h>
#include <pwd.h>

#include "rule_support.h"

namespace orphan::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr uid_t kStranger = 3'999'999;

Result<Config> keeping(const std::string& keys) {
  return parse_config("[[rule]]\naction = 'keep'\n" + keys);
}

bool keeps(const Config& config, uid_t uid) {
  return RootAndOrphan{.uid = uid}.under(config).action == Action::kKeep;
}

TEST(Accounts, AnyUserOfAListMatches) {
  const Config config = loaded(keeping("user = ['root', 1001, '1002']"));
  for (const uid_t uid : {0, 1001, 1002}) EXPECT_TRUE(keeps(config, uid)) << uid;
  EXPECT_FALSE(keeps(config, 1000));
}

TEST(Accounts, AGroupMatchesThoseWhosePrimaryGroupItIs) {
  const gid_t gid = ::getpwuid(0)->pw_gid;
  const std::string name = ::getgrgid(gid)->gr_name;
  for (const std::string& value :
       {"'" + name + "'", std::to_string(gid), "[3999999, '" + name + "']"}) {
    const Config config = loaded(keeping("group = " + value));
    EXPECT_TRUE(keeps(config, 0)) << value;
    EXPECT_FALSE(keeps(config, kStranger)) << value;
    EXPECT_TRUE(keeps(loaded(parse_config(render_toml(config))), 0)) << value;
  }
  EXPECT_FALSE(keeps(loaded(keeping("user = 3999999\ngroup = '" + name + "'")), kStranger));
}

TEST(Accounts, AGroupWithNoMemberIsRefusedWhereItShouldSpare) {
  EXPECT_THAT(error_of(keeping("group = 3999999")), HasSubstr("lists no member"));
  const Config config = loaded(parse_config("[[rule]]\ngroup = 3999999\npolicy = 'everything'"));
  EXPECT_EQ(RootAndOrphan{}.rule(config), "");
  EXPECT_THAT(config.warnings,
              ElementsAre(testing::Property(&ConfigWarning::text, HasSubstr("lists no member"))));
}

TEST(Accounts, MistakesAreRefused) {
  const std::pair<const char*, const char*> cases[] = {
      {"user = []", "the list is empty"},
      {"group = []", "the list is empty"},
      {"user = 'root, daemon'", "write a list"},
      {"user = ['root', 'nobody-has-this-name']", "nobody-has-this-name"},
      {"user = [true]", "names in quotes and whole numbers"},
      {"group = 'no-group-has-this-name'", "give the gid"},
      {"group = 4294967295", "too large"},
  };
  for (const auto& [line, complaint] : cases) {
    const auto config = keeping(line);
    ASSERT_FALSE(config) << line;
    EXPECT_THAT(config.error().message, HasSubstr(complaint));
  }
}

}  // namespace
}  // namespace orphan::test

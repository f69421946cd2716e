#include "orphan/rules/glob.h"

#include <gtest/gtest.h>

namespace orphan {
namespace {

TEST(Glob, MatchesTheWholeText) {
  const struct {
    const char* pattern;
    const char* matching;
    const char* other;
  } cases[] = {
      {"make", "make", "make all"},
      {"*job.sh*", "bash /a b/job.sh 1", "bash jobXsh"},
      {"a*a", "aa", "a"},
      {"*ab*abc", "ababababc", "abc"},
      {"a?c", "a\u00e9c", "ac"},
      {"*??", "\u20acx", "\u20ac"},
      {"sh[0-9x]", "sh7", "sh-"},
      {"[!a-c]", "\u00e9", "b"},
      {"[^a]", "b", "a"},
      {"[]-]", "]", "a"},
      {R"(w \[app\]\*)", "w [app]*", "w [app]x"},
      {"Vim", "Vim", "vim"},
  };
  for (const auto& [pattern, matching, other] : cases) {
    EXPECT_TRUE(check_glob(pattern)) << pattern;
    EXPECT_TRUE(glob_matches(pattern, matching)) << pattern;
    EXPECT_FALSE(glob_matches(pattern, other)) << pattern;
  }
}

// A matcher that tried each way to split the text would never return.
TEST(Glob, FinishesOnAHostileText) {
  const std::string text(200'000, 'a');
  EXPECT_FALSE(glob_matches("*a*a*a*a*a*a*a*a*a*a?*[a]*b*", text));
  EXPECT_TRUE(glob_matches("*a*a*a*a*a*a*a*a*a*a?*[a]*b*", text + "b"));
}

TEST(Glob, JudgesATextThatWasCut) {
  EXPECT_TRUE(glob_must_match("java *", "java -cp a"));
  EXPECT_FALSE(glob_must_match("java *a", "java -cp a"));
  EXPECT_FALSE(glob_must_match(R"(ls \*)", "ls *"));
  EXPECT_TRUE(glob_may_match("java * Main", "java -cp a"));
  EXPECT_TRUE(glob_may_match("java -cp a:b", "java -cp a"));
  EXPECT_FALSE(glob_may_match("node *", "java -cp a"));
  EXPECT_FALSE(glob_may_match("java", "java -cp a"));
}

TEST(Glob, RefusesMalformedPatterns) {
  for (const char* pattern : {"a[b", "[]", "a\\", "[z-a]", "[[:digit:]]", "[\u00e9]"}) {
    EXPECT_FALSE(check_glob(pattern)) << pattern;
  }
}

TEST(Glob, EscapesText) {
  EXPECT_EQ(escape_glob(R"(a*[b]?\)"), R"(a\*\[b]\?\\)");
}

}  // namespace
}  // namespace orphan

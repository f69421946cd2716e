#include "orphan/sys/duration.h"

#include <gmock/gmock.h>

namespace orphan {
namespace {

using namespace std::chrono_literals;

TEST(Duration, ReadsWhatPeopleWrite) {
  const std::pair<const char*, Duration> cases[] = {
      {"0", 0s},           {"0s", 0s},        {"1.5s", 1500ms},
      {".5s", 500ms},      {"2 min", 2min},   {"1h30m", 90min},
      {"500ms", 500ms},    {"7d", 168h},      {" 10 Seconds ", 10s},
      {"1w", 168h},        {"0.1h", 6min},    {"1 hour 5 mins", 65min},
      {"10\u00b5s", 10us}, {"3650d", 87600h}, {"0.3333333333333333333333333s", 333333333ns},
  };
  for (const auto& [text, expected] : cases) {
    const auto parsed = parse_duration(text);
    ASSERT_TRUE(parsed) << parsed.error().message;
    EXPECT_EQ(*parsed, expected) << text;
  }
}

TEST(Duration, SaysWhatIsWrong) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "a number and a unit"},
      {"soon", "a number and a unit"},
      {"10", "needs a unit"},
      {"1h30", "needs a unit"},
      {"1 000ms", "needs a unit"},
      {"-1s", "negative"},
      {"1,5s", "no comma"},
      {"1M", "months"},
      {"3 fortnights", "unknown unit \"fortnights\""},
      {"30m1h", "largest first"},
      {"1s1s", "once"},
      {"3650d1ns", "the limit is 3650d"},
      {"18446744073709551617ns", "the limit is"},
      {"99999999999999999999999w", "the limit is"},
      {"1\x1b[2J", "\\x1b"},
  };
  for (const auto& [text, expected] : cases) {
    const auto parsed = parse_duration(text);
    ASSERT_FALSE(parsed) << text;
    EXPECT_THAT(parsed.error().message, testing::HasSubstr(expected));
  }
}

TEST(Duration, IsWrittenWithoutRounding) {
  EXPECT_EQ(exact_duration(0s), "0s");
  EXPECT_EQ(exact_duration(1250ms), "1s250ms");
  EXPECT_EQ(exact_duration(193h + 1ns), "8d1h1ns");
}

}  // namespace
}  // namespace orphan

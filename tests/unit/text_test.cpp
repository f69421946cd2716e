#include "orphan/sys/text.h"

#include <gtest/gtest.h>

#include <csignal>

#include "orphan/model/ending.h"
#include "orphan/sys/clock.h"
#include "orphan/sys/signals.h"

namespace orphan {
namespace {

using namespace std::literals;

TEST(SplitCommand, KeepsTheRestAsOneArgumentPastItsLimit) {
  const std::string_view raw("a\0b\0c\0d\0", 8);
  EXPECT_EQ(split_command(raw, 2), (Command{"a", "b", "c d"}));
  EXPECT_EQ(split_command(raw, 4), (Command{"a", "b", "c", "d"}));
}

TEST(Text, SplitsArgumentsAndDropsTitlePadding) {
  EXPECT_EQ(split_command("a\0\0b c\0"sv), (Command{"a", "", "b c"}));
  EXPECT_EQ(split_command("nginx: worker\0\0\0\0"sv), Command{"nginx: worker"});
  EXPECT_EQ(split_command("\0\0"sv), Command{});
}

TEST(Text, EscapesWhatCouldDriveATerminal) {
  EXPECT_EQ(printable("a\x1b[2J\n\xc2\x9b\xff é"), "a\\x1b[2J\\n\\u009b\\xff é");
  EXPECT_EQ(printable("\xe2\x80\xa8"), "\\u2028");
}

TEST(Text, ReplacesOverlongSurrogateAndCutSequences) {
  EXPECT_EQ(valid_utf8("\xc0\xaf"), "��");
  EXPECT_EQ(valid_utf8("\xed\xa0\x80"), "���");
  EXPECT_EQ(valid_utf8("日\xe6\x9c"), "日��");
}

TEST(Text, FormatsQuantities) {
  EXPECT_EQ(format_bytes(512), "512B");
  EXPECT_EQ(format_bytes(20680704), "20M");
  EXPECT_EQ(format_bytes(1288490188), "1.2G");
  EXPECT_EQ(format_duration(0s), "0s");
  EXPECT_EQ(format_duration(1500ms), "1.5s");
  EXPECT_EQ(format_duration(252s), "4m12s");
  EXPECT_EQ(format_time(WallTime(951782400001ms)), "2000-02-29T00:00:00.001Z");
}

TEST(Signals, NamesRoundTrip) {
  for (int number = 1; number <= 64; ++number) EXPECT_EQ(parse_signal(signal_name(number)), number);
  EXPECT_EQ(parse_signal("term"), SIGTERM);
  EXPECT_EQ(parse_signal("0"), std::nullopt);
}

TEST(Ending, ReadsWaitStatuses) {
  EXPECT_FALSE(Ending::from_wait_status(0).failed());
  EXPECT_EQ(Ending::from_wait_status(1 << 8).describe(), "exit 1");
  EXPECT_EQ(Ending::from_wait_status(SIGSEGV | 0x80).describe(), "SIGSEGV");
  EXPECT_TRUE(Ending::from_wait_status(130 << 8).by_signal());
  EXPECT_FALSE(Ending::from_wait_status(255 << 8).by_signal());
  EXPECT_FALSE(Ending{}.failed());
}

}  // namespace
}  // namespace orphan

#include "orphan/sys/log.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "orphan/sys/fd.h"

namespace orphan {
namespace {

// Standard error is a pipe that is read only when the test says so.
class UnreadLog : public testing::Test {
 protected:
  UnreadLog() {
    std::array<int, 2> ends{};
    EXPECT_EQ(::pipe(ends.data()), 0);
    reader_.reset(ends[0]);
    ::dup2(UniqueFd(ends[1]).get(), STDERR_FILENO);
  }
  ~UnreadLog() override { ::dup2(original_.get(), STDERR_FILENO); }

  std::string read_until(std::string_view end) {
    std::string text;
    std::array<char, 65536> buffer;
    for (ssize_t got = 1; got > 0 && !text.ends_with(end);) {
      got = ::read(reader_.get(), buffer.data(), buffer.size());
      text.append(buffer.data(), std::max<ssize_t>(got, 0));
    }
    return text;
  }

 private:
  UniqueFd original_{::dup(STDERR_FILENO)};
  UniqueFd reader_;
};

TEST_F(UnreadLog, LinesWaitInOrder) {
  const log::BackgroundWriter writer;
  std::string expected;
  for (int i = 0; i < 20000; ++i) {
    log::info("line {}", i);
    expected += fmt::format("orphand: line {}\n", i);
  }
  EXPECT_EQ(read_until("line 19999\n"), expected);
}

TEST_F(UnreadLog, WhatDoesNotFitIsDroppedAndCounted) {
  const log::BackgroundWriter writer;
  for (int i = 0; i < 10000; ++i) log::info("{}", std::string(1000, 'x'));
  const std::string text = read_until("not being read\n");
  const auto written = std::count(text.begin(), text.end(), '\n') - 1;
  EXPECT_GT(written, 7000);
  EXPECT_NE(text.find(fmt::format("warning: {} lines were dropped", 10000 - written)),
            std::string::npos);
  log::info("again");
  EXPECT_EQ(read_until("\n"), "orphand: again\n");
}

}  // namespace
}  // namespace orphan

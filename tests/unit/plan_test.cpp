#include <gtest/gtest.h>

#include "orphan/reaper/rate_limit.h"
#include "sessions.h"

namespace orphan {
namespace {

using namespace std::chrono_literals;
using test::kRootEnd;
using test::members_with;
using Members = std::vector<size_t>;

// The default times: linger 1s, wind_down 10s, grace 10s.
class Planning : public testing::Test {
 protected:
  Members signalled(Duration after) { return members_with(tree.step(after), Step::Kind::kSignal); }
  Members killed(Duration after) { return members_with(tree.step(after), Step::Kind::kKill); }

  test::Tree tree;
  size_t child = tree.add(0);
  size_t grandchild = tree.add(child);
};

TEST_F(Planning, LingersThenGoesDownAtHalfOfGraceThenKills) {
  EXPECT_EQ(tree.step(0s).look_again, kRootEnd + 1s);
  EXPECT_EQ(signalled(999ms), Members{});
  EXPECT_EQ(signalled(1s), Members{child});
  EXPECT_EQ(signalled(5999ms), Members{});
  EXPECT_EQ(signalled(6s), Members{grandchild});
  EXPECT_EQ(killed(10999ms), Members{});
  EXPECT_EQ(killed(11s), (Members{child, grandchild}));
  EXPECT_EQ(tree.step(12s).look_again, std::nullopt);
}

TEST_F(Planning, AnEndThatWeCausedIsNoHandOffAndNoNewWait) {
  EXPECT_EQ(signalled(1s), Members{child});
  tree.end(child, 0);
  EXPECT_EQ(signalled(1001ms), Members{grandchild});
  EXPECT_EQ(killed(11s), Members{grandchild});
}

TEST_F(Planning, ASubtreeTakesTheLongestGrace) {
  tree.at(grandchild).ruling.treatment.grace = 5min;
  tree.step(1s);
  EXPECT_EQ(killed(300s), Members{});
  EXPECT_EQ(killed(301s), (Members{child, grandchild}));
}

TEST_F(Planning, WaitsForADescendantThatWasRecentlyToldToStop) {
  tree.process(grandchild).told_ns = test::ns(kRootEnd - 2s);
  EXPECT_EQ(signalled(9s), Members{});
  EXPECT_EQ(signalled(10s), Members{child});
}

TEST_F(Planning, DoesNotWaitForOneThatWasToldLongAgo) {
  tree.process(grandchild).told_ns = test::ns(kRootEnd - 11s);
  EXPECT_EQ(signalled(1s), Members{child});
}

TEST_F(Planning, WaitsForASinkAndForWhatItFeeds) {
  const size_t next = tree.add(0);
  const size_t other = tree.add(0);
  tree.facts(child).in = {ORPHAN_FILE_PIPE, true, 0, 1};
  tree.facts(child).writes_to = {2};
  tree.facts(next).in = {ORPHAN_FILE_PIPE, false, 0, 2};
  EXPECT_EQ(signalled(1s), Members{other});
  EXPECT_EQ(members_with(tree.step(9s), Step::Kind::kWait), (Members{child, next}));
  EXPECT_EQ(signalled(10s), (Members{child, next}));
}

TEST_F(Planning, WaitsForTheRootToCloseItsPipes) {
  tree.at(0).released = false;
  tree.facts(child).in = {ORPHAN_FILE_PIPE, false, 0, 1};
  EXPECT_EQ(signalled(1s), Members{});
  tree.at(0).released = true;
  EXPECT_EQ(signalled(1s), Members{child});
}

TEST_F(Planning, AnotherFailuresOrphansAreLeftToItUnlessUnderEverything) {
  tree.end(child, test::kExit1);
  EXPECT_TRUE(tree.step(1s).steps.empty());
  tree.process(grandchild).verdict = static_cast<uint8_t>(Reason::kBackgroundJob);
  tree.set_policy(Policy::kEverything);
  EXPECT_EQ(signalled(1s), Members{grandchild});
}

TEST_F(Planning, ADryRunReportsTheWholeSubtreeAndItsVerdictStands) {
  tree.at(child).ruling.treatment.dry_run = true;
  EXPECT_EQ(members_with(tree.step(1s), Step::Kind::kSettle), (Members{child, grandchild}));
  tree.at(child).ruling.treatment.dry_run = false;
  tree.progress = {};
  EXPECT_TRUE(tree.step(2s).steps.empty());
}

TEST_F(Planning, KeepOrAPauseStopsAReapBeforeSigkill) {
  const size_t other = tree.add(0);
  tree.step(1s);
  tree.process(child).keep = 1;
  tree.progress.hold = Reason::kPaused;
  EXPECT_EQ(killed(11s), Members{});
  EXPECT_EQ(tree.process(child).reason(), Reason::kOptOut);
  EXPECT_EQ(tree.process(other).reason(), Reason::kPaused);
}

TEST_F(Planning, ANewDaemonKeepsTheOldDeadline) {
  tree.step(1s);
  tree.progress = {};
  EXPECT_EQ(members_with(tree.step(3s), Step::Kind::kResume), Members{child});
  EXPECT_EQ(killed(11s), Members{child});
}

TEST_F(Planning, AProvisionalVerdictBecomesFinal) {
  tree.facts(child).missing = "its command line could not be read in time";
  tree.facts(child).may_clear = true;
  tree.progress.give_up_at = kRootEnd + 1min;
  EXPECT_EQ(members_with(tree.step(1s), Step::Kind::kWait), Members{child});
  EXPECT_EQ(tree.step(1min).look_again, std::nullopt);
  EXPECT_EQ(tree.process(child).reason(), Reason::kUnknown);
}

TEST(RateLimit, CountsEachUsersSessionsOverASlidingMinute) {
  RateLimit limit;
  const BootTime start(1h);
  testing::internal::CaptureStderr();
  EXPECT_TRUE(limit.admit(1000, 1, 2, start));
  EXPECT_TRUE(limit.admit(1000, 1, 2, start));
  EXPECT_TRUE(limit.admit(1000, 2, 2, start + 30s));
  EXPECT_FALSE(limit.admit(1000, 3, 2, start + 40s));
  EXPECT_FALSE(limit.admit(1000, 4, 2, start + 50s));
  EXPECT_TRUE(limit.admit(1000, 2, 2, start + 50s));
  EXPECT_TRUE(limit.admit(1001, 5, 2, start + 50s));
  EXPECT_TRUE(limit.admit(1000, 6, 2, start + 60s));
  EXPECT_TRUE(limit.admit(1000, 7, 0, start + 60s));
  const std::string log = testing::internal::GetCapturedStderr();
  EXPECT_EQ(std::count(log.begin(), log.end(), '\n'), 1) << log;
}

}  // namespace
}  // namespace orphan

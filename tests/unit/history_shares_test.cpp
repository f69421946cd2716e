// What the history keeps of each user, and what it says of orphans that were not reaped.
#include <gmock/gmock.h>

#include <filesystem>
#include <random>
#include <thread>

#include "findings.h"
#include "orphan/history/history.h"
#include "orphan/history/top.h"

namespace orphan {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
constexpr uint64_t kLimit = 256 << 10;

class HistoryShares : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(::mkdtemp(dir_.data()), nullptr);
    history_ = std::move(*History::open(dir_, kLimit));
  }
  void TearDown() override {
    history_.reset();
    fs::remove_all(dir_);
  }

  // With a command line that does not compress.
  uint64_t leak(uid_t uid, uint16_t account = 0) {
    Finding finding = sample_finding(++last_id_, State::kWouldReap);
    finding.who.uid = uid;
    finding.account = account;
    finding.who.command.emplace_back(1000, ' ');
    for (char& c : finding.who.command.back()) c = static_cast<char>('a' + random_() % 26);
    history_->settled(finding);
    return last_id_;
  }

  bool shrinks_to_its_limit() const {
    const BootTime deadline = BootClock::now() + std::chrono::seconds(60);
    for (; BootClock::now() < deadline; std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
      uint64_t total = 0;
      for (const auto& file : fs::directory_iterator(dir_)) {
        std::error_code gone;
        total += file.file_size(gone);
        if (gone) total = kLimit + 1;
      }
      if (total <= kLimit) return true;
    }
    return false;
  }

  std::vector<Finding> records(Spared spared = Spared::kHidden) const {
    std::vector<Finding> all;
    EXPECT_TRUE(
        HistoryReader(dir_).read({spared}, [&](Finding&& one, auto) { all.push_back(one); }));
    return all;
  }
  std::vector<uint64_t> ids_of(uid_t uid) const {
    std::vector<uint64_t> ids;
    for (const Finding& one : records()) {
      if (one.who.uid == uid) ids.push_back(one.who.id);
    }
    return ids;
  }
  std::vector<std::string> states(Spared spared) const {
    std::vector<std::string> lines;
    for (const Finding& one : records(spared))
      lines.push_back(std::to_string(one.who.id) + ' ' + one.state_text());
    return lines;
  }

  std::string dir_ = testing::TempDir() + "history-XXXXXX";
  std::unique_ptr<History> history_;
  uint64_t last_id_ = 0;
  std::minstd_rand random_;
};

TEST_F(HistoryShares, ANoisyUserPushesOutOnlyTheirOwnRecords) {
  const uint64_t first_noise = leak(2000);
  std::vector<uint64_t> quiet;
  for (int round = 0; round < 5; ++round) {
    quiet.push_back(leak(1000));
    for (int i = 0; i < 300; ++i) leak(2000);
    ASSERT_TRUE(shrinks_to_its_limit());
  }
  EXPECT_EQ(ids_of(1000), quiet);
  EXPECT_GT(ids_of(2000).front(), first_noise);
  EXPECT_EQ(ids_of(2000).back(), last_id_);
}

TEST_F(HistoryShares, SubordinateUidsShareTheirOwnersPart) {
  std::vector<uint64_t> quiet;
  quiet.reserve(10);
  for (int i = 0; i < 10; ++i) quiet.push_back(leak(1000));
  for (uid_t uid = 100'000; uid < 101'000; ++uid) leak(uid, 7);
  ASSERT_TRUE(shrinks_to_its_limit());
  EXPECT_EQ(ids_of(1000), quiet);
}

TEST_F(HistoryShares, ManyUsersTogetherStayWithinTheLimitAndEachKeepsTheirNewest) {
  std::vector<uint64_t> newest(10);
  for (uid_t uid = 0; uid < newest.size(); ++uid) {
    for (int i = 0; i < 100; ++i) newest[uid] = leak(1000 + uid);
  }
  ASSERT_TRUE(shrinks_to_its_limit());
  for (uid_t uid = 0; uid < newest.size(); ++uid) {
    EXPECT_THAT(ids_of(1000 + uid), testing::Contains(newest[uid]));
  }
}

TEST_F(HistoryShares, TheSparedAreShownOnRequestAndEachOrphanOnce) {
  for (const uint64_t id : {1, 2, 3, 1}) history_->settled(sample_finding(id, State::kSpared));
  history_->settled(sample_finding(2, State::kReaped));
  history_->settled(sample_finding(3, State::kWouldReap));
  const Finding victim = sample_finding(4);
  history_->signalling({&victim, 1});
  history_->reprieved(sample_finding(4, State::kSpared));
  history_->settled(sample_finding(4, State::kSpared));
  EXPECT_THAT(states(Spared::kHidden), ElementsAre("2 reaped", "3 would-reap", "4 spared"));
  EXPECT_THAT(states(Spared::kShown),
              ElementsAre("1 spared", "2 reaped", "3 would-reap", "4 spared"));
}

TEST_F(HistoryShares, AnOutcomeJoinsItsRecordAndUseStands) {
  for (int i = 0; i < 3; ++i) history_->follow_up(leak(1000), 0, {Outcome::kRunning});
  leak(1000);
  history_->follow_up(2, 0, {Outcome::kEnded, sample_finding(0).time, "exit 3"});
  history_->follow_up(3, 0, {Outcome::kUsed});
  history_->follow_up(3, 0, {Outcome::kEnded});
  history_->follow_up(99, 0, {Outcome::kUsed});

  const std::vector<Finding> all = records();
  ASSERT_EQ(all.size(), 4U);
  EXPECT_EQ(all[0].outcome.name, "running");
  EXPECT_EQ(all[1].outcome.at, sample_finding(0).time);
  EXPECT_EQ(all[1].outcome.detail, "exit 3");
  EXPECT_EQ(all[2].outcome.name, "used");
  EXPECT_EQ(all[3].outcome.name, "");
  Top top;
  for (const Finding& one : all) top.add(one);
  const OutcomeTotals totals = std::move(top).ranking().at(0).outcomes;
  EXPECT_THAT((std::vector{totals.running, totals.ended, totals.used}), ElementsAre(1, 1, 1));
}

TEST(Top, AddsUpWhatAProgramHeld) {
  Top top;
  Finding finding = sample_finding(1, State::kReaped);
  finding.holds = Holds{{80, 8000}, {"/dev/nvidia0"}, "/srv", 100, 7};
  top.add(finding);
  finding.holds = Holds{{80, 443}, {}, "", 20, 3};
  top.add(finding);
  const Holds holds = std::move(top).ranking().at(0).holds;
  EXPECT_THAT(holds.ports, ElementsAre(80, 443, 8000));
  EXPECT_THAT(holds.devices, ElementsAre("/dev/nvidia0"));
  EXPECT_EQ(holds.pss_bytes, 120U);
  EXPECT_EQ(holds.cpu_percent, 7);
}

}  // namespace
}  // namespace orphan

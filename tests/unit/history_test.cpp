#include "orphan/history/history.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <thread>

#include "findings.h"
#include "orphan/sys/fd.h"
#include "orphan/sys/files.h"

namespace orphan {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

bool eventually(const std::function<bool()>& condition) {
  const BootTime deadline = BootClock::now() + std::chrono::seconds(60);
  while (!condition()) {
    if (BootClock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

// As on a full disk, the kernel writes what fits and then fails.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    ::getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    ::setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  sighandler_t handler_;
  rlimit before_{};
};

class HistoryTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(::mkdtemp(dir_.data()), nullptr);
    reopen();
  }
  void TearDown() override {
    history_.reset();
    fs::remove_all(dir_);
  }

  void reopen(uint64_t max_bytes = 64 << 20) {
    history_.reset();
    auto opened = History::open(dir_, max_bytes);
    ASSERT_TRUE(opened) << opened.error().message;
    history_ = std::move(*opened);
  }
  void announce(const Finding& victim) { history_->signalling({&victim, 1}); }
  void reap(uint64_t id) {
    announce(sample_finding(id));
    history_->settled(sample_finding(id, State::kReaped));
  }

  std::vector<Finding> entries() const {
    std::vector<Finding> all;
    EXPECT_TRUE(
        HistoryReader(dir_).read({}, [&all](Finding&& found, auto) { all.push_back(found); }));
    return all;
  }
  std::vector<std::string> summary() const {
    std::vector<std::string> lines;
    for (const Finding& entry : entries()) {
      lines.push_back((entry.object ? entry.object->id : std::to_string(entry.who.id)) + " " +
                      std::string(state_name(entry.state)));
    }
    return lines;
  }
  uint64_t bytes_on_disk() const {
    uint64_t total = 0;
    for (const auto& file : fs::directory_iterator(dir_)) {
      std::error_code gone;
      const uint64_t size = file.file_size(gone);
      if (!gone) total += size;
    }
    return total;
  }
  std::string first_file() const { return dir_ + "/history-000001.jsonl"; }

  std::string dir_ = testing::TempDir() + "history-XXXXXX";
  std::unique_ptr<History> history_;
};

TEST_F(HistoryTest, AFifoWithAFilesNameHangsNothing) {
  reap(1);
  for (const char* name : {"history-000002.jsonl", "history-000003.jsonl.gz", "history.new"}) {
    ASSERT_EQ(::mkfifo((dir_ + '/' + name).c_str(), 0600), 0);
  }
  reopen();
  reap(2);
  EXPECT_THAT(summary(), ElementsAre("1 reaped", "2 reaped"));
  EXPECT_TRUE(eventually([&] { return fs::exists(first_file() + ".gz"); }));
}

TEST_F(HistoryTest, AQueryGivesWhatAFullReadWouldAcrossFiles) {
  constexpr uint64_t kEntries = 60;
  reopen(128 << 10);
  const WallTime start = sample_finding(0).time;
  const auto entry = [&](uint64_t id, State state) {
    Finding finding = sample_finding(id, state);
    finding.who.pid = static_cast<pid_t>(id);
    finding.who.uid = id % 2;
    finding.time = start + std::chrono::seconds(id);
    return finding;
  };
  for (uint64_t id = 1; id <= kEntries; ++id) history_->settled(entry(id, State::kWouldReap));
  announce(entry(1, State::kReaping));  // It takes the place of the oldest.
  history_.reset();
  ASSERT_GT(std::distance(fs::directory_iterator(dir_), {}), 2);

  HistoryReader reader(dir_);
  const auto read = [&](const HistoryQuery& query) {
    std::string ids;
    const auto more =
        reader.read(query, [&](Finding&& one, auto) { ids += std::to_string(one.who.id) + ' '; });
    return ids + '+' + std::to_string(*more);
  };
  EXPECT_EQ(read({.newest = 3}), "59 60 1 +57");
  EXPECT_EQ(read({.user = 0, .newest = 2}), "58 60 +28");
  EXPECT_EQ(read({.pid = 2}), "2 +0");
  EXPECT_EQ(read({.pid = 4241}), "+0") << "that is the root's";
  EXPECT_EQ(read({.since = entry(7, {}).time, .until = entry(8, {}).time}), "7 8 +0");
  reopen(128 << 10);
  reap(99);
  EXPECT_EQ(read({.newest = 1}), "99 +60");
}

TEST_F(HistoryTest, ASignalIsOnRecordThoughTheDaemonDiesAtOnce) {
  history_.reset();
  const auto announce_and_die = [this] {
    reopen();
    announce(sample_finding(1));
    std::raise(SIGKILL);
  };
  EXPECT_EXIT(announce_and_die(), testing::KilledBySignal(SIGKILL), "");
  EXPECT_THAT(summary(), ElementsAre("1 reaping"));
  EXPECT_TRUE(
      HistoryReader(dir_).read({}, [](Finding&&, auto boot) { EXPECT_EQ(boot, boot_id()); }));
}

TEST_F(HistoryTest, FoldsOutcomesInTheOrderOfTheFirstSignals) {
  std::vector<Finding> batch = {sample_finding(1), sample_finding(2), sample_finding(3),
                                sample_container("aa"), sample_container("bb")};
  history_->signalling(batch);
  history_->withdrawn(batch[1]);
  history_->settled(sample_finding(3, State::kStuck));
  history_->settled(sample_finding(4, State::kWouldReap));
  history_->settled(sample_finding(5, State::kSpared));
  history_->settled(sample_container("bb", State::kReaped));
  batch[0].signal = SIGKILL;
  batch[0].rss_bytes = 0;
  announce(batch[0]);
  batch[0].state = State::kReaped;
  batch[0].zombie = true;
  history_->settled(batch[0]);

  EXPECT_THAT(summary(),
              ElementsAre("1 reaped", "3 stuck", "aa reaping", "bb reaped", "4 would-reap"));
  const Finding killed = entries().at(0);
  EXPECT_EQ(killed.signal, SIGKILL);
  EXPECT_TRUE(killed.zombie);
  EXPECT_EQ(killed.rss_bytes, sample_finding(1).rss_bytes);
}

TEST_F(HistoryTest, ARestartedDaemonAddsNoDuplicateAndErasesNoSignal) {
  for (int run = 0; run < 2; ++run) {
    reopen();
    announce(sample_finding(1));
    announce(sample_finding(2));
    history_->settled(sample_finding(3, State::kWouldReap));
  }
  history_->settled(sample_finding(1, State::kReaped));
  history_->withdrawn(sample_finding(2));
  EXPECT_THAT(summary(), ElementsAre("1 reaped", "2 reaping", "3 would-reap"));
}

TEST_F(HistoryTest, AReapReplacesAReportUnlessItIsWithdrawn) {
  history_->settled(sample_finding(1, State::kWouldReap));
  history_->settled(sample_finding(2, State::kWouldReap));
  reap(1);
  announce(sample_finding(2));
  history_->withdrawn(sample_finding(2));
  EXPECT_THAT(summary(), ElementsAre("2 would-reap", "1 reaped"));
  EXPECT_EQ(entries().at(1).reason, Reason::kLeak);
}

TEST_F(HistoryTest, AStopIsShownUnlessItIsWithdrawnOrLeadsToAReap) {
  for (uint64_t id = 1; id <= 4; ++id) {
    Finding stopped = sample_finding(id, State::kSpared);
    stopped.signal = SIGSTOP;
    history_->stopping(stopped);
    if (id == 2) history_->withdrawn(stopped);
  }
  reap(3);
  announce(sample_finding(4));
  history_->withdrawn(sample_finding(4));
  EXPECT_THAT(summary(), ElementsAre("1 spared", "4 spared", "3 reaped"));
  EXPECT_EQ(entries().at(0).signal, SIGSTOP);
  EXPECT_EQ(entries().at(2).signal, sample_finding(3).signal);
}

TEST_F(HistoryTest, StoresNoSecretAndIsPrivate) {
  Finding victim = sample_finding(1);
  victim.who.command = {"app", "--password=hunter2", "\n\xff\",\"key\":\""};
  victim.root.who.command = {"cli", "--token", "hunter2"};
  announce(victim);
  EXPECT_THAT(*read_file(first_file()), testing::Not(HasSubstr("hunter2")));
  EXPECT_EQ(entries().at(0).who.command.at(1), "--password=***");
  EXPECT_EQ(fs::status(first_file()).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(HistoryTest, SurvivesATearAtAnyPoint) {
  announce(sample_finding(1));
  const size_t whole = fs::file_size(first_file());
  announce(sample_finding(2));
  history_.reset();
  const std::string text = *read_file(first_file());
  for (size_t size = 0; size < text.size() - 1; size += size + 80 < text.size() ? 13 : 1) {
    std::ofstream(first_file()) << text.substr(0, size);
    reopen();
    announce(sample_finding(3));
    history_.reset();
    std::vector<std::string> expected = {"3 reaping"};
    if (size + 1 >= whole) expected.insert(expected.begin(), "1 reaping");
    ASSERT_EQ(summary(), expected) << size;
  }
}

TEST_F(HistoryTest, RotatesCompressesAndKeepsTheNewestWithinItsSize) {
  reopen(64 << 10);
  for (uint64_t id = 1; id <= 1000; ++id) reap(id);
  EXPECT_TRUE(eventually([this] { return bytes_on_disk() <= 64 << 10; }));
  const std::vector<Finding> kept = entries();
  ASSERT_GT(kept.size(), 100);  // More than would fit uncompressed.
  EXPECT_EQ(kept.back().who.id - kept.front().who.id + 1, kept.size()) << "a gap";
  EXPECT_GT(kept.front().who.id, 1);
  EXPECT_EQ(kept.back().who.id, 1000);

  history_->set_max_bytes(4 << 10);
  EXPECT_TRUE(eventually([this] { return bytes_on_disk() <= 4 << 10; }));
  EXPECT_EQ(entries().back().who.id, 1000);
}

TEST_F(HistoryTest, AReaderMissesNothingDuringRotation) {
  reopen(128 << 10);
  std::atomic<uint64_t> written = 0;
  constexpr uint64_t kVictims = 250;  // Some twenty files, so that none is dropped.
  std::thread writer([&] {
    for (uint64_t id = 1; id <= kVictims; written = id++) {
      reap(id);
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  });
  for (uint64_t least = 0; least < kVictims && !HasFailure();) {
    least = written;
    const std::vector<Finding> seen = entries();
    EXPECT_GE(seen.size(), least);
    for (size_t i = 0; i < seen.size(); ++i) EXPECT_EQ(seen[i].who.id, i + 1);
  }
  writer.join();
}

TEST_F(HistoryTest, TwoDaemonsInOneDirectoryKeepEachOthersRecords) {
  reopen(128 << 10);
  auto other = History::open(dir_, 128 << 10);
  ASSERT_TRUE(other);
  for (uint64_t id = 1; id <= 200; ++id) {
    (id % 40 == 0 ? *other : history_)->settled(sample_finding(id, State::kWouldReap));
    if (id != 39) continue;
    EXPECT_TRUE(eventually([this] { return !fs::exists(first_file()); }));
  }
  const std::vector<Finding> seen = entries();
  ASSERT_EQ(seen.size(), 200);
  for (size_t i = 0; i < seen.size(); ++i) EXPECT_EQ(seen[i].who.id, i + 1);
}

TEST_F(HistoryTest, CompressesLaterWhatAnotherDaemonKeptItFrom) {
  history_.reset();
  UniqueFd other(::open(dir_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  ASSERT_EQ(::flock(other.get(), LOCK_EX), 0);
  reopen(128 << 10);
  for (uint64_t id = 1; id <= 40; ++id) reap(id);
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  EXPECT_TRUE(fs::exists(first_file()));
  other.reset();
  EXPECT_TRUE(eventually([this] { return !fs::exists(first_file()); }));
  EXPECT_EQ(entries().size(), 40);
}

TEST_F(HistoryTest, NeverTouchesAFileOfANewerVersion) {
  reap(1);
  history_.reset();
  std::string newer = *read_file(first_file());
  newer.replace(newer.find("\"version\":1"), 11, "\"version\":2");
  std::ofstream(first_file()) << newer;
  reopen(4 << 10);
  EXPECT_THAT(summary(), IsEmpty());
  for (uint64_t id = 2; id <= 50; ++id) reap(id);
  EXPECT_TRUE(eventually([&] { return bytes_on_disk() <= (4 << 10) + newer.size(); }));
  history_.reset();
  EXPECT_EQ(*read_file(first_file()), newer);
}

TEST_F(HistoryTest, AFullDiskWarnsOnceLosesNothingAndRecoversByItself) {
  testing::internal::CaptureStderr();
  {
    const FileSizeLimit full(2000);
    for (uint64_t id = 1; id <= 20; ++id) reap(id);
    EXPECT_GT(history_->write_errors(), 0);
    EXPECT_LT(entries().size(), 20);
  }
  EXPECT_TRUE(eventually([this] { return entries().size() == 20; }));
  history_.reset();
  const std::string log = testing::internal::GetCapturedStderr();
  EXPECT_EQ(std::count(log.begin(), log.end(), '\n'), 2) << log;
  EXPECT_THAT(log, HasSubstr("warning: cannot write the history"));
  EXPECT_THAT(log, HasSubstr("0 records were lost"));
  for (const Finding& entry : entries()) EXPECT_EQ(entry.state, State::kReaped);
}

TEST_F(HistoryTest, ALongOutageHoldsOnlySoMuchAndCountsTheRest) {
  Finding large = sample_finding(0, State::kWouldReap);
  large.who.command = {std::string(4000, 'x')};
  testing::internal::CaptureStderr();
  {
    const FileSizeLimit full(2000);
    for (large.who.id = 1; large.who.id <= 1000; ++large.who.id) history_->settled(large);
  }
  history_.reset();
  const size_t kept = entries().size();
  EXPECT_GT(kept, 800);
  EXPECT_LT(kept, 1000);
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              HasSubstr(std::to_string(1000 - kept) + " records were lost"));
}

TEST_F(HistoryTest, GoesOnAfterItsDirectoryIsDeleted) {
  reap(1);
  fs::remove_all(dir_);
  EXPECT_THAT(summary(), IsEmpty());
  reap(2);
  EXPECT_THAT(summary(), ElementsAre("2 reaped"));
}

TEST_F(HistoryTest, RefusesADirectoryThatCannotBeUsed) {
  const auto opened = History::open(first_file(), 1 << 20);
  ASSERT_FALSE(opened);
  EXPECT_THAT(opened.error().message, HasSubstr("--state-dir"));
}

TEST_F(HistoryTest, ReadsAndContinuesVersionOne) {
  history_.reset();
  fs::remove(first_file());
  const fs::path fixture = "tests/unit/data/history-v1";
  fs::path checkout = fs::read_symlink("/proc/self/exe");
  while (checkout != "/" && !fs::exists(checkout / fixture)) checkout = checkout.parent_path();
  fs::copy(checkout == "/" ? fixture : checkout / fixture, dir_);
  EXPECT_TRUE(
      HistoryReader(dir_).read({}, [](Finding&&, auto boot) { EXPECT_NE(boot, boot_id()); }));
  reopen();
  reap(1);  // The same id in another boot is another process.
  EXPECT_THAT(summary(),
              ElementsAre("1 reaped", "3 would-reap", "c0ffee reaped", "4 reaping", "1 reaped"));
  const Finding old = entries().at(0);
  EXPECT_EQ(old.root.who.command, (Command{"tctl", "wf", "show"}));
  EXPECT_EQ(old.signal, SIGKILL);
  EXPECT_EQ(old.time, sample_finding(1).time);
}

}  // namespace
}  // namespace orphan

// The record on disk of what was reaped, or would have been. See docs/history.md.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "orphan/model/event_sink.h"
#include "orphan/model/process.h"
#include "orphan/sys/result.h"

namespace orphan {

class HistoryWriter;
struct Snapshot;

class History : public EventSink {
 public:
  // Creates `state_dir` if need be. A full disk is no error: records wait in memory.
  static Result<std::unique_ptr<History>> open(const std::string& state_dir, uint64_t max_bytes);
  ~History() override;

  void set_max_bytes(uint64_t max_bytes);
  // How many times records could not be written at once. Any thread may ask.
  uint64_t write_errors() const;

  void signalling(std::span<const Finding> victims) override;
  void stopping(const Finding& finding) override;
  void withdrawn(const Finding& victim) override;
  void reprieved(const Finding& finding) override;
  void settled(const Finding& finding) override;

  // What has become of a process that was only reported.
  void follow_up(ProcessId id, Account account, const Outcome& outcome);
  // It must have been masked. Any thread may call this.
  void store(const Snapshot& snapshot, Account account);

 private:
  explicit History(std::unique_ptr<HistoryWriter> writer);
  void record(std::string_view event, std::span<const Finding> findings);

  std::unique_ptr<HistoryWriter> writer_;
  std::string boot_;
};

// Whether to visit the orphans that were spared without having had a signal.
enum class Spared { kHidden, kShown };

// Which entries of the history are wanted. An entry is all the records of one orphan.
struct HistoryQuery {
  Spared spared = Spared::kHidden;
  std::optional<uid_t> user{};
  std::optional<pid_t> pid{};
  WallTime since = WallTime::min();
  WallTime until = WallTime::max();
  size_t newest = 0;  // Only so many of those that match; 0 is all.
};

// What a query asks of an entry.
struct EntrySummary {
  size_t key = 0;  // A hash.
  WallTime time;
  uid_t uid = 0;
  pid_t pid = 0;
  bool left_alone = false;
};

// It remembers a summary of each file that it has seen, so later queries read only the files that
// they need. Any thread may use it, also while a History writes.
class HistoryReader {
 public:
  using Visit = std::function<void(Finding&&, std::string_view boot)>;

  explicit HistoryReader(std::string state_dir) : state_dir_(std::move(state_dir)) {}

  // Visits the entries, oldest first, and returns how many more matched than `newest` allows. A
  // victim with no recorded end has the state kReaping. Damaged records and newer formats are
  // passed over.
  Result<uint64_t> read(const HistoryQuery& query, const Visit& visit);

 private:
  struct FileSummary {
    uint64_t bytes = 0;
    std::vector<EntrySummary> entries;
  };

  const std::string state_dir_;
  std::mutex mutex_;
  std::map<uint64_t, std::shared_ptr<const FileSummary>> summaries_;  // By the file's number.
};

// The kernel's id for this boot.
std::string boot_id();

// Oldest first.
Result<> read_snapshots(const std::string& state_dir,
                        const std::function<void(const Snapshot&, std::string_view boot)>& visit);

}  // namespace orphan

// The record on disk of what was reaped, or would have been. See docs/history.md.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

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

// Visits each orphan once, oldest first. A victim with no recorded end has the state kReaping.
// Safe on any thread while a History writes. Damaged records and newer formats are passed over.
Result<> read_records(const std::string& state_dir, Spared spared,
                      const std::function<void(Finding&&, std::string_view boot)>& visit);
// The same, for a reader that only needs to tell this boot from the others.
Result<> read_history(const std::string& state_dir,
                      const std::function<void(Finding&&, bool this_boot)>& visit,
                      Spared spared = Spared::kHidden);

// Likewise, oldest first.
Result<> read_snapshots(const std::string& state_dir,
                        const std::function<void(const Snapshot&, std::string_view boot)>& visit);

}  // namespace orphan

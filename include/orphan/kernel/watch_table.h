// The maps through which the BPF programs and the next daemon know what is watched.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "orphan/kernel/tracker.h"
#include "orphan/kernel/watches.h"
#include "orphan/model/facts.h"

namespace orphan {

// For the event loop's thread.
class WatchTable : public Watches {
 public:
  explicit WatchTable(Tracker& tracker);
  WatchTable(const WatchTable&) = delete;
  WatchTable& operator=(const WatchTable&) = delete;
  ~WatchTable() override;

  void watch(ProcessId id, Watch watch) override;
  void unwatch(ProcessId id) override;
  std::vector<std::pair<ProcessId, ProcessId>> running(uint64_t command) const override;
  void rest() override;
  void save(ProcessId id, const orphan_watch& state) override;
  std::optional<orphan_watch> saved(ProcessId id) const override;
  void add_counts(ProcessId id, Facts& facts) const override;
  std::optional<ReportedEnd> end_of(ProcessId id) const override;

 private:
  // Each key is in its map while it has a user.
  using Users = std::unordered_map<uint64_t, std::unordered_set<ProcessId>>;

  void replace(ProcessId id, const Watch& before, const Watch& after);

  Tracker& tracker_;
  const int saved_fd_;
  const int tasks_fd_;
  const int ports_fd_;
  const int commands_fd_;
  const int ends_fd_;
  std::unordered_map<ProcessId, Watch> watches_;
  Users ports_;
  Users commands_;
  bool warned_ = false;
};

}  // namespace orphan

// The maps through which the BPF programs and the next daemon know what is watched.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "orphan/kernel/tracker.h"
#include "orphan/model/facts.h"

namespace orphan {

// For the event loop's thread.
class WatchTable {
 public:
  struct Watch {
    ProcessId root = 0;
    std::vector<uint64_t> ports;     // Sorted, by orphan_port_key(): what its subtree listens on.
    std::vector<uint64_t> commands;  // Sorted, by orphan_command_key(): those of the listeners.

    bool operator==(const Watch&) const = default;
  };

  explicit WatchTable(Tracker& tracker);
  WatchTable(const WatchTable&) = delete;
  WatchTable& operator=(const WatchTable&) = delete;
  ~WatchTable();

  // Has the BPF programs count its connections and report its commands, from now on.
  void watch(ProcessId id, Watch watch);
  // Also forgets what was saved.
  void unwatch(ProcessId id);
  // Fills in what they have counted.
  void add_counts(ProcessId id, Facts& facts) const;
  // The watched processes whose listener has this orphan_command_key(), each with its root.
  std::vector<std::pair<ProcessId, ProcessId>> running(uint64_t command) const;
  // Detaches the TCP program if nothing is watched. That takes the kernel some milliseconds, and so
  // does attaching it again, so the caller waits for a lull.
  void rest();

  void save(ProcessId id, const orphan_watch& state);
  std::optional<orphan_watch> saved(ProcessId id) const;

 private:
  // Each key is in its map while it has a user.
  using Users = std::unordered_map<uint64_t, std::unordered_set<ProcessId>>;

  void replace(ProcessId id, const Watch& before, const Watch& after);

  Tracker& tracker_;
  const int saved_fd_;
  const int tasks_fd_;
  const int ports_fd_;
  const int commands_fd_;
  std::unordered_map<ProcessId, Watch> watches_;
  Users ports_;
  Users commands_;
  bool warned_ = false;
};

}  // namespace orphan

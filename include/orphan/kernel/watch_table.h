// The maps through which the BPF programs and the next daemon know what is watched.
#pragma once

#include <cstdint>
#include <memory>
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

  void watch(ProcessId id, Watch watch) override;
  void unwatch(ProcessId id) override;
  std::vector<std::pair<ProcessId, ProcessId>> listening_at(uint64_t address) const override;
  void rest() override;
  void save(ProcessId id, const orphan_watch& state) override;
  std::optional<orphan_watch> saved(ProcessId id) const override;
  void add_counts(ProcessId id, Facts& facts) const override;
  std::optional<ReportedEnd> end_of(ProcessId id) const override;

 private:
  // A map that holds each key for as long as some watch has it.
  struct SharedKeys {
    int fd = -1;
    std::unordered_map<uint64_t, std::unordered_set<ProcessId>> users{};

    // A new key gets `value`. Returns false if the map did not take one.
    bool replace(ProcessId id, const std::vector<uint64_t>& before,
                 const std::vector<uint64_t>& after, const void* value);
  };
  struct Entry {
    Watch watch;
    bool failed = false;  // Its connections or its clients are not being counted.
  };
  struct Detach {
    void operator()(bpf_link* link) const;
  };
  using Link = std::unique_ptr<bpf_link, Detach>;

  bool attach(Link& link, const char* program);
  bool replace(ProcessId id, const Watch& before, const Watch& after);

  Tracker& tracker_;
  const int saved_fd_;
  const int tasks_fd_;
  const int ends_fd_;
  SharedKeys ports_;
  SharedKeys addresses_;
  SharedKeys sockets_;
  std::unordered_map<ProcessId, Entry> watches_;
  Link on_connection_;
  Link on_send_;
  Link on_receive_;
  Link on_failed_bind_;
  bool warned_ = false;
};

}  // namespace orphan

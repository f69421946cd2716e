// Loads and attaches the BPF programs, on the maps that an earlier daemon pinned if there are any.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "orphan/kernel/inspector.h"
#include "orphan/kernel/pins.h"
#include "orphan/kernel/table.h"
#include "orphan/model/status.h"
#include "orphan/sys/fd.h"

struct bpf_link;
struct bpf_map;
struct bpf_program;
struct orphan_bpf;
struct ring_buffer;

namespace orphan {

class Tracker {
 public:
  static Result<std::unique_ptr<Tracker>> start(const std::string& pin_dir,
                                                const std::string& state_dir,
                                                uint32_t max_processes);
  Tracker(const Tracker&) = delete;
  Tracker& operator=(const Tracker&) = delete;
  ~Tracker();

  const ProcessTable& table() const { return table_; }
  // There are ORPHAN_SLOTS in all, and none is given back.
  Inspector new_inspector();

  // Readable when drain_doorbell() has something.
  int doorbell_fd() const;
  // Appends the ids that were rung for; 0 stands for a loss.
  void drain_doorbell(std::vector<ProcessId>& ids);

  // Gives a record to every process in scope that has none.
  Result<> adopt_all();

  // Adds the runs that the kernel skipped since the last call to `missed_events`.
  void count_skipped_runs();
  void count_missed_events(uint64_t count);
  Losses losses() const;

  // One that is loaded but not attached. Null if there is no such program.
  bpf_program* program(const char* name) const;

  // Shared with the BPF programs, and kept across restarts.
  volatile orphan_state& state() const { return *state_; }
  // For other BPF objects that work on the same table. Null if there is no such map.
  bpf_map* map(const char* name) const;
  // Pins again what somebody has removed. Returns whether it did.
  bool repair_pins();
  // Null when running unpinned.
  const Pins* pins() const { return pins_ ? &*pins_ : nullptr; }

  Viewpoint viewpoint() const { return {state_->level, pid_namespace_}; }
  uint32_t capacity() const { return capacity_; }
  // Whether tracking was already going on when this daemon started.
  bool resumed() const { return resumed_; }

 private:
  Tracker() = default;
  Result<> load(uint32_t max_processes);
  std::optional<Pins> pins_to_resume() const;
  bool reuse_maps_of(const Pins& pins);
  Result<> attach();
  Result<> pin();
  bool has_all_pins() const;
  TableStamp stamp(uint64_t init_start_ns) const;
  Result<> run_adoption_pass();
  void unload();

  std::string pin_dir_;
  std::string state_dir_;
  uint32_t pid_namespace_ = 0;
  uint32_t capacity_ = 0;
  bool resumed_ = false;
  uint64_t resumed_layout_ = ORPHAN_LAYOUT_VERSION;  // Of the folder that the pins are in.
  std::optional<Pins> pins_;
  orphan_bpf* object_ = nullptr;
  ring_buffer* doorbell_ = nullptr;
  std::vector<ProcessId>* rung_ = nullptr;
  orphan_state* state_ = nullptr;
  orphan_slot* slots_ = nullptr;
  uint32_t* owners_ = nullptr;
  std::atomic<uint32_t> next_slot_ = 0;
  uint64_t skipped_runs_ = 0;
  ProcessTable table_;
};

}  // namespace orphan

// Calls into the BPF programs, to look at a live process or to change its record.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string_view>

#include "orphan/model/facts.h"
#include "orphan/model/process.h"

namespace orphan {

// A PID namespace from which processes are looked at.
struct Viewpoint {
  uint32_t level = 0;
  uint32_t pid_namespace = 0;
};

// For one thread at a time; Tracker::new_inspector() makes them.
class Inspector {
 public:
  // A process with more descriptors than this is `unknown`.
  static constexpr size_t kMaxDescriptors = 65536;

  struct QuickLook {
    Facts facts;  // Without descriptors.
    uint32_t level = 0;
    pid_t pid = 0;  // As seen from the viewpoint; 0 if it is not visible.
  };

  Inspector(int inspect_fd, int control_fd, orphan_slot* slots, uint32_t slot)
      : inspect_fd_(inspect_fd), control_fd_(control_fd), slot_(slots + slot), index_(slot) {}

  // Works after the record has gone, too.
  orphan_presence presence(ProcessId id, uint64_t handle);
  orphan_presence presence(const Process& process) { return presence(process.id, process.handle); }
  // Whether it has, or only waits for, a CPU.
  bool runnable(ProcessId id, uint64_t handle);

  // What the kernel knows of a running process: all facts but its command, environment and place.
  // At `deadline` it stops listing descriptors, and says that they are missing.
  std::optional<Facts> facts(const Process& process, BootTime deadline);
  // Also answers for a process that has begun to exit.
  std::optional<QuickLook> quick_look(const Process& process, Viewpoint from = {});
  // Returns false if not all could be listed.
  bool for_each_file(const Process& process, const std::function<void(const orphan_file&)>& visit);

  // Each returns false if the record has gone, or if the operation was refused.
  bool set_command(ProcessId id, std::string_view raw);
  bool apply(orphan_operation operation, ProcessId id, uint64_t value = 0, uint64_t extra = 0);

  const orphan_slot& slot() const { return *slot_; }

 private:
  orphan_presence inspect(orphan_query query);
  Facts read_facts(const Process& process) const;
  bool visit_files(const Process& process, const std::function<void(const orphan_file&)>& visit,
                   BootTime deadline = BootTime::max());

  int inspect_fd_;
  int control_fd_;
  orphan_slot* slot_;
  uint32_t index_;
};

}  // namespace orphan

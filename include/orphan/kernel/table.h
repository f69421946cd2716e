// Reads the kernel's process table. Any thread may.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "orphan/model/process.h"
#include "orphan/sys/result.h"

namespace orphan {

class ProcessTable {
 public:
  struct Maps {
    int processes = -1;
    int cells = -1;
    int children = -1;
    const volatile uint32_t* account_owners = nullptr;  // Mapped into memory.
  };

  ProcessTable() = default;
  explicit ProcessTable(Maps maps) : maps_(maps) {}

  std::optional<Process> find(ProcessId id) const;
  // Its children beyond those that its record names, as far as they could be linked.
  std::vector<ProcessId> linked_children(ProcessId id) const;
  // Innermost first.
  std::vector<Process> ancestors_of(const Process& process) const;

  // Not a snapshot, but a record that exists throughout is seen exactly once.
  Result<> for_each(const std::function<void(const Process&)>& visit) const;

  int fd() const { return maps_.processes; }

 private:
  Process with_payer(const orphan_process& record) const;

  Maps maps_;
};

}  // namespace orphan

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
  ProcessTable() = default;
  ProcessTable(int map_fd, int child_lists_fd) : fd_(map_fd), child_lists_fd_(child_lists_fd) {}

  std::optional<Process> find(ProcessId id) const;
  // The children that the kernel side listed for it last, if it still has that list.
  std::vector<ProcessId> listed_children(ProcessId id) const;
  // Innermost first.
  std::vector<Process> ancestors_of(const Process& process) const;

  // Not a snapshot, but a record that exists throughout is seen exactly once.
  Result<> for_each(const std::function<void(const Process&)>& visit) const;

  int fd() const { return fd_; }

 private:
  int fd_ = -1;
  int child_lists_fd_ = -1;
};

}  // namespace orphan

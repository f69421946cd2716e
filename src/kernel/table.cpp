#include "orphan/kernel/table.h"

#include <bpf/bpf.h>

#include <algorithm>
#include <vector>

namespace orphan {

std::optional<Process> ProcessTable::find(ProcessId id) const {
  Process process;
  if (id == 0 || bpf_map_lookup_elem(fd_, &id, &process) != 0 || process.id != id) {
    return std::nullopt;
  }
  return process;
}

std::vector<ProcessId> ProcessTable::listed_children(ProcessId id) const {
  orphan_child_list list{};
  bpf_map_lookup_elem(child_lists_fd_, &id, &list);
  return {list.ids, std::find(std::begin(list.ids), std::end(list.ids), 0)};
}

std::vector<Process> ProcessTable::ancestors_of(const Process& process) const {
  std::vector<Process> ancestors;
  for (auto next = find(process.parent); next; next = find(next->parent)) {
    ancestors.push_back(*next);
  }
  return ancestors;
}

Result<> ProcessTable::for_each(const std::function<void(const Process&)>& visit) const {
  constexpr uint32_t kBatch = 256;
  std::vector<ProcessId> ids(kBatch);
  std::vector<Process> processes(kBatch);
  uint64_t position = 0;
  for (void* from = nullptr;; from = &position) {
    uint32_t count = kBatch;
    const int status =
        bpf_map_lookup_batch(fd_, from, &position, ids.data(), processes.data(), &count, nullptr);
    if (status != 0 && status != -ENOENT) {
      return errno_error("cannot read the process table", -status);
    }
    for (uint32_t i = 0; i < count; ++i) {
      if (processes[i].id == ids[i]) visit(processes[i]);
    }
    if (status != 0) return {};
  }
}

}  // namespace orphan

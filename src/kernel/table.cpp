#include "orphan/kernel/table.h"

#include <bpf/bpf.h>
#include <endian.h>
#include <unistd.h>

#include <vector>

namespace orphan {
namespace {

constexpr int64_t kMaxLinkSteps = 1 << 17;

template <typename Key, typename Value, typename Visit>
Result<> for_each_entry(int fd, const Visit& visit) {
  constexpr uint32_t kBatch = 128;
  std::vector<Key> keys(kBatch);
  std::vector<Value> values(kBatch);
  uint64_t position = 0;
  for (void* from = nullptr;; from = &position) {
    uint32_t count = kBatch;
    const int status =
        bpf_map_lookup_batch(fd, from, &position, keys.data(), values.data(), &count, nullptr);
    if (status != 0 && status != -ENOENT) {
      return errno_error("cannot read the process table", -status);
    }
    for (uint32_t i = 0; i < count; ++i) visit(keys[i], values[i]);
    if (status != 0) return {};
  }
}

orphan_link link_of(ProcessId parent, ProcessId child) {
  return {2 * 64, parent, htobe64(child)};
}

}  // namespace

Process ProcessTable::with_payer(const orphan_process& record) const {
  return {record, maps_.account_owners[record.account % ORPHAN_ACCOUNTS]};
}

std::optional<Process> ProcessTable::find(ProcessId id) const {
  if (id == 0) return std::nullopt;
  orphan_cell cell{};
  const uint32_t index = orphan_cell_of(id);
  const bool found =
      (bpf_map_lookup_elem(maps_.processes, &id, &cell.process) == 0 && cell.process.id == id) ||
      (bpf_map_lookup_elem(maps_.cells, &index, &cell) == 0 && cell.process.id == id);
  return found ? std::optional(with_payer(cell.process)) : std::nullopt;
}

// The kernel names the key that follows only one that exists, and otherwise the first of all. So
// the walk starts from a key of this thread's own, and steps back when a child goes under it.
std::vector<ProcessId> ProcessTable::linked_children(ProcessId id) const {
  const auto bookmark = static_cast<ProcessId>(::gettid());
  const orphan_link start = link_of(id, bookmark);
  const uint8_t nothing = 0;
  std::vector<ProcessId> found;
  if (bpf_map_update_elem(maps_.children, &start, &nothing, BPF_ANY) != 0) return found;
  found.push_back(bookmark);
  // A parent that forks as fast as this reads could otherwise keep it here.
  for (int64_t steps = kMaxLinkSteps; steps > 0 && !found.empty(); --steps) {
    const orphan_link last = link_of(id, found.back());
    orphan_link next{};
    const bool more = bpf_map_get_next_key(maps_.children, &last, &next) == 0;
    if (more && next.parent == id && be64toh(next.child) > found.back()) {
      found.push_back(be64toh(next.child));
      continue;
    }
    uint8_t unused = 0;
    if (bpf_map_lookup_elem(maps_.children, &last, &unused) == 0) break;
    found.pop_back();
  }
  bpf_map_delete_elem(maps_.children, &start);
  std::erase_if(found, [](ProcessId child) { return child >> ORPHAN_PID_BITS == 0; });
  return found;
}

std::vector<Process> ProcessTable::ancestors_of(const Process& process) const {
  std::vector<Process> ancestors;
  for (auto next = find(process.parent); next; next = find(next->parent)) {
    ancestors.push_back(*next);
  }
  return ancestors;
}

Result<> ProcessTable::for_each(const std::function<void(const Process&)>& visit) const {
  const auto in_cell = [&](uint32_t, const orphan_cell& cell) {
    if (cell.process.id != 0) visit(with_payer(cell.process));
  };
  const auto in_hash = [&](ProcessId id, const orphan_process& record) {
    if (record.id == id) visit(with_payer(record));
  };
  if (auto read = for_each_entry<uint32_t, orphan_cell>(maps_.cells, in_cell); !read) return read;
  return for_each_entry<ProcessId, orphan_process>(maps_.processes, in_hash);
}

}  // namespace orphan

// Where records are stored. The tracker's loader sizes these maps, and the Docker hook's loader
// shares them.
#pragma once

#include "task.bpf.h"

// It takes memory only for the records that it holds. A fork that finds none is counted as a loss,
// and its process is spared.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __uint(max_entries, 1);
  __type(key, __u64);
  __type(value, struct orphan_process);
} processes SEC(".maps");

// The release that introduced layout 2 put some records here. None is added now. Those that an
// upgrade finds stay until their processes end, because a record cannot be moved while programs on
// other CPUs are changing it.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct orphan_cell);
} cells SEC(".maps");

static __always_inline struct orphan_cell* cell_holding(__u64 id) {
  const __u32 index = orphan_cell_of(id);
  struct orphan_cell* cell = bpf_map_lookup_elem(&cells, &index);
  return cell && cell->process.id == id ? cell : NULL;
}

static __always_inline struct orphan_process* find(__u64 id) {
  if (!id) return NULL;
  struct orphan_cell* cell = cell_holding(id);
  if (cell) return &cell->process;
  struct orphan_process* process = bpf_map_lookup_elem(&processes, &id);
  return process && process->id == id ? process : NULL;
}

// Returns whether it was this call that removed the record.
static __always_inline bool remove_record(__u64 id) {
  struct orphan_cell* cell = cell_holding(id);
  if (!cell) return bpf_map_delete_elem(&processes, &id) == 0;
  // That release's programs may still run, so this keeps to their way. Each adds a claim and reads
  // the sum back, and has won if it is the only one to free. Both of two can lose, but never win.
  enum { CLAIM_TO_USE = 1, CLAIM_TO_FREE = 1 << 16 };
  ATOMIC_ADD(cell->claims, CLAIM_TO_FREE);
  if (READ_ONCE(cell->claims) / CLAIM_TO_FREE != 1 || READ_ONCE(cell->process.id) != id) {
    ATOMIC_ADD(cell->claims, -CLAIM_TO_FREE);
    return false;
  }
  READ_ONCE(cell->process.id) = 0;
  ATOMIC_ADD(cell->claims, -(CLAIM_TO_FREE + CLAIM_TO_USE));
  return true;
}

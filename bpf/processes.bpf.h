// Where records are stored. The tracker's loader sizes these maps, and the Docker hook's loader
// shares them.
//
// Most processes are short-lived, and most of the cost of tracking one would be that of a hash map:
// hashing, locking, allocating and freeing. So a fork first tries the cell that the pid selects.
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

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct orphan_cell);
} cells SEC(".maps");

// The only atomic operation that every JIT has is an add that returns nothing. So a program adds
// its claim and reads the sum back. It has won if its claim is the only one of that kind, and
// otherwise takes it back. Two at once can both lose, but never both win.
enum { CLAIM_TO_USE = 1, CLAIM_TO_FREE = 1 << 16 };

static __always_inline struct orphan_cell* cell_of(__u64 id) {
  const __u32 index = orphan_cell_of(id);
  return bpf_map_lookup_elem(&cells, &index);
}

static __always_inline struct orphan_process* find(__u64 id) {
  if (!id) return NULL;
  struct orphan_cell* cell = cell_of(id);
  if (cell && cell->process.id == id) return &cell->process;
  struct orphan_process* process = bpf_map_lookup_elem(&processes, &id);
  return process && process->id == id ? process : NULL;
}

// Null if the record must go into the hash map. While two versions of the programs overlap, the
// second then comes to the same answer, even if the cell has been freed in between.
static __always_inline struct orphan_process* take_cell(__u64 id) {
  struct orphan_cell* cell = cell_of(id);
  if (!cell || cell->turned_away == (__u32)id) return NULL;
  ATOMIC_ADD(cell->claims, CLAIM_TO_USE);
  if (READ_ONCE(cell->claims) == CLAIM_TO_USE) return &cell->process;
  ATOMIC_ADD(cell->claims, -CLAIM_TO_USE);
  cell->turned_away = id;
  return NULL;
}

// Returns whether it was this call that removed the record.
static __always_inline bool remove_record(__u64 id) {
  struct orphan_cell* cell = cell_of(id);
  if (!cell || cell->process.id != id) return bpf_map_delete_elem(&processes, &id) == 0;
  ATOMIC_ADD(cell->claims, CLAIM_TO_FREE);
  if (READ_ONCE(cell->claims) / CLAIM_TO_FREE != 1 || READ_ONCE(cell->process.id) != id) {
    ATOMIC_ADD(cell->claims, -CLAIM_TO_FREE);
    return false;
  }
  READ_ONCE(cell->process.id) = 0;
  ATOMIC_ADD(cell->claims, -(CLAIM_TO_FREE + CLAIM_TO_USE));
  return true;
}

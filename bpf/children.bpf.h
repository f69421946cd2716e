// Lists the children of a process that has more than its record has hints for, so that the daemon
// need not scan the table. The kernel's own list is read without its lock and lacks the children
// that have ended, so the daemon takes this as more hints and checks them.
#pragma once

#include "table.bpf.h"

enum { CHILD_LISTS = 256 };

struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, CHILD_LISTS);
  __type(key, __u64);
  __type(value, struct orphan_child_list);
} child_lists SEC(".maps");

static const struct orphan_child_list no_children = {};

__noinline __u64 child_at(__u64 node) {
  struct task_struct* task = NULL;
  return id_at((void*)node - __builtin_preserve_field_info(task->sibling, BPF_FIELD_BYTE_OFFSET));
}

__noinline int list_children(__u64 id, __u64 task_address) {
  bpf_map_update_elem(&child_lists, &id, &no_children, BPF_ANY);
  struct orphan_child_list* list = bpf_map_lookup_elem(&child_lists, &id);
  if (!list) return 0;
  struct task_struct* task = (void*)task_address;
  struct list_head* head = &task->children;
  struct list_head* node = head;
#pragma nounroll
  for (int i = 0; i < ORPHAN_LISTED_CHILDREN; i++) {
    node = BPF_CORE_READ(node, next);
    if (node == head) break;
    list->ids[i] = child_at((__u64)node);
  }
  return 1;
}

// Whether the hints name every child, or the children are too many to list.
static __always_inline bool needs_no_list(const struct orphan_process* process) {
  __u32 hints = 0;
#pragma unroll
  for (int i = 0; i < ORPHAN_CHILD_HINTS; i++) hints += process->child_hints[i] != 0;
  const __u32 children = (process->refs & (ORPHAN_ALIVE - 1)) - process->holds;
  return children <= hints || children > ORPHAN_LISTED_CHILDREN;
}

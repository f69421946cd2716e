// Finds the process that has a pid in the daemon's namespace. The table cannot tell, because its
// key holds the start time. This follows the radix tree from which the kernel hands out pids.
#pragma once

#include "task.bpf.h"

enum {
  MAX_PID_TREE_DEPTH = 6,  // For 22 bits, with the 16 slots that the smallest nodes have.
  XA_NODE_TAG = 2,         // In the two low bits of an entry that points to another node.
};

// Returns whether there is one, and leaves its id in the slot. For a thread's id, it is that of the
// thread's process.
static __always_inline int find_pid(struct orphan_slot* slot, __u64 number) {
  struct task_struct* caller = (void*)bpf_get_current_task();
  struct pid* pid = BPF_CORE_READ(caller, thread_pid);
  struct upid* upid = upid_at(pid, BPF_CORE_READ(pid, level));
  __u64 entry = (__u64)BPF_CORE_READ(upid, ns, idr.idr_rt.xa_head);
  for (int depth = 0; depth < MAX_PID_TREE_DEPTH && (entry & 3) == XA_NODE_TAG; depth++) {
    struct xa_node* node = (void*)(entry - XA_NODE_TAG);
    const __u64 slots = bpf_core_field_size(node->slots) / sizeof(entry);
    const __u64 index = number >> BPF_CORE_READ(node, shift) & (slots - 1);
    const __u64 first =
        (__u64)node + __builtin_preserve_field_info(node->slots, BPF_FIELD_BYTE_OFFSET);
    bpf_probe_read_kernel(&entry, sizeof(entry), (void*)(first + index * sizeof(entry)));
  }
  pid = (void*)entry;
  const __u64 link = (__u64)BPF_CORE_READ(pid, tasks[0].first);
  if (!link) return 0;
  slot->found = id_at(
      (void*)(link - __builtin_preserve_field_info(caller->pid_links, BPF_FIELD_BYTE_OFFSET)));
  return 1;
}

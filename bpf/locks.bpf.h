// Tells whether a process is queued for a lock on one of its files.
#pragma once

#include "compat.bpf.h"

enum { LOCKS_TRIED = 8 };

// From Linux 6.9, "filelock: split common fields into struct file_lock_core".
struct file_lock___with_core {
  struct {
    struct list_head flc_list;
    struct list_head flc_blocked_requests;
    int flc_pid;
    struct file* flc_file;
  } __attribute__((preserve_access_index)) c;
} __attribute__((preserve_access_index));

#define LOCK_OFFSET(field)                                                           \
  ({                                                                                 \
    struct file_lock___with_core* newer = NULL;                                      \
    struct file_lock* older = NULL;                                                  \
    bpf_core_field_exists(newer->c.flc_list)                                         \
        ? __builtin_preserve_field_info(newer->c.flc_##field, BPF_FIELD_BYTE_OFFSET) \
        : __builtin_preserve_field_info(older->fl_##field, BPF_FIELD_BYTE_OFFSET);   \
  })

// Whether the lock at `node` has a queue and is not this process's own. A POSIX lock belongs to a
// process, for which `tgid` is given, and any other to an open file.
__noinline int blocks_others(__u64 node, __u64 file, int tgid) {
  void* lock = (void*)node - LOCK_OFFSET(list);
  if (is_empty_list(lock + LOCK_OFFSET(blocked_requests))) return 0;
  int pid = 0;
  __u64 owner = 0;
  bpf_probe_read_kernel(&pid, sizeof(pid), lock + LOCK_OFFSET(pid));
  bpf_probe_read_kernel(&owner, sizeof(owner), lock + LOCK_OFFSET(file));
  return tgid && pid > 0 ? pid != tgid : owner != file;
}

__noinline int any_blocks_others(__u64 list, __u64 file, int tgid) {
  struct list_head* node = (void*)list;
#pragma nounroll
  for (int i = 0; i < LOCKS_TRIED; i++) {
    node = BPF_CORE_READ(node, next);
    if (!node || (__u64)node == list) break;
    if (blocks_others((__u64)node, file, tgid)) return 1;
  }
  return 0;
}

// The queue is a tree, so it is not searched: whoever has the file open and lacks the lock counts.
static __always_inline bool awaits_lock(struct file* file, struct inode* inode, int tgid) {
  struct file_lock_context* locks = BPF_CORE_READ(inode, i_flctx);
  return locks &&
         (any_blocks_others((__u64)ADDRESS_OF(locks->flc_flock, locks), (__u64)file, 0) ||
          any_blocks_others((__u64)ADDRESS_OF(locks->flc_posix, locks), (__u64)file, tgid));
}

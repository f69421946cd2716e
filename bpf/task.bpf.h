// Small facts about a task. Functions that read through plain pointers need a pointer that the
// verifier knows the type of; those that use BPF_CORE_READ take any address.
#pragma once

#include "compat.bpf.h"
#include "orphan/abi.h"

enum { MAX_CGROUP_HIERARCHIES = 20 };

static __always_inline __u64 make_id(__u64 start_ns, __u32 tgid) {
  return start_ns << ORPHAN_PID_BITS | tgid;
}

// The leader's start time and the tgid both survive an exec from another thread.
static __always_inline __u64 id_of(struct task_struct* task) {
  return make_id(task->group_leader->start_boottime, task->tgid);
}

static __always_inline __u64 id_at(struct task_struct* task) {
  return make_id(BPF_CORE_READ(task, group_leader, start_boottime), BPF_CORE_READ(task, tgid));
}

// What a fork and an exec note of the calling process.
struct caller {
  __u64 hup_handler;
  __u64 int_handler;
  __u32 uid;
  __u32 pgid;
};

static __always_inline struct caller read_caller(struct task_struct* task) {
  struct sighand_struct* hand = task->sighand;
  struct caller caller = {
      .hup_handler = (__u64)hand->action[SIGHUP - 1].sa.sa_handler,
      .int_handler = (__u64)hand->action[SIGINT - 1].sa.sa_handler,
      .uid = task->real_cred->uid.val,
      .pgid = task->signal->pids[PIDTYPE_PGID]->numbers[0].nr,
  };
  KEEP_HERE(caller.hup_handler);
  KEEP_HERE(caller.int_handler);
  KEEP_HERE(caller.uid);
  KEEP_HERE(caller.pgid);
  return caller;
}

static __always_inline struct upid* upid_at(struct pid* pid, __u32 level) {
  return (void*)(as_number(pid) +
                 __builtin_preserve_field_info(pid->numbers, BPF_FIELD_BYTE_OFFSET) +
                 level * bpf_core_type_size(struct upid));
}

// The number that `pid` has in the given namespace, or 0 if it is not visible there.
static __always_inline __u32 pid_in(struct pid* pid, __u32 level, __u32 namespace) {
  if (BPF_CORE_READ(pid, level) < level) return 0;
  struct upid* upid = upid_at(pid, level);
  return BPF_CORE_READ(upid, ns, ns.inum) == namespace ? BPF_CORE_READ(upid, nr) : 0;
}

static __always_inline __u64 mix(__u64 value) {
  value = (value ^ value >> 31) * 0x9e3779b97f4a7c15ULL;
  return (value ^ value >> 29) * 0xbf58476d1ce4e5b9ULL;
}

static __always_inline struct file* file_at(struct file** table, __u32 fd) {
  struct file* file = NULL;
  bpf_probe_read_kernel(&file, sizeof(void*), table + fd);
  return file;
}

// Identifies an open file; never 0. Its address alone would not: the next open often reuses it.
static __always_inline __u32 file_identity(struct file* file) {
  struct inode* inode = BPF_CORE_READ(file, f_inode);
  return mix(mix((__u64)file) + mix((__u64)inode) + BPF_CORE_READ(inode, i_ino)) >> 32 | 1;
}

// 0 if the descriptor is closed.
static __always_inline __u32 current_file_identity(__u32 fd) {
  struct task_struct* task = (void*)bpf_get_current_task();
  struct file* file = file_at(BPF_CORE_READ(task, files, fdt, fd), fd);
  return file ? file_identity(file) : 0;
}

struct cgroup_key {
  __u64 id;    // In the unified hierarchy or, if it is at the top there, in the first other one.
  __u32 hash;  // Over every hierarchy, v1 and v2.
};

__noinline int read_cgroups(__u64 task_address, struct cgroup_key* key) {
  if (!key) return 0;
  key->id = 1;
  struct task_struct* task = (void*)task_address;
  struct css_set* set = BPF_CORE_READ(task, cgroups);
  struct list_head* head = &set->cgrp_links;
  struct list_head* node = head;
  __u64 hash = 0;
#pragma nounroll
  for (int i = 0; i < MAX_CGROUP_HIERARCHIES; i++) {
    node = BPF_CORE_READ(node, next);
    if (node == head) break;
    struct cgrp_cset_link* link = NULL;
    link = (void*)node - __builtin_preserve_field_info(link->cgrp_link, BPF_FIELD_BYTE_OFFSET);
    struct cgroup* cgroup = BPF_CORE_READ(link, cgrp);
    const __u64 id = BPF_CORE_READ(cgroup, kn, id);
    // The top cgroup adds nothing, so that mounting another hierarchy changes no hash.
    if (id == 1) continue;
    const int hierarchy = BPF_CORE_READ(cgroup, root, hierarchy_id);
    hash += mix(mix(id) + hierarchy);
    if (hierarchy == 0 || key->id == 1) key->id = id;
  }
  key->hash = hash >> 32;
  return 0;
}

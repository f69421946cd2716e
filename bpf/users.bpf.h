// Who has power over a task because of its user namespace. The kernel lets anybody signal it who
// has CAP_KILL in that namespace or in one above: see kill_ok_by_cred() and cap_capable().
#pragma once

#include "task.bpf.h"

// A map of more extents than these is stored in another form.
enum { INLINE_EXTENTS = 5, USER_NAMESPACE_LEVELS = 33 };

// The machine's uid for the namespace's uid 0, or 0 if that is not known.
static __always_inline __u32 root_of_namespace(struct user_namespace* users) {
  const __u32 count = BPF_CORE_READ(users, uid_map.nr_extents);
  struct uid_gid_extent* extents = __builtin_preserve_access_index(&users->uid_map.extent[0]);
  if (count > INLINE_EXTENTS) extents = BPF_CORE_READ(users, uid_map.forward);  // Sorted.
#pragma nounroll
  for (__u32 i = 0; i < INLINE_EXTENTS && i < count; i++) {
    struct uid_gid_extent* extent = (void*)extents + i * bpf_core_type_size(struct uid_gid_extent);
    if (BPF_CORE_READ(extent, first) == 0) return BPF_CORE_READ(extent, lower_first);
  }
  return 0;
}

static __always_inline void inspect_users(struct orphan_slot* slot, struct task_struct* task) {
  slot->namespace_owner = slot->namespace_root = 0;
  struct user_namespace* users = BPF_CORE_READ(task, real_cred, user_ns);
  if (BPF_CORE_READ(users, level) == 0) return;
  struct pid* pid = BPF_CORE_READ(task, thread_pid);
  struct upid* innermost = upid_at(pid, BPF_CORE_READ(pid, level));
  struct user_namespace* of_pids = BPF_CORE_READ(innermost, ns, user_ns);
  struct user_namespace* shared = NULL;
#pragma nounroll
  for (int i = 0; i < USER_NAMESPACE_LEVELS && BPF_CORE_READ(users, level) > 0; i++) {
    if (users == of_pids) shared = users;
    slot->namespace_owner = BPF_CORE_READ(users, owner.val);
    users = BPF_CORE_READ(users, parent);
  }
  if (shared) slot->namespace_root = root_of_namespace(shared);
}

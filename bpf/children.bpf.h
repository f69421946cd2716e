// Links each record to its children, so that the daemon finds a session without a scan. The first
// few are named in the record, and the others in a trie. `refs` says how many there are, so a link
// that is missing only costs the daemon a scan.
#pragma once

#include "processes.bpf.h"

#include <bpf/bpf_endian.h>

struct {
  __uint(type, BPF_MAP_TYPE_LPM_TRIE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __uint(max_entries, 1);
  __type(key, struct orphan_link);
  __type(value, __u8);
} children SEC(".maps");

__noinline int set_link(__u64 parent, __u64 child, __u32 present) {
  const struct orphan_link link = {2 * 64, parent, bpf_cpu_to_be64(child)};
  const __u8 nothing = 0;
  return present ? bpf_map_update_elem(&children, &link, &nothing, BPF_ANY)
                 : bpf_map_delete_elem(&children, &link);
}

// Threads that fork at once can overwrite each other's hint.
static __always_inline bool replace_hint(struct orphan_process* parent, __u64 old, __u64 new) {
#pragma unroll
  for (int i = 0; i < ORPHAN_CHILD_HINTS; i++) {
    if (parent->child_hints[i] != old) continue;
    parent->child_hints[i] = new;
    return true;
  }
  return false;
}

static __always_inline void link_child(struct orphan_process* parent, __u64 child) {
  if (!replace_hint(parent, 0, child)) set_link(parent->id, child, true);
}

// `parent` is the record of `id`, if that is still there.
static __always_inline void unlink_child(struct orphan_process* parent, __u64 id, __u64 child) {
  if (!parent || !replace_hint(parent, child, 0)) set_link(id, child, false);
}

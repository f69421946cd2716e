// Where the programs that the daemon runs leave their answers.
#pragma once

#include "compat.bpf.h"
#include "orphan/abi.h"

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(max_entries, ORPHAN_SLOTS);
  __type(key, __u32);
  __type(value, struct orphan_slot);
} slots SEC(".maps");

static __always_inline struct orphan_slot* get_slot(__u32 index) {
  return bpf_map_lookup_elem(&slots, &index);
}

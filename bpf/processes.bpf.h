// The map of processes. The tracker's loader sizes it, and the Docker hook's loader shares that
// one.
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

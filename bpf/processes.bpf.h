// The map of processes. The tracker's loader sizes it, and the Docker hook's loader shares that
// one.
#pragma once

#include "task.bpf.h"

// Preallocated, because memory pressure is when processes get killed.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 1);
  __type(key, __u64);
  __type(value, struct orphan_process);
} processes SEC(".maps");

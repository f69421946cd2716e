// Notes what a look at a watched process would miss: TCP connections that open and close between
// two looks, and a listener's command line being started again.
#pragma once

#include "sockets.bpf.h"
#include "table.bpf.h"

#include <bpf/bpf_tracing.h>

enum { WATCHED_ANCESTORS = 32, CONNECTING = 1024, WATCHED_LISTENERS = 16384, WATCHES = 65536 };
enum { REPORTED_ENDS = 1024 };

// Only the daemon adds to these, and they take memory only for what it adds.
#define WATCH_MAP(name, entries, value_type) \
  struct {                                   \
    __uint(type, BPF_MAP_TYPE_HASH);         \
    __uint(map_flags, BPF_F_NO_PREALLOC);    \
    __uint(max_entries, entries);            \
    __type(key, __u64);                      \
    __type(value, value_type);               \
  } name SEC(".maps")

WATCH_MAP(watches, WATCHES, struct orphan_watch);
WATCH_MAP(watched_tasks, WATCHES, struct orphan_watched_process);
WATCH_MAP(watched_ports, WATCHED_LISTENERS, struct orphan_watched_port);
WATCH_MAP(watched_commands, WATCHED_LISTENERS, __u8);

// The watched process that began each connection which has yet to be answered.
struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, CONNECTING);
  __type(key, __u64);
  __type(value, __u64);
} connecting SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, REPORTED_ENDS);
  __type(key, __u64);
  __type(value, struct orphan_reported_end);
} reported_ends SEC(".maps");

// For the current process, which is ending.
__noinline int note_reported_end(__u64 id, __u32 told_signal) {
  struct task_struct* task = (void*)bpf_get_current_task();
  struct orphan_reported_end end = {
      .end_ns = bpf_ktime_get_boot_ns(), .status = wait_status(task), .told_signal = told_signal};
  end.out_of_memory = end.status == SIGKILL && BPF_CORE_READ(task, signal, oom_mm);
  return bpf_map_update_elem(&reported_ends, &id, &end, BPF_ANY);
}

// The nearest of `id` and its ancestors that is watched, or 0.
static __always_inline __u64 watched_above(__u64 id) {
#pragma nounroll
  for (int i = 0; i < WATCHED_ANCESTORS && id; i++) {
    if (bpf_map_lookup_elem(&watched_tasks, &id)) return id;
    const struct orphan_process* process = find(id);
    id = process ? process->parent : 0;
  }
  return 0;
}

// Rings if `process`, the current one, has just started the command of a watched listener again.
// The daemon gets the key, since several may have that command and the process may fail at once.
__noinline int report_restart(struct orphan_process* process) {
  struct orphan_state* shared = get_state();
  if (!shared || !process || process->flags & ORPHAN_COMMAND_CUT) return 0;
  const __u64 key = orphan_command_key(process, working_directory((void*)bpf_get_current_task()));
  if (bpf_map_lookup_elem(&watched_commands, &key) && !watched_above(process->id))
    ring(shared, key);
  return 0;
}

static __always_inline void count_opened(struct sock* sock, __u64 opener) {
  struct orphan_watched_process* process = bpf_map_lookup_elem(&watched_tasks, &opener);
  if (!process) return;
  const __u64 key = orphan_port_key(network_of(sock), peer_port_of(sock));
  struct orphan_watched_port* port = bpf_map_lookup_elem(&watched_ports, &key);
  if (port && port->root == process->root && has_local_peer(sock)) {
    ATOMIC_ADD(port->from_inside, 1);
  } else {
    ATOMIC_ADD(process->connections, 1);
  }
}

// Attached only while something is watched. Only the first step of a connection runs in the process
// that opens it, and an attempt that is refused is no work, so it is remembered until the answer.
SEC("tp_btf/inet_sock_set_state")
int BPF_PROG(orphand_tcp, struct sock* typed, int before, int after) {
  const __u64 address = as_number(typed);
  struct sock* sock = (void*)address;
  if (after == TCP_SYN_SENT) {
    const __u64 opener = watched_above(id_at((void*)bpf_get_current_task()));
    if (opener) bpf_map_update_elem(&connecting, &address, &opener, BPF_ANY);
  } else if (before == TCP_SYN_SENT) {
    const __u64* opener = bpf_map_lookup_elem(&connecting, &address);
    if (!opener) return 0;
    if (after == TCP_ESTABLISHED) count_opened(sock, *opener);
    bpf_map_delete_elem(&connecting, &address);
  } else if (before == TCP_SYN_RECV && after == TCP_ESTABLISHED) {
    const __u64 key = orphan_port_key(network_of(sock), BPF_CORE_READ(sock, __sk_common.skc_num));
    struct orphan_watched_port* port = bpf_map_lookup_elem(&watched_ports, &key);
    if (port) ATOMIC_ADD(port->accepted, 1);
  }
  return 0;
}

// Notes what a look at a watched process would miss: connections that open and close between two
// looks, traffic that the kernel does not count, and another process wanting its port. Each program
// here is attached only while something is watched.
#pragma once

#include "describe.bpf.h"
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
WATCH_MAP(watched_sockets, WATCHES, __u64);              // By identity, the bytes moved.
WATCH_MAP(watched_addresses, WATCHED_LISTENERS, __u64);  // When each last rang the doorbell.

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

__noinline int is_watched(__u64 id) {
  return watched_above(id) != 0;
}

static __always_inline void count_opened(struct sock* sock, __u64 opener) {
  struct orphan_watched_process* process = bpf_map_lookup_elem(&watched_tasks, &opener);
  if (!process) return;
  const __u64 key = orphan_port_key(network_of(sock), peer_port_of(sock));
  struct orphan_watched_port* port = bpf_map_lookup_elem(&watched_ports, &key);
  if (port && port->root == process->root && has_local_peer(sock)) {
    ATOMIC_ADD(port->from_inside, 1);
    ATOMIC_ADD(process->inner_connections, 1);
  } else {
    ATOMIC_ADD(process->connections, 1);
  }
}

// Only the first step of a connection runs in the process that opens it, and an attempt that is
// refused is no work, so it is remembered until the answer.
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

// Whether it is worth counting a socket that no look has seen yet, and that none may ever see.
static __always_inline bool leads_to_service(struct sock* sock, bool local) {
  if (!local) {
    return !is_multicast(sock) &&
           !orphan_is_housekeeping(BPF_CORE_READ(sock, __sk_common.skc_num), peer_port_of(sock));
  }
  if (BPF_CORE_READ(sock, sk_type) == SOCK_DGRAM) return false;  // As to the system log.
  struct unix_sock* own = (void*)sock;
  struct unix_sock* peer = (void*)BPF_CORE_READ(own, peer);
  struct unix_address* address = BPF_CORE_READ(peer, addr) ?: BPF_CORE_READ(own, addr);
  if (!address) return false;  // A socket pair.
  __u64 start = 0;
  bpf_probe_read_kernel(&start, sizeof(start) - 1, path_of(address));
  return start != WORD("/run/sy") && start != WORD("/run/db") && start != WORD("/dev/lo");
}

// `result` is that of a send or a receive by the current process.
__noinline int count_traffic(__u64 sock_address, int result) {
  struct sock* sock = (void*)sock_address;
  const __u16 family = BPF_CORE_READ(sock, __sk_common.skc_family);
  const bool local = family == AF_UNIX;
  if (result == -EAGAIN || (!local && family != AF_INET && family != AF_INET6)) return 0;
  __u64* bytes = NULL;
  if (result > 0) {
    if (!local && BPF_CORE_READ(sock, sk_type) == SOCK_STREAM) return 0;  // TCP counts for itself.
    const __u64 identity = file_identity(BPF_CORE_READ(sock, sk_socket, file));
    bytes = bpf_map_lookup_elem(&watched_sockets, &identity);
    if (!bytes && !leads_to_service(sock, local)) return 0;
  }
  const __u64 id = watched_above(id_at((void*)bpf_get_current_task()));
  struct orphan_watched_process* process = bpf_map_lookup_elem(&watched_tasks, &id);
  if (!process) return 0;
  if (result <= 0) {
    ATOMIC_ADD(process->empty_calls, 1);
  } else if (bytes) {
    ATOMIC_ADD(*bytes, result);
  } else {
    ATOMIC_ADD(process->connections, 1);
  }
  return 0;
}

// These two tracepoints came with Linux 6.3. As raw ones they load on any kernel.
SEC("raw_tp/sock_send_length")
int BPF_PROG(orphand_send, __u64 sock, int result) {
  return count_traffic(sock, result);
}

SEC("raw_tp/sock_recv_length")
int BPF_PROG(orphand_receive, __u64 sock, int result, int flags) {
  return flags & MSG_PEEK && result > 0 ? 0 : count_traffic(sock, result);
}

// A loop of attempts rings ten times a second at most.
static __always_inline void ring_for_address(__u64 key) {
  __u64* rung_ns = bpf_map_lookup_elem(&watched_addresses, &key);
  struct orphan_state* shared = get_state();
  const __u64 now = bpf_ktime_get_ns();
  if (!rung_ns || !shared || now - *rung_ns < 100 * 1000 * 1000) return;
  *rung_ns = now;
  ring(shared, key);
}

// The start of a sockaddr_in, and the rest of a sockaddr_in6.
struct bind_address {
  __u16 family;
  __be16 port;
  __be32 v4;
  __be32 v6[4];
};

// No tracepoint sees a bind fail, so this looks at the result of every system call. It is attached
// only while a listener is watched. Its arguments are still in the saved registers.
SEC("raw_tp/sys_exit")
int BPF_PROG(orphand_bind, struct pt_regs* regs, long result) {
  if (result != -EADDRINUSE) return 0;
  const bool x86 = bpf_core_field_exists(regs->si);
  const __u32 fd = x86 ? BPF_CORE_READ(regs, di) : BPF_CORE_READ(regs, orig_x0);
  const void* given = (void*)(x86 ? BPF_CORE_READ(regs, si) : BPF_CORE_READ(regs, regs[1]));
  struct bind_address wanted = {};
  if (bpf_probe_read_user(&wanted, __builtin_offsetof(struct bind_address, v6), given)) return 0;
  if (wanted.family == AF_INET6) {
    if (bpf_probe_read_user(&wanted, sizeof(wanted), given)) return 0;
    const bool has_v4_form = !wanted.v6[0] && !wanted.v6[1] && (wanted.v6[2] || !wanted.v6[3]);
    wanted.v4 = has_v4_form ? wanted.v6[3] : ORPHAN_IPV6_ADDRESS;
  } else if (wanted.family != AF_INET) {
    return 0;
  }
  struct task_struct* task = (void*)bpf_get_current_task();
  if (is_watched(id_at(task))) return 0;
  struct file* file = file_at(BPF_CORE_READ(task, files, fdt, fd), fd);
  struct socket* socket = BPF_CORE_READ(file, private_data);
  struct sock* sock = BPF_CORE_READ(socket, sk);
  const __u64 port = orphan_port_key(network_of(sock), __builtin_bswap16(wanted.port));
  const __u32 uid = BPF_CORE_READ(task, real_cred, uid.val);
  const __u32 is_tcp = BPF_CORE_READ(socket, type) == SOCK_STREAM;
  // One that listens on all addresses is in the way of each, and each is in the way of all.
  ring_for_address(orphan_address_key(port, wanted.v4 ?: ORPHAN_SOME_ADDRESS, uid, is_tcp));
  if (wanted.v4) ring_for_address(orphan_address_key(port, 0, uid, is_tcp));
  return 0;
}

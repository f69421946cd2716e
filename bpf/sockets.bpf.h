// Small facts about sockets.
#pragma once

#include "compat.bpf.h"
#include "orphan/abi.h"

static __always_inline __u32 network_of(struct sock* sock) {
  return BPF_CORE_READ(sock, __sk_common.skc_net.net, ns.inum);
}

static __always_inline __u16 peer_port_of(struct sock* sock) {
  return __builtin_bswap16(BPF_CORE_READ(sock, __sk_common.skc_dport));
}

// Whether the peer has a loopback address or the socket's own.
static __always_inline bool has_local_peer(struct sock* sock) {
  // A connection that is really IPv6 has 127.0.0.6 in place of both IPv4 addresses.
  const __u32 peer = BPF_CORE_READ(sock, __sk_common.skc_daddr);
  if (peer != ORPHAN_IPV6_ADDRESS || !bpf_core_field_exists(sock->__sk_common.skc_v6_daddr)) {
    return (peer & 0xff) == 127 || peer == BPF_CORE_READ(sock, __sk_common.skc_rcv_saddr);
  }
  __u64 theirs[2], ours[2];
  bpf_core_read(theirs, sizeof(theirs), &sock->__sk_common.skc_v6_daddr);
  bpf_core_read(ours, sizeof(ours), &sock->__sk_common.skc_v6_rcv_saddr);
  return theirs[0] == ours[0] && theirs[1] == ours[1];
}

// Whether it has joined a multicast group, or was set up to send to one.
static __always_inline bool is_multicast(struct sock* sock) {
  struct inet_sock* inet = (void*)sock;
  return BPF_CORE_READ(inet, mc_list) || BPF_CORE_READ(inet, mc_index) ||
         BPF_CORE_READ(inet, mc_addr) || BPF_CORE_READ(inet, mc_ttl) != 1;
}

static __always_inline const void* path_of(struct unix_address* address) {
  return ADDRESS_OF(address->name, address) + sizeof(unsigned short);
}

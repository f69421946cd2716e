// Lists the open files of a process for the daemon: their kind and state, never their contents.
#pragma once

#include "describe.bpf.h"
#include "sockets.bpf.h"

enum { EMPTY_WORDS_SKIPPED = 64 };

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

static __always_inline void inspect_pipe(struct orphan_file* out, struct pipe_inode_info* pipe) {
  out->kind = ORPHAN_FILE_PIPE;
  if (out->flags & ORPHAN_FILE_READABLE) out->reads_from = (__u64)pipe;
  if (out->flags & ORPHAN_FILE_WRITABLE) out->writes_to = (__u64)pipe;
  if (!BPF_CORE_READ(pipe, readers) || !BPF_CORE_READ(pipe, writers))
    out->flags |= ORPHAN_FILE_DEAD;
}

static __always_inline void inspect_unix(struct orphan_file* out, struct sock* sock) {
  struct unix_sock* own = (void*)sock;
  struct sock* peer = BPF_CORE_READ(own, peer);
  const bool named = BPF_CORE_READ(own, addr);
  out->kind = ORPHAN_FILE_UNIX;
  if (!peer) {
    if (named) out->flags |= ORPHAN_FILE_LISTENS;
    return;
  }
  out->reads_from = (__u64)sock;
  out->writes_to = (__u64)peer;
  const bool dead = BPF_CORE_READ(peer, __sk_common.skc_flags) & SOCK_DEAD_FLAG;
  out->flags |= dead ? ORPHAN_FILE_DEAD : ORPHAN_FILE_CONNECTED;
  if (named) out->flags |= ORPHAN_FILE_ACCEPTED;  // It has its listener's address.

  struct unix_sock* other = (void*)peer;
  struct unix_address* address = BPF_CORE_READ(other, addr);
  if (!address) return;
  const void* path =
      (void*)address + __builtin_preserve_field_info(address->name, BPF_FIELD_BYTE_OFFSET) + 2;
  const __u64 length = at_most(BPF_CORE_READ(address, len) - 2, sizeof(out->name));
  __builtin_memset(out->name, 0, sizeof(out->name));
  bpf_probe_read_kernel(out->name, length, path);
}

static __always_inline void inspect_tcp(struct orphan_file* out, struct sock* sock) {
  const __u8 state = BPF_CORE_READ(sock, __sk_common.skc_state);
  if (state == TCP_LISTEN) {
    out->kind = ORPHAN_FILE_TCP_LISTENER;
    out->flags |= ORPHAN_FILE_LISTENS;
    return;
  }
  out->kind = ORPHAN_FILE_TCP;
  // What the program has read and its peer has taken. What merely arrives is nobody's work.
  struct tcp_sock* tcp = (void*)sock;
  out->offset = BPF_CORE_READ(tcp, copied_seq) + BPF_CORE_READ(tcp, bytes_acked);
  // A half-closed connection may still have its other end, so only a closed one is dead.
  if (state == TCP_CLOSE && out->peer_port) out->flags |= ORPHAN_FILE_DEAD;
  if (state == TCP_ESTABLISHED || state == TCP_FIN_WAIT1 || state == TCP_FIN_WAIT2) {
    out->flags |= ORPHAN_FILE_CONNECTED;
  }
  if (!out->peer_port || !has_local_peer(sock)) return;
  out->flags |= ORPHAN_FILE_LOCAL_PEER;
  out->reads_from = orphan_port_key(out->network, out->port) << 16 | out->peer_port;
  out->writes_to = orphan_port_key(out->network, out->peer_port) << 16 | out->port;
}

static __always_inline void inspect_socket(struct orphan_file* out, struct socket* socket) {
  struct sock* sock = BPF_CORE_READ(socket, sk);
  const __u16 family = BPF_CORE_READ(sock, __sk_common.skc_family);
  if (family == AF_UNIX) return inspect_unix(out, sock);
  if (family != AF_INET && family != AF_INET6) return;

  out->network = network_of(sock);
  out->port = BPF_CORE_READ(sock, __sk_common.skc_num);
  out->peer_port = peer_port_of(sock);
  const short type = BPF_CORE_READ(socket, type);
  if (type == SOCK_STREAM) return inspect_tcp(out, sock);
  out->kind = ORPHAN_FILE_INET;
  if (type == SOCK_DGRAM && out->port && !out->peer_port) out->flags |= ORPHAN_FILE_LISTENS;
}

static __always_inline void inspect_device(struct orphan_file* out, struct file* file,
                                           __u32 device) {
  if (device == NULL_DEVICE) out->kind = ORPHAN_FILE_NULL;
  if (device == FUSE_DEVICE) out->kind = ORPHAN_FILE_FUSE;
  // Consoles and serial lines, /dev/tty and /dev/console, and /dev/pts.
  const __u32 major = device >> 20;
  if ((major != 4 && major != 5 && major != 136) || device == PTY_MASTER_DEVICE) return;
  out->kind = ORPHAN_FILE_TERMINAL;
  // A hang-up gives the file other operations, among which there is no open().
  if (!BPF_CORE_READ(file, f_op, open)) out->flags |= ORPHAN_FILE_DEAD;
}

static __always_inline bool in_dev_shm(struct file* file) {
  struct mount* mount = NULL;
  mount = (void*)BPF_CORE_READ(file, f_path.mnt) -
          __builtin_preserve_field_info(mount->mnt, BPF_FIELD_BYTE_OFFSET);
  __u32 name = 0;
  bpf_probe_read_kernel(&name, sizeof(name), BPF_CORE_READ(mount, mnt_mountpoint, d_name.name));
  return name == WORD("shm");
}

static __always_inline void inspect_regular(struct orphan_file* out, struct file* file,
                                            struct inode* inode) {
  out->kind = ORPHAN_FILE_REGULAR;
  out->offset = BPF_CORE_READ(file, f_pos);
  out->size = BPF_CORE_READ(inode, i_size);
  out->file_system = BPF_CORE_READ(inode, i_sb, s_magic);
  if (BPF_CORE_READ(file, f_flags) & O_APPEND) out->flags |= ORPHAN_FILE_APPENDS;
  if (BPF_CORE_READ(inode, i_writecount.counter) > 1) out->flags |= ORPHAN_FILE_OTHER_WRITERS;
  if (!BPF_CORE_READ(inode, i_nlink) || in_dev_shm(file)) out->flags |= ORPHAN_FILE_TRANSIENT;
  bpf_probe_read_kernel_str(out->name, sizeof(out->name),
                            BPF_CORE_READ(file, f_path.dentry, d_name.name));
}

// Appends one descriptor to the slot's list.
__noinline int inspect_file(__u32 slot_index, __u64 table, __u32 fd) {
  struct orphan_slot* slot = get_slot(slot_index);
  struct file* file = file_at((void*)table, fd);
  if (!slot || !file) return 0;

  struct orphan_file* out = &slot->files[slot->file_count++ % ORPHAN_FILES_PER_QUERY];
  __builtin_memset(out, 0, __builtin_offsetof(struct orphan_file, name) + 4);
  out->fd = fd;
  out->kind = ORPHAN_FILE_OTHER;
  out->identity = file_identity(file);
  const __u32 mode = BPF_CORE_READ(file, f_mode);
  if (!(mode & (FMODE_READ | FMODE_WRITE))) return 0;  // Opened with O_PATH.
  if (mode & FMODE_READ) out->flags |= ORPHAN_FILE_READABLE;
  if (mode & FMODE_WRITE) out->flags |= ORPHAN_FILE_WRITABLE;

  struct inode* inode = BPF_CORE_READ(file, f_inode);
  const __u32 type = BPF_CORE_READ(inode, i_mode) & S_IFMT;
  if (type == S_IFCHR) {
    inspect_device(out, file, BPF_CORE_READ(inode, i_rdev));
  } else if (type == S_IFREG || type == S_IFBLK) {
    inspect_regular(out, file, inode);
  } else if (type == S_IFIFO) {
    inspect_pipe(out, BPF_CORE_READ(file, private_data));
  } else if (type == S_IFSOCK) {
    inspect_socket(out, BPF_CORE_READ(file, private_data));
  }
  return 0;
}

// Returns whether `open` has a bit above this one. Here and below, the work of a loop is a function
// of its own, which the verifier checks once and not for each turn.
__noinline int inspect_bit(__u32 slot_index, __u64 table, __u32 fd, __u64 open) {
  open >>= fd % 64;
  if (open & 1) inspect_file(slot_index, table, fd);
  return open > 1;
}

// Lists the descriptors in one word of the bitmap. Returns whether to go on to the next.
__noinline int inspect_word(__u32 slot_index, __u64 table_address, __u32 word) {
  struct orphan_slot* slot = get_slot(slot_index);
  if (!slot) return 0;
  struct fdtable* table = (void*)table_address;
  const __u32 words = BPF_CORE_READ(table, max_fds) / 64;
  slot->next_word = word + 1 < words ? word + 1 : 0;
  __u64 open = 0;
  if (word >= words ||
      bpf_probe_read_kernel(&open, sizeof(open), BPF_CORE_READ(table, open_fds) + word)) {
    slot->unreadable = 1;
    return 0;
  }
  const __u64 files = (__u64)BPF_CORE_READ(table, fd);
#pragma nounroll
  for (int bit = 0; bit < 64; bit++) {
    if (!inspect_bit(slot_index, files, word * 64 + bit, open)) break;
  }
  return !open && slot->next_word;
}

// Lists the descriptors of the first word, from `word` on, that has any.
__noinline int inspect_files(__u32 slot_index, __u64 task_address, __u32 word) {
  struct orphan_slot* slot = get_slot(slot_index);
  if (!slot) return 0;
  struct task_struct* task = (void*)task_address;
  struct fdtable* table = BPF_CORE_READ(task, files, fdt);
#pragma nounroll
  for (int i = 0; i < EMPTY_WORDS_SKIPPED; i++) {
    if (!inspect_word(slot_index, (__u64)table, word + i)) break;
  }
  // The table is replaced when it grows.
  if (BPF_CORE_READ(task, files, fdt) != table) slot->unreadable = 1;
  return 0;
}

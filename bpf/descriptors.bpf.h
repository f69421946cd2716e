// Lists the open files of a process for the daemon: their kind and state, never their contents.
#pragma once

#include "describe.bpf.h"
#include "locks.bpf.h"
#include "slots.bpf.h"
#include "sockets.bpf.h"
#include "timers.bpf.h"

enum { EMPTY_WORDS_SKIPPED = 64 };

// A number that grows as bytes pass the buffer `index` of a pipe: at its start, or at its end.
static __always_inline __u64 pipe_position(struct pipe_inode_info* pipe, __u32 index, bool end) {
  const __u32 place = index & (BPF_CORE_READ(pipe, ring_size) - 1);
  struct pipe_buffer* buffer =
      (void*)BPF_CORE_READ(pipe, bufs) + (__u64)place * bpf_core_type_size(struct pipe_buffer);
  return BPF_CORE_READ(buffer, offset) + (end ? BPF_CORE_READ(buffer, len) : 0);
}

static __always_inline void inspect_pipe(struct orphan_file* out, struct pipe_inode_info* pipe,
                                         struct inode* inode) {
  out->kind = ORPHAN_FILE_PIPE;
  const __u64 channel =
      ~(BPF_CORE_READ(inode, i_ino) ^ (__u64)BPF_CORE_READ(inode, i_sb, s_dev) << 32);
  const __u32 head = BPF_CORE_READ(pipe, head);
  const __u32 tail = BPF_CORE_READ(pipe, tail);
  if (out->flags & ORPHAN_FILE_READABLE) {
    out->reads_from = channel;
    out->offset = (__u64)tail << 32 | (head == tail ? 0 : pipe_position(pipe, tail, false));
    if (is_empty_list(ADDRESS_OF(pipe->rd_wait.head, pipe))) out->flags |= ORPHAN_FILE_UNPOLLED;
  }
  if (out->flags & ORPHAN_FILE_WRITABLE) {
    out->writes_to = channel;
    out->size = (__u64)head << 32 | pipe_position(pipe, head - 1, true);
    if (head - tail >= BPF_CORE_READ(pipe, max_usage)) out->flags |= ORPHAN_FILE_FULL;
  }
  if (!BPF_CORE_READ(pipe, readers) || !BPF_CORE_READ(pipe, writers))
    out->flags |= ORPHAN_FILE_DEAD;
}

// 0 for one that has been closed, or has yet to be accepted.
static __always_inline __u64 socket_inode(struct sock* sock) {
  return BPF_CORE_READ(sock, sk_socket, file, f_inode, i_ino);
}

static __always_inline void inspect_unix(struct orphan_file* out, struct sock* sock) {
  struct unix_sock* own = (void*)sock;
  struct sock* peer = BPF_CORE_READ(own, peer);
  const bool named = BPF_CORE_READ(own, addr);
  out->kind = ORPHAN_FILE_UNIX;
  out->flags |= ORPHAN_FILE_UNCOUNTED;
  if (!peer) {
    if (named) out->flags |= ORPHAN_FILE_LISTENS;
    // A listener that takes connections carries no data itself.
    if (BPF_CORE_READ(sock, __sk_common.skc_state) == TCP_LISTEN)
      out->flags &= ~ORPHAN_FILE_UNCOUNTED;
    return;
  }
  out->reads_from = socket_inode(sock);
  out->writes_to = socket_inode(peer);
  const bool dead = BPF_CORE_READ(peer, __sk_common.skc_flags) & SOCK_DEAD_FLAG;
  out->flags |= dead ? ORPHAN_FILE_DEAD : ORPHAN_FILE_CONNECTED;
  if (named) out->flags |= ORPHAN_FILE_ACCEPTED;  // It has its listener's address.

  struct unix_sock* other = (void*)peer;
  struct unix_address* address = BPF_CORE_READ(other, addr);
  if (!address) return;
  const __u64 length = at_most(BPF_CORE_READ(address, len) - 2, sizeof(out->name));
  __builtin_memset(out->name, 0, sizeof(out->name));
  bpf_probe_read_kernel(out->name, length, path_of(address));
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
  struct socket_wq* queue = BPF_CORE_READ(sock, sk_wq);
  if (is_empty_list(ADDRESS_OF(queue->wait.head, queue))) out->flags |= ORPHAN_FILE_UNPOLLED;
  if (family == AF_UNIX) return inspect_unix(out, sock);
  if (family != AF_INET && family != AF_INET6) return;

  out->network = network_of(sock);
  out->port = BPF_CORE_READ(sock, __sk_common.skc_num);
  out->peer_port = peer_port_of(sock);
  out->address = BPF_CORE_READ(sock, __sk_common.skc_rcv_saddr);
  const short type = BPF_CORE_READ(socket, type);
  if (type == SOCK_STREAM) return inspect_tcp(out, sock);
  out->kind = ORPHAN_FILE_INET;
  out->flags |= ORPHAN_FILE_UNCOUNTED;
  if (is_multicast(sock)) out->flags |= ORPHAN_FILE_MULTICAST;
  if (type == SOCK_DGRAM && out->port && !out->peer_port) out->flags |= ORPHAN_FILE_LISTENS;
}

static __always_inline void inspect_device(struct orphan_file* out, struct file* file,
                                           __u32 device) {
  const __u32 major = device >> 20;
  if (device == NULL_DEVICE) out->kind = ORPHAN_FILE_NULL;
  if (major == MEMORY_DEVICES) return;
  out->kind = device == FUSE_DEVICE ? ORPHAN_FILE_FUSE : ORPHAN_FILE_DEVICE;
  out->flags |= ORPHAN_FILE_UNCOUNTED;
  // Consoles and serial lines, /dev/tty and /dev/console, and /dev/pts.
  if ((major != 4 && major != 5 && major != PTY_DEVICES) || device == PTY_MASTER_DEVICE) return;
  out->kind = ORPHAN_FILE_TERMINAL;
  // A hang-up gives the file other operations, among which there is no open().
  if (!BPF_CORE_READ(file, f_op, open)) out->flags |= ORPHAN_FILE_DEAD;
  // What is written to a pseudo-terminal arrives in the input queue of its master.
  struct tty_file_private* own = BPF_CORE_READ(file, private_data);
  struct n_tty_data* queue = BPF_CORE_READ(own, tty, link, disc_data);
  if (!queue) return;
  out->offset = BPF_CORE_READ(queue, read_head);
  out->flags &= ~ORPHAN_FILE_UNCOUNTED;
}

// Of the files that have no file system, only these two kinds tell anything.
static __always_inline void inspect_anonymous(struct orphan_file* out, struct file* file) {
  __u64 name = 0;
  bpf_probe_read_kernel(&name, sizeof(name) - 1, BPF_CORE_READ(file, f_path.dentry, d_name.name));
  if (name == WORD("[eventf")) out->kind = ORPHAN_FILE_EVENT;
  if (name != WORD("[timerf")) return;
  struct timerfd_ctx* timer = BPF_CORE_READ(file, private_data);
  out->offset = milliseconds_left(ADDRESS_OF(timer->t.tmr, timer));
  if (out->offset) out->kind = ORPHAN_FILE_TIMER;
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
                                            struct inode* inode, __u32 tgid) {
  out->kind = ORPHAN_FILE_REGULAR;
  out->offset = BPF_CORE_READ(file, f_pos);
  out->size = BPF_CORE_READ(inode, i_size);
  out->file_system = BPF_CORE_READ(inode, i_sb, s_magic);
  if (BPF_CORE_READ(file, f_flags) & O_APPEND) out->flags |= ORPHAN_FILE_APPENDS;
  if (BPF_CORE_READ(inode, i_writecount.counter) > 1) out->flags |= ORPHAN_FILE_OTHER_WRITERS;
  if (!BPF_CORE_READ(inode, i_nlink) || in_dev_shm(file)) out->flags |= ORPHAN_FILE_TRANSIENT;
  if (awaits_lock(file, inode, tgid)) out->flags |= ORPHAN_FILE_AWAITS_LOCK;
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
  if (BPF_CORE_READ(inode, i_sb, s_magic) == ANON_INODE_FS_MAGIC) {
    inspect_anonymous(out, file);
  } else if (type == S_IFCHR) {
    inspect_device(out, file, BPF_CORE_READ(inode, i_rdev));
  } else if (type == S_IFREG || type == S_IFBLK) {
    inspect_regular(out, file, inode, slot->tgid);
  } else if (type == S_IFIFO) {
    inspect_pipe(out, BPF_CORE_READ(file, private_data), inode);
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
  slot->tgid = BPF_CORE_READ(task, tgid);
#pragma nounroll
  for (int i = 0; i < EMPTY_WORDS_SKIPPED; i++) {
    if (!inspect_word(slot_index, (__u64)table, word + i)) break;
  }
  // The table is replaced when it grows.
  if (BPF_CORE_READ(task, files, fdt) != table) slot->unreadable = 1;
  return 0;
}

// Reads the present state of a process for the daemon. Unlike /proc and pidfd_getfd, this takes no
// lock and touches no file, so it can neither disturb the process nor wait for a hung mount.
#pragma once

#include "table.bpf.h"

enum { EMPTY_WORDS_SKIPPED = 64, THREADS_TRIED = 4 };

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

static __always_inline struct task_struct* thread_at(struct list_head* node) {
  struct task_struct* task = NULL;
  return (void*)node - __builtin_preserve_field_info(task->thread_node, BPF_FIELD_BYTE_OFFSET);
}

// A process is reached through its signal_struct, since an exec from a thread replaces its leader.
static __always_inline struct task_struct* leader_of(__u64 handle) {
  struct signal_struct* signal = (void*)handle;
  struct list_head* first = BPF_CORE_READ(signal, thread_head.next);
  if (first == &signal->thread_head) return NULL;
  struct task_struct* task = thread_at(first);
  return BPF_CORE_READ(task, signal) == signal ? BPF_CORE_READ(task, group_leader) : NULL;
}

// What `handle` points to may have been freed long ago. Then it has no threads, or another id.
__noinline int presence(__u64 id, __u64 handle) {
  struct signal_struct* signal = (void*)handle;
  struct task_struct* leader = leader_of(handle);
  if (id_at(leader) != id) {
    return ORPHAN_GONE;
  }
  if (BPF_CORE_READ(signal, live.counter) > 0) {
    return BPF_CORE_READ(signal, flags) & SIGNAL_GROUP_EXIT ? ORPHAN_ENDING : ORPHAN_RUNNING;
  }
  // The condition under which a pidfd becomes readable.
  const bool over = BPF_CORE_READ(leader, exit_state) && BPF_CORE_READ(signal, nr_threads) <= 1;
  return over ? ORPHAN_ZOMBIE : ORPHAN_ENDING;
}

// The leader can exit first, and then only the other threads have memory and descriptors.
static __always_inline struct task_struct* working_thread(struct task_struct* task) {
#pragma nounroll
  for (int i = 0; i < THREADS_TRIED && !BPF_CORE_READ(task, mm); i++) {
    struct signal_struct* signal = BPF_CORE_READ(task, signal);
    struct list_head* next = BPF_CORE_READ(task, thread_node.next);
    if (next == &signal->thread_head) break;
    task = thread_at(next);
  }
  return task;
}

// Threads leave the list as they end, so the first few stand for a process that is exiting.
__noinline int is_runnable(__u64 handle) {
  struct signal_struct* signal = (void*)handle;
  struct list_head* node = &signal->thread_head;
#pragma nounroll
  for (int i = 0; i < THREADS_TRIED; i++) {
    node = BPF_CORE_READ(node, next);
    if (node == &signal->thread_head) break;
    struct task_struct* task = thread_at(node);
    if (BPF_CORE_READ(task, __state) == TASK_RUNNING) return 1;
  }
  return 0;
}

static __always_inline void inspect_pipe(struct orphan_file* out, struct file* file, void* object) {
  struct pipe_inode_info* pipe = object;
  const __u32 mode = BPF_CORE_READ(file, f_mode);
  out->kind = ORPHAN_FILE_PIPE;
  if (mode & FMODE_READ) out->reads_from = (__u64)pipe;
  if (mode & FMODE_WRITE) out->writes_to = (__u64)pipe;
  out->dead = !BPF_CORE_READ(pipe, readers) || !BPF_CORE_READ(pipe, writers);
}

static __always_inline void inspect_unix(struct orphan_file* out, struct sock* sock) {
  struct unix_sock* own = (void*)sock;
  struct sock* peer = BPF_CORE_READ(own, peer);
  out->kind = ORPHAN_FILE_UNIX;
  if (!peer) return;
  out->reads_from = (__u64)sock;
  out->writes_to = (__u64)peer;
  out->dead = BPF_CORE_READ(peer, __sk_common.skc_flags) & SOCK_DEAD_FLAG;
  struct unix_sock* other = (void*)peer;
  struct unix_address* address = BPF_CORE_READ(other, addr);
  if (!address) return;
  const void* path =
      (void*)address + __builtin_preserve_field_info(address->name, BPF_FIELD_BYTE_OFFSET) + 2;
  const __u64 length = at_most(BPF_CORE_READ(address, len) - 2, sizeof(out->peer_path));
  __builtin_memset(out->peer_path, 0, sizeof(out->peer_path));
  bpf_probe_read_kernel(out->peer_path, length, path);
}

static __always_inline void inspect_socket(struct orphan_file* out, struct socket* socket) {
  struct sock* sock = BPF_CORE_READ(socket, sk);
  const __u16 family = BPF_CORE_READ(sock, __sk_common.skc_family);
  if (family == AF_UNIX) {
    inspect_unix(out, sock);
  } else if (family == AF_INET || family == AF_INET6) {
    const __u8 state = BPF_CORE_READ(sock, __sk_common.skc_state);
    const bool stream = BPF_CORE_READ(socket, type) == SOCK_STREAM;
    out->kind = stream && state == TCP_LISTEN ? ORPHAN_FILE_TCP_LISTENER : ORPHAN_FILE_INET;
    out->port = BPF_CORE_READ(sock, __sk_common.skc_num);
    // A half-closed connection may still have its other end, so only a closed one is dead.
    out->dead = stream && state == TCP_CLOSE && BPF_CORE_READ(sock, __sk_common.skc_dport);
  }
}

// Appends one descriptor to the slot's list.
__noinline int inspect_file(__u32 slot_index, __u64 table, __u32 fd) {
  struct orphan_slot* slot = get_slot(slot_index);
  struct file* file = file_at((void*)table, fd);
  if (!slot || !file) return 0;
  struct orphan_file* out = &slot->files[slot->file_count++ % ORPHAN_FILES_PER_QUERY];
  __builtin_memset(out, 0, __builtin_offsetof(struct orphan_file, peer_path) + 4);
  out->fd = fd;
  out->kind = ORPHAN_FILE_OTHER;
  if (fd <= 1) out->identity = file_identity(file);
  struct inode* inode = BPF_CORE_READ(file, f_inode);
  const __u32 type = BPF_CORE_READ(inode, i_mode) & S_IFMT;
  if (type == S_IFCHR && BPF_CORE_READ(inode, i_rdev) == NULL_DEVICE) out->kind = ORPHAN_FILE_NULL;
  if (type != S_IFIFO && type != S_IFSOCK) return 0;
  void* object = BPF_CORE_READ(file, private_data);
  if (!object) return 0;  // Opened with O_PATH.
  if (type == S_IFIFO) {
    inspect_pipe(out, file, object);
  } else {
    inspect_socket(out, object);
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

static __always_inline void inspect_task(struct orphan_slot* slot, struct task_struct* task) {
  const struct cred* cred = BPF_CORE_READ(task, real_cred);
  slot->uid = BPF_CORE_READ(cred, uid.val);
  slot->euid = BPF_CORE_READ(cred, euid.val);
  slot->suid = BPF_CORE_READ(cred, suid.val);
  struct signal_struct* signal = BPF_CORE_READ(task, signal);
  slot->sid = BPF_CORE_READ(signal, pids[PIDTYPE_SID], numbers[0].nr);
  slot->pgid = BPF_CORE_READ(signal, pids[PIDTYPE_PGID], numbers[0].nr);
  slot->sid_leader = BPF_CORE_READ(signal, leader) != 0;
  struct sighand_struct* hand = BPF_CORE_READ(task, sighand);
  slot->ignores_hup = (long)BPF_CORE_READ(hand, action[SIGHUP - 1].sa.sa_handler) == SIG_IGN;
  slot->ignores_int = (long)BPF_CORE_READ(hand, action[SIGINT - 1].sa.sa_handler) == SIG_IGN;
  slot->cgroups = hash_cgroups((__u64)task);
  slot->exec_count = BPF_CORE_READ(task, self_exec_id);
  struct mm_struct* mm = BPF_CORE_READ(task, mm);
  slot->rss_pages = resident_pages(mm);
  if (!mm) slot->unreadable = 1;
}

// Returns an orphan_presence. It is taken last, so what was read before was of this process.
SEC("raw_tp")
int inspect(struct orphan_query* query) {
  const __u64 id = query->id;
  const __u64 flags = query->flags;
  const __u32 slot_index = query->slot;
  struct orphan_slot* slot = get_slot(slot_index);
  if (!slot) return ORPHAN_GONE;
  const struct orphan_process* process = find(id);
  __u64 handle = READ_ONCE(query->handle);
  if (process) handle = process->handle;
  if (!flags) return presence(id, handle);

  __builtin_memset(slot, 0, __builtin_offsetof(struct orphan_slot, files));
  struct task_struct* leader = leader_of(handle);
  struct task_struct* task = working_thread(leader);
  if (flags & ORPHAN_QUERY_FACTS) {
    struct pid* pid = BPF_CORE_READ(leader, thread_pid);
    slot->level = BPF_CORE_READ(pid, level);
    if (query->viewer_namespace) {
      slot->viewer_pid = pid_in(pid, query->viewer_level, query->viewer_namespace);
    }
    inspect_task(slot, task);
  }
  if (flags & ORPHAN_QUERY_RUNNABLE) slot->runnable = is_runnable(handle);
  if (flags & ORPHAN_QUERY_DESCRIPTORS) inspect_files(slot_index, (__u64)task, query->first_word);
  return presence(id, handle);
}

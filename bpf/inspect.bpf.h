// Reads the present state of a process for the daemon. Unlike /proc and pidfd_getfd, this takes no
// lock and touches no file, so it can neither disturb the process nor wait for a hung mount.
#pragma once

#include "descriptors.bpf.h"
#include "table.bpf.h"
#include "timers.bpf.h"
#include "users.bpf.h"
#include "watch.bpf.h"

enum { THREADS_TRIED = 4, THREADS_PER_ROUND = 64, THREAD_ROUNDS = 256 };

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

// A kernel built without I/O accounting lacks these.
static __always_inline void add_io(struct orphan_counters* sum, struct task_io_accounting* io) {
  if (bpf_core_field_exists(io->wchar)) {
    sum->read += BPF_CORE_READ(io, rchar);
    sum->written += BPF_CORE_READ(io, wchar);
    sum->read_calls += BPF_CORE_READ(io, syscr);
    sum->write_calls += BPF_CORE_READ(io, syscw);
  }
  if (bpf_core_field_exists(io->write_bytes)) sum->stored += BPF_CORE_READ(io, write_bytes);
}

// Adds the slot's next thread to its counters, and returns whether there is another.
__noinline int add_thread(__u32 slot_index, __u64 handle) {
  struct orphan_slot* slot = get_slot(slot_index);
  struct signal_struct* signal = (void*)handle;
  if (!slot) return 0;
  struct list_head* node = (void*)slot->next_thread;
  if (!node || node == &signal->thread_head) return 0;

  struct task_struct* task = thread_at(node);
  const __u32 state = BPF_CORE_READ(task, __state);
  if (state == TASK_RUNNING) slot->runnable = 1;
  if (state & TASK_UNINTERRUPTIBLE && !(state & TASK_NOLOAD)) slot->waits_for_disk = 1;
  slot->counters.cpu_ns += BPF_CORE_READ(task, se.sum_exec_runtime);
  slot->counters.faults += BPF_CORE_READ(task, min_flt);
  add_io(&slot->counters, &task->ioac);
  slot->next_thread = (__u64)BPF_CORE_READ(node, next);
  if (state & TASK_INTERRUPTIBLE) note_timeout(slot_index, (__u64)task);
  return 1;
}

__noinline int add_threads(__u32 slot_index, __u64 handle) {
#pragma nounroll
  for (int i = 0; i < THREADS_PER_ROUND; i++) {
    if (!add_thread(slot_index, handle)) return 0;
  }
  return 1;
}

__noinline int inspect_threads(__u32 slot_index, __u64 handle) {
  struct orphan_slot* slot = get_slot(slot_index);
  struct signal_struct* signal = (void*)handle;
  if (!slot) return 0;
  slot->counters.cpu_ns = BPF_CORE_READ(signal, sum_sched_runtime) + BPF_CORE_READ(signal, cutime) +
                          BPF_CORE_READ(signal, cstime);
  add_io(&slot->counters, &signal->ioac);
  slot->counters.written_by_ended = slot->counters.written;
  slot->counters.read_by_ended = slot->counters.read;
  slot->next_thread = (__u64)BPF_CORE_READ(signal, thread_head.next);
#pragma nounroll
  for (int i = 0; i < THREAD_ROUNDS; i++) {
    if (!add_threads(slot_index, handle)) return 0;
  }
  slot->runnable = 1;  // Any of those that were not reached may be.
  return 0;
}

static __always_inline void inspect_task(struct orphan_slot* slot, struct task_struct* task) {
  const struct cred* cred = BPF_CORE_READ(task, real_cred);
  slot->uid = BPF_CORE_READ(cred, uid.val);
  slot->euid = BPF_CORE_READ(cred, euid.val);
  slot->suid = BPF_CORE_READ(cred, suid.val);
  inspect_users(slot, task);
  struct signal_struct* signal = BPF_CORE_READ(task, signal);
  slot->sid = BPF_CORE_READ(signal, pids[PIDTYPE_SID], numbers[0].nr);
  slot->pgid = BPF_CORE_READ(signal, pids[PIDTYPE_PGID], numbers[0].nr);
  slot->sid_leader = BPF_CORE_READ(signal, leader) != 0;
  struct sighand_struct* hand = BPF_CORE_READ(task, sighand);
  slot->ignores_hup = (long)BPF_CORE_READ(hand, action[SIGHUP - 1].sa.sa_handler) == SIG_IGN;
  slot->ignores_int = (long)BPF_CORE_READ(hand, action[SIGINT - 1].sa.sa_handler) == SIG_IGN;
  const long on_term = (long)BPF_CORE_READ(hand, action[SIGTERM - 1].sa.sa_handler);
  // During sigwait() the usual mask is set aside in `real_blocked`.
  const __u64 blocked =
      BPF_CORE_READ(task, blocked.sig[0]) | BPF_CORE_READ(task, real_blocked.sig[0]);
  slot->ignores_term = on_term == SIG_IGN;
  slot->dies_of_term = !on_term && !(blocked & 1 << (SIGTERM - 1));

  struct cgroup_key cgroup = {};
  read_cgroups((__u64)task, &cgroup);
  slot->cgroups = cgroup.hash;
  slot->cgroup_id = cgroup.id;
  slot->kept = BPF_CORE_READ(signal, rlim[RLIMIT_LOCKS].rlim_cur) == ORPHAN_KEEP_MARK;
  slot->exec_count = BPF_CORE_READ(task, self_exec_id);
  struct mm_struct* mm = BPF_CORE_READ(task, mm);
  slot->rss_pages = resident_pages(mm);
  bpf_probe_read_kernel_str(slot->program, sizeof(slot->program),
                            BPF_CORE_READ(mm, exe_file, f_path.dentry, d_name.name));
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
  if (flags & ORPHAN_QUERY_THREADS && leader) {
    inspect_threads(slot_index, handle);
    note_alarm(slot_index, (__u64)task);
    slot->watched = is_watched(id);
  }
  if (flags & ORPHAN_QUERY_DESCRIPTORS) inspect_files(slot_index, (__u64)task, query->first_word);
  return presence(id, handle);
}

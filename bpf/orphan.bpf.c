// Keeps the lineage of every process in scope, and rings the daemon when a root leaves something.
//
// During an upgrade two versions of each program are attached at once, so seeing the same event
// twice must change nothing.

#include "control.bpf.h"
#include "describe.bpf.h"
#include "watch.bpf.h"

#include <bpf/bpf_tracing.h>

// The kernel lets only programs with a GPL-compatible licence read its structures.
char LICENSE[] SEC("license") = "Dual MIT/GPL";

enum { SENDER_ANCESTORS = 32, CLAIMS = 1024 };

// The inode of the daemon's PID namespace.
const volatile __u32 scope;

// For the adoption pass: whether a process waits for its parent's turn, and how many did.
bool adopt_parents_first;
__u32 adoptions_deferred;

static const struct orphan_process blank = {};

// Processes whose last threads are leaving together, so that only one of them ends the record.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, CLAIMS);
  __type(key, __u64);
  __type(value, __u8);
} claims SEC(".maps");

__noinline int in_scope(__u64 task_address) {
  struct task_struct* task = (void*)task_address;
  const struct orphan_state* shared = get_state();
  return shared && !(BPF_CORE_READ(task, flags) & PF_KTHREAD) &&
         pid_in(BPF_CORE_READ(task, thread_pid), shared->level, scope);
}

// `level` is that of `pid`, and `scope_level` that of the daemon.
static __always_inline void note_pids(struct orphan_process* process, struct pid* pid, __u32 level,
                                      __u32 scope_level) {
  struct upid* upid = upid_at(pid, scope_level);
  process->pid = BPF_CORE_READ(upid, nr);
  process->inner_pid = process->pid;
  process->pid_namespace = scope;
  if (level == scope_level) return;
  upid = upid_at(pid, level);
  process->inner_pid = BPF_CORE_READ(upid, nr);
  process->pid_namespace = BPF_CORE_READ(upid, ns, ns.inum);
}

// Starts tracking a process whose fork was not seen. Its present parent may be a foster parent, so
// it is never judged; what it launches from now on is.
__noinline int adopt(__u64 task_address) {
  struct orphan_state* shared = get_state();
  if (!shared || !in_scope(task_address)) return 0;
  struct task_struct* task = (void*)task_address;
  struct task_struct* foster = BPF_CORE_READ(task, real_parent);
  const __u64 id = id_at(task);
  struct orphan_process* parent = find(id_at(foster));
  if (parent && parent->end_ns) parent = NULL;
  struct orphan_process* process =
      insert(shared, id, &blank, parent, BPF_CORE_READ(task, real_cred, uid.val));
  if (!process) return 0;

  struct pid* pid = BPF_CORE_READ(task, group_leader, thread_pid);
  note_pids(process, pid, BPF_CORE_READ(pid, level), shared->level);
  process->start_ns = BPF_CORE_READ(task, group_leader, start_boottime);
  process->handle = (__u64)BPF_CORE_READ(task, signal);
  process->exec_count = BPF_CORE_READ(task, self_exec_id);
  process->command_length = bpf_core_read_str(process->command, sizeof(task->comm), &task->comm);
  process->flags = ORPHAN_ADOPTED | ORPHAN_UNDESCRIBED;
  __u64 foster_name = 0;
  bpf_core_read(&foster_name, sizeof(foster_name), &foster->comm);
  if (foster_name == WORD("systemd")) process->flags |= ORPHAN_FROM_SYSTEMD;
  if (parent) {
    parent->incomplete = 1;
    process->keep = parent->keep;
  }
  publish(process, id, parent);
  return 1;
}

// `id` is that of the current process.
static __always_inline struct orphan_process* find_or_adopt(__u64 id) {
  struct orphan_process* process = find(id);
  return process || !adopt(bpf_get_current_task()) ? process : find(id);
}

// What a child inherits, and what it notes about the parent that forks it.
static __always_inline __u32 flags_for_child(__u32 inherited, const struct caller* parent) {
  __u32 flags = inherited & ORPHAN_PROGRAM_FLAGS;
  if (inherited & ORPHAN_SHELL) flags |= ORPHAN_FROM_SHELL;
  if (inherited & ORPHAN_SYSTEMD) flags |= ORPHAN_FROM_SYSTEMD;
  if (inherited & ORPHAN_OPENER) flags |= ORPHAN_VIA_OPENER;
  if (parent->hup_handler == SIG_IGN) flags |= ORPHAN_PARENT_IGNORED_HUP;
  if (parent->int_handler == SIG_IGN) flags |= ORPHAN_PARENT_IGNORED_INT;
  return flags;
}

// It has a frame of its own because describe_current() needs nearly all of the 512 bytes of stack.
static __noinline int record_child(struct orphan_state* shared, struct orphan_process* parent,
                                   struct task_struct* creator, struct task_struct* child) {
  const struct caller caller = read_caller(creator);
  struct pid* pid = child->thread_pid;
  struct signal_struct* signal = child->signal;
  KEEP_HERE(pid);
  KEEP_HERE(signal);

  const __u64 id = make_id(child->start_boottime, child->tgid);
  struct orphan_process* process = insert(shared, id, parent, parent, caller.uid);
  if (!process) return 0;
  note_pids(process, pid, pid->level, shared->level);
  process->start_ns = child->start_boottime;
  process->handle = (__u64)signal;
  process->flags = flags_for_child(parent->flags, &caller);
  if (parent->flags & ORPHAN_UNDESCRIBED) process->incomplete = 1;
  process->parent_uid = caller.uid;
  process->parent_pgid = caller.pgid;
  process->parent_stdout = parent->stdout_at_exec;
  parent->uid = caller.uid;
  parent->last_child = process->pid;
  publish(process, id, parent);
  return 0;
}

// The child cannot run before this returns. The parent is whoever called, even with CLONE_PARENT.
SEC("tp_btf/sched_process_fork")
int BPF_PROG(orphand_fork, struct task_struct* creator, struct task_struct* child) {
  struct orphan_state* shared = get_state();
  if (!shared || child->pid != child->tgid) return 0;
  struct orphan_process* parent = find_or_adopt(id_of(creator));
  if (!parent) return 0;
  const bool missed_exec = parent->exec_count != (__u8)creator->self_exec_id;
  if (missed_exec) parent->incomplete = 1;
  if (missed_exec || parent->flags & ORPHAN_UNDESCRIBED) describe_current(parent);
  return record_child(shared, parent, creator, child);
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(orphand_exec, struct task_struct* task) {
  const struct caller caller = read_caller(task);
  int sid_leader = task->signal->leader;
  KEEP_HERE(sid_leader);
  // After an exec the caller is the leader, whichever thread it was.
  struct orphan_process* process = find_or_adopt(make_id(task->start_boottime, task->tgid));
  if (!process) return 0;
  const __u8 execs = (__u8)task->self_exec_id - process->exec_count;
  __u32 flags = process->flags;
  if (execs == 0 && !(flags & ORPHAN_UNDESCRIBED)) return 0;
  if (execs > 1) process->incomplete = 1;

  if (!(flags & ORPHAN_EXECED)) {
    flags |= ORPHAN_EXECED;
    if (sid_leader) flags |= ORPHAN_EXEC_OWN_SID;
    if (caller.pgid != process->parent_pgid) flags |= ORPHAN_EXEC_OWN_GROUP;
    if (caller.int_handler == SIG_IGN) flags |= ORPHAN_EXEC_IGNORED_INT;
  }
  if (caller.hup_handler == SIG_IGN && !(flags & ORPHAN_PARENT_IGNORED_HUP)) {
    flags |= ORPHAN_IGNORED_HUP;
  }
  process->flags = flags;
  process->uid = caller.uid;
  describe_current(process);
  process->stdout_at_exec = current_file_identity(1);
  return 0;
}

static __always_inline void end_current(struct orphan_state* shared, __u64 id) {
  struct orphan_process* process = find(id);
  if (!process || process->end_ns) return;
  if (process->verdict >= ORPHAN_FIRST_REPORTED && process->verdict <= ORPHAN_LAST_REPORTED) {
    note_reported_end(id, process->told_signal);
  }
  if (READ_ONCE(process->refs) == ORPHAN_ALIVE) {
    process->end_ns = process->start_ns;  // Any time will do: the record is about to go.
    release(id, ORPHAN_ALIVE, 0);
    return;
  }

  struct task_struct* task = (void*)bpf_get_current_task();
  const int status = wait_status(task);
  process->status = status;
  process->uid = BPF_CORE_READ(task, real_cred, uid.val);
  process->sid = BPF_CORE_READ(task, signal, pids[PIDTYPE_SID], numbers[0].nr);
  struct cgroup_key cgroup = {};
  read_cgroups((__u64)task, &cgroup);
  process->cgroups = cgroup.hash;
  process->parent_pgid = cgroup.id;
  process->parent_stdout = cgroup.id >> 32;
  process->flags |= ORPHAN_CGROUP_ID_AT_END;
  process->stdin_at_end = current_file_identity(0);
  const __u8 exec_count = BPF_CORE_READ(task, self_exec_id);
  if (process->exec_count != exec_count) process->flags |= ORPHAN_UNDESCRIBED;
  if (status == SIGKILL && BPF_CORE_READ(task, signal, oom_mm)) {
    process->flags |= ORPHAN_OUT_OF_MEMORY;
  }
  const bool matters =
      status || process->signalled_ns || process->run || process->holds || shared->wake_on_success;
  if (!matters) process->settled = 1;
  shorten_chain(id);
  READ_ONCE(process->end_ns) = bpf_ktime_get_boot_ns();
  if (release(id, ORPHAN_ALIVE, 0) && matters) ring(shared, id);
}

// Fires for each thread. The process ends with the last, but several may see that none is left.
SEC("tp_btf/sched_process_exit")
int BPF_PROG(orphand_exit, struct task_struct* task) {
  struct orphan_state* shared = get_state();
  struct signal_struct* signal = task->signal;
  if (!shared || signal->live.counter) return 0;
  const __u64 id = id_of(task);
  const bool contested = signal->nr_threads > 1;
  if (contested) {
    const __u8 claimed = 1;
    if (!find(id)) return 0;
    const long error = bpf_map_update_elem(&claims, &id, &claimed, BPF_NOEXIST);
    if (error && error != -EEXIST) report_loss(shared, &shared->missed_events);
    if (error) return 0;
  }
  end_current(shared, id);
  if (contested) bpf_map_delete_elem(&claims, &id);
  return 0;
}

// The sender is often a short-lived kill(1), so the fact goes to the target's child above it.
__noinline int note_signal_from_below(__u64 sender, __u64 target, __u32 number) {
#pragma nounroll
  for (int i = 0; i < SENDER_ANCESTORS && sender; i++) {
    struct orphan_process* process = find(sender);
    if (!process) break;
    sender = process->parent;
    if (sender != target) continue;
    process->sent_to_parent |= 1U << number % 32;
    break;
  }
  return 0;
}

// Runs for every signal on the machine, with interrupts off.
SEC("tp_btf/signal_generate")
int BPF_PROG(orphand_signal, int number, struct kernel_siginfo* info, struct task_struct* target,
             int group, int result) {
  if (number == SIGCHLD || number == SIGURG || number == SIGPROF || number >= 32) return 0;
  const __u64 id = id_of(target);
  struct orphan_process* process = find(id);
  if (!process) return 0;
  if (process->signalled_ns) {
    process->delivered = 1;
    return 0;
  }
  if (result == TRACE_SIGNAL_IGNORED) return 0;

  const __u64 sender_id = sent_by_current(info) ? id_at((void*)bpf_get_current_task()) : 0;
  if (sender_id == id) return 0;  // Raised again by its own handler.
  const struct orphan_process* sender = find(sender_id);
  if (number == SIGHUP) process->hung_up = 1;
  if (number == SIGINT || number == SIGTERM) process->told_ns = bpf_ktime_get_boot_ns();
  if (number == SIGINT || number == SIGTERM || number == SIGKILL) {
    process->told_signal = number;
    process->told_by = sender ? sender->pid : 0;
  }
  if (sender && sender->start_ns > process->start_ns) note_signal_from_below(sender_id, id, number);
  return 0;
}

// Adopts every process that has no record: all of them at the first start, and lost ones later.
SEC("iter/task")
int adopt_all(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  if (!task || task->pid != task->tgid || !task->signal->live.counter) return 0;
  // A new task is visible just before its fork event.
  if (task->__state == TASK_NEW || find(id_of(task))) return 0;
  struct task_struct* parent = (void*)as_number(task->real_parent);
  if (adopt_parents_first && in_scope((__u64)parent) && !find(id_at(parent))) {
    adoptions_deferred++;
    return 0;
  }
  adopt(as_number(task));
  return 0;
}

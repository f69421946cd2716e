// The daemon's changes to the table. An update from user space would replace a whole record and
// undo what the other programs wrote meanwhile, so the daemon runs this program instead.
#pragma once

#include "find_pid.bpf.h"
#include "inspect.bpf.h"

static __always_inline int locate_caller(struct orphan_slot* slot) {
  struct task_struct* task = (void*)bpf_get_current_task();
  struct pid* pid = BPF_CORE_READ(task, thread_pid);
  slot->level = BPF_CORE_READ(pid, level);
  struct upid* upid = upid_at(pid, slot->level);
  slot->init_start_ns = BPF_CORE_READ(upid, ns, child_reaper, group_leader, start_boottime);
  return 1;
}

// Refuses a process that is already on its way out, so that its end stays its own, and one that has
// become another program, or was asked to be kept, since it was judged.
static __always_inline int condemn(struct orphan_process* process, __u64 id, __u8 verdict,
                                   __u8 exec_count) {
  struct task_struct* task = leader_of(process->handle);
  if (process->keep || presence(id, process->handle) != ORPHAN_RUNNING) return 0;
  if ((__u8)BPF_CORE_READ(task, self_exec_id) != exec_count) return 0;
  if (process->signalled_ns && process->verdict == verdict) return 1;
  process->verdict = verdict;
  process->signalled_ns = bpf_ktime_get_boot_ns();
  return 1;
}

static __always_inline int set_command(struct orphan_process* process, struct orphan_slot* slot,
                                       __u16 length) {
  if (!(process->flags & ORPHAN_UNDESCRIBED)) return 0;
  bpf_probe_read_kernel(process->command, sizeof(process->command), slot->command);
  process->command_length = length;
  // If it described itself meanwhile, make it do so again.
  if (!(READ_ONCE(process->flags) & ORPHAN_UNDESCRIBED)) process->flags |= ORPHAN_UNDESCRIBED;
  return 1;
}

static __always_inline int bury(struct orphan_process* process, __u64 id) {
  // Once it is a zombie, its exit program has run or never will.
  if (presence(id, process->handle) > ORPHAN_ZOMBIE) return 0;
  if (READ_ONCE(process->end_ns) || READ_ONCE(process->id) != id) return 0;
  process->flags |= ORPHAN_END_UNSEEN;
  process->end_ns = bpf_ktime_get_boot_ns();
  release(id, ORPHAN_ALIVE, 0);
  return 1;
}

// If only the keep had spared it, its root is judged again, as if it had just been learnt of.
static __always_inline void unkeep(struct orphan_process* process, __u8 kept_verdict) {
  if (!process->keep) return;
  process->keep = 0;
  if (process->verdict != kept_verdict || process->flags & ORPHAN_OPT_OUT) return;
  process->verdict = 0;
  struct orphan_state* shared = get_state();
  struct orphan_process* root = find(process->parent);
  if (!shared || !root || !root->end_ns || root->signalled_ns) return;
  root->settled = 0;
  ring(shared, root->id);
}

// Returns whether the operation took effect.
SEC("raw_tp")
int control(struct orphan_call* call) {
  const __u64 operation = call->operation;
  const __u64 id = call->id;
  const __u64 value = call->value;
  const __u64 extra = call->extra;
  struct orphan_slot* slot = get_slot(call->slot);
  if (!slot) return 0;
  if (operation == ORPHAN_OP_LOCATE) return locate_caller(slot);
  if (operation == ORPHAN_OP_FIND_PID) return find_pid(slot, value);
  struct orphan_process* process = find(id);
  if (!process) return 0;

  int done = 1;
  switch (operation) {
    case ORPHAN_OP_CONDEMN:
      done = condemn(process, id, value, extra);
      break;
    case ORPHAN_OP_SET_VERDICT:
      // If a reap was stopped, the process's end is its own again.
      process->verdict = value;
      process->signalled_ns = 0;
      process->delivered = 0;
      break;
    case ORPHAN_OP_SET_STOPPED:
      process->stopped = value ? ORPHAN_STOPPED : 0;
      done = presence(id, process->handle) == ORPHAN_RUNNING;
      break;
    case ORPHAN_OP_KEEP:
      process->keep = 1;
      done = presence(id, process->handle) == ORPHAN_RUNNING;
      break;
    case ORPHAN_OP_UNKEEP:
      done = presence(id, process->handle) == ORPHAN_RUNNING;
      if (done) unkeep(process, value);
      break;
    case ORPHAN_OP_RUN:
      process->run_uid = value;
      if (!process->run) process->run_ns = bpf_ktime_get_boot_ns();
      process->run = 1;
      break;
    case ORPHAN_OP_SETTLE:
      process->settled = 1;
      break;
    case ORPHAN_OP_SET_COMMAND:
      done = set_command(process, slot, value);
      break;
    case ORPHAN_OP_COLLECT:
      return !release(id, 0, 0);
    case ORPHAN_OP_BURY:
      return bury(process, id);
    case ORPHAN_OP_DISCARD:
      return process->end_ns && process->refs == value && !release(id, value, 0);
    case ORPHAN_OP_RELEASE_HOLD:
      if (!process->holds) return 0;
      ATOMIC_ADD(process->holds, -1);
      release(id, 1, 0);
      return 1;
    default:
      return 0;
  }
  if (READ_ONCE(process->id) == id) return done;
  // It ended under our hands, and we may have written to the element's next owner.
  process->incomplete = 1;
  return 0;
}

// Finds the timers that are going to wake a process.
//
// A thread that sleeps with a timeout, be it in nanosleep, poll, select, epoll or a futex, has an
// hrtimer_sleeper on its kernel stack, a little above its stack pointer. Reading that gives the
// exact time that is left, whatever the system call and the architecture, and touches no user page.
#pragma once

#include "slots.bpf.h"

enum { STACK_CHUNK_WORDS = 8, STACK_CHUNKS = 16, CPU_BASE_BYTES = 2048 };

// The newest kernels have this in place of `state`.
struct hrtimer___flagged {
  bool is_queued;
} __attribute__((preserve_access_index));

// Rounded up. It is 0 if `timer` is not pending, and so for any stale or other bytes on a stack.
static __always_inline __u32 milliseconds_left(struct hrtimer* timer) {
  struct hrtimer___flagged* newer = (void*)timer;
  const __u8 queued = bpf_core_field_exists(newer->is_queued) ? BPF_CORE_READ(newer, is_queued)
                                                              : BPF_CORE_READ(timer, state);
  struct hrtimer_clock_base* base = BPF_CORE_READ(timer, base);
  // A clock's base is a part of its CPU's, to which it points.
  const __u64 whole = (__u64)BPF_CORE_READ(base, cpu_base);
  if (queued != 1 || !whole || (__u64)base - whole > CPU_BASE_BYTES) return 0;
  const __s64 left =
      BPF_CORE_READ(timer, _softexpires) - BPF_CORE_READ(base, offset) - bpf_ktime_get_ns();
  return left <= 0 ? 1 : at_most((__u64)left / 1000000 + 1, 1U << 31);
}

__noinline int note_timer(__u32 slot_index, __u64 timer) {
  struct orphan_slot* slot = get_slot(slot_index);
  const __u32 left = milliseconds_left((void*)timer);
  if (!slot || !left) return 0;
  slot->timers_ms[slot->timer_count++ % ORPHAN_TIMERS] = left;
  return 1;
}

// Returns whether to go on to the next chunk. A sleeper is known by its pointer to the thread.
__noinline int search_stack(__u32 slot_index, __u64 task, __u64 chunk) {
  __u64 words[STACK_CHUNK_WORDS];
  if (bpf_probe_read_kernel(words, sizeof(words), (void*)chunk)) return 0;
  struct hrtimer_sleeper* sleeper = NULL;
  const __u64 first = chunk - __builtin_preserve_field_info(sleeper->task, BPF_FIELD_BYTE_OFFSET);
#pragma unroll
  for (int i = 0; i < STACK_CHUNK_WORDS; i++) {
    if (words[i] == task) note_timer(slot_index, first + i * sizeof(*words));
  }
  return 1;
}

// For a thread that sleeps.
__noinline int note_timeout(__u32 slot_index, __u64 task_address) {
  struct task_struct* task = (void*)task_address;
  const __u64 stack = bpf_core_field_exists(task->thread.sp)
                          ? BPF_CORE_READ(task, thread.sp)
                          : BPF_CORE_READ(task, thread.cpu_context.sp);
#pragma nounroll
  for (__u64 i = 0; i < STACK_CHUNKS; i++) {
    if (!search_stack(slot_index, task_address, stack + i * STACK_CHUNK_WORDS * 8)) break;
  }
  return 0;
}

// An alarm with no handler only ends the process.
__noinline int note_alarm(__u32 slot_index, __u64 task_address) {
  struct task_struct* task = (void*)task_address;
  struct signal_struct* signal = BPF_CORE_READ(task, signal);
  if ((__u64)BPF_CORE_READ(task, sighand, action[SIGALRM - 1].sa.sa_handler) <= SIG_IGN) return 0;
  return note_timer(slot_index, (__u64)ADDRESS_OF(signal->real_timer, signal));
}

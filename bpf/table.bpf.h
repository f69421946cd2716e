// The process table: its maps, and how records come and go.
//
// A record is kept by references: its own while it lives, and one from each child's record. So a
// program may rely on the record of the current process and on those of its ancestors. Any other
// pointer into the map can come to describe another process, because elements are reused at once.
#pragma once

#include "processes.bpf.h"

enum {
  RELEASE_STEPS = 16,
  ENDED_ANCESTORS_KEPT = 8,
  DOORBELL_BYTES = 256 * 1024,
};

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct orphan_state);
} state SEC(".maps");

// The number of records charged to each account.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, ORPHAN_ACCOUNTS);
  __type(key, __u32);
  __type(value, __u32);
} accounts SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, DOORBELL_BYTES);
} doorbell SEC(".maps");

static __always_inline struct orphan_state* get_state(void) {
  const __u32 zero = 0;
  return bpf_map_lookup_elem(&state, &zero);
}

static __always_inline struct orphan_process* find(__u64 id) {
  struct orphan_process* process = bpf_map_lookup_elem(&processes, &id);
  return process && process->id == id ? process : NULL;
}

// A full ring loses nothing: the daemon sees the counter move and scans the table.
static __always_inline void ring(struct orphan_state* shared, __u64 id) {
  if (bpf_ringbuf_output(&doorbell, &id, sizeof(id), 0)) ATOMIC_ADD(shared->ring_full, 1);
}

static __always_inline void report_loss(struct orphan_state* shared, __u64* counter) {
  ATOMIC_ADD(*counter, 1);
  if (shared->alarm) return;
  shared->alarm = 1;
  ring(shared, 0);
}

static __always_inline __u32* usage_of(__u32 account) {
  return account ? bpf_map_lookup_elem(&accounts, &account) : NULL;
}

// The first user in a lineage pays for all of it, so a range of subordinate uids is one account.
static __always_inline __u16 account_for(const struct orphan_process* parent, __u32 uid) {
  if (parent && parent->account) return parent->account;
  return uid ? 1 + uid % (ORPHAN_ACCOUNTS - 1) : 0;
}

// Adds a copy of `model` under `id`, with the fields that no fork inherits cleared. The caller
// fills it in and then calls publish(). A record that exists already, as it does while two versions
// of the programs overlap in an upgrade, is left alone; any other failure is a loss.
static __always_inline struct orphan_process* insert(struct orphan_state* shared, __u64 id,
                                                     const struct orphan_process* model,
                                                     struct orphan_process* parent, __u32 uid) {
  const __u16 account = account_for(parent, uid);
  __u32* usage = usage_of(account);
  const bool over_quota = usage && *usage >= shared->quota;
  if (over_quota || bpf_map_update_elem(&processes, &id, model, BPF_NOEXIST)) {
    if (bpf_map_lookup_elem(&processes, &id)) return NULL;
    if (parent) parent->incomplete = 1;
    report_loss(shared, over_quota ? &shared->over_quota : &shared->map_full);
    return NULL;
  }
  struct orphan_process* process = bpf_map_lookup_elem(&processes, &id);
  if (!process) return NULL;
  if (usage) ATOMIC_ADD(*usage, 1);
  __builtin_memset(process, 0, __builtin_offsetof(struct orphan_process, keep));
  process->account = account;
  process->uid = uid;
  process->refs = ORPHAN_ALIVE;
  return process;
}

// Threads that fork at once can overwrite each other's hint. That only costs the daemon a scan.
static __always_inline void replace_hint(struct orphan_process* parent, __u64 old, __u64 new) {
#pragma unroll
  for (int i = 0; i < ORPHAN_CHILD_HINTS; i++) {
    if (parent->child_hints[i] != old) continue;
    parent->child_hints[i] = new;
    return;
  }
}

static __always_inline void attach_to(struct orphan_process* parent, struct orphan_process* process,
                                      __u64 id) {
  ATOMIC_ADD(parent->refs, 1);
  replace_hint(parent, 0, id);
  process->parent = parent->id;
}

static __always_inline void publish(struct orphan_process* process, __u64 id,
                                    struct orphan_process* parent) {
  if (parent) attach_to(parent, process, id);
  READ_ONCE(process->id) = id;
}

// Drops `amount` references to `id`, held by the record `child` if that is not 0. A record with
// none left is deleted, which releases its parent in turn. Two CPUs can both see zero; only the one
// whose delete succeeds goes on. Returns whether the first record is still there.
__noinline int release(__u64 id, __u32 amount, __u64 child) {
#pragma nounroll
  for (int step = 0; step <= RELEASE_STEPS && id; step++) {
    struct orphan_process* process = find(id);
    if (!process) break;
    if (child) replace_hint(process, child, 0);
    ATOMIC_ADD(process->refs, -amount);
    if (READ_ONCE(process->refs)) return step == 0;
    if (step == RELEASE_STEPS) {
      struct orphan_state* shared = get_state();
      if (shared) ring(shared, id);  // The daemon collects the rest of a long chain.
      break;
    }
    const __u64 parent = process->parent;
    const __u32 account = process->account;
    child = id;
    if (bpf_map_delete_elem(&processes, &child)) break;
    __u32* usage = usage_of(account);
    if (usage) ATOMIC_ADD(*usage, -1);
    id = parent;
    amount = 1;
  }
  return 0;
}

// A process that forks and exits for ever would leave an endless chain of ended records. So one
// that ends below a long run of ended ancestors moves up that run, and those that it passes go when
// their other children do. Its own children are still judged against it.
__noinline int shorten_chain(__u64 id) {
  struct orphan_process* process = find(id);
  if (!process) return 0;
  __u64 far = process->parent;
#pragma nounroll
  for (int step = 0; step < 2 * ENDED_ANCESTORS_KEPT; step++) {
    struct orphan_process* ancestor = find(far);
    if (!ancestor || !ancestor->end_ns) break;
    far = ancestor->parent;
    if (step < ENDED_ANCESTORS_KEPT) continue;
    struct orphan_process* parent = find(process->parent);
    // Never past the root of a declared session, nor past the root that it was reaped for.
    if (!parent || parent->run || (process->signalled_ns && !parent->signalled_ns)) break;
    struct orphan_process* grandparent = find(parent->parent);
    if (!grandparent) break;
    attach_to(grandparent, process, id);
    release(parent->id, 1, id);
  }
  return 0;
}

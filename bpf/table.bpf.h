// The process table: its maps, and how records come and go.
//
// A record is kept by references: its own while it lives, and one from each child's record. So a
// program may rely on the record of the current process and on those of its ancestors. Any other
// pointer into the map can come to describe another process, because elements are reused at once.
#pragma once

#include "children.bpf.h"

enum {
  RELEASE_STEPS = 16,
  ENDED_ANCESTORS_KEPT = 8,
  DOORBELL_BYTES = 256 * 1024,
  ACCOUNT_CHOICES = 32,
  ACCOUNT_STRIDE = 257,  // It shares no factor with the number of users' accounts.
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

// The uid that each account belongs to, or 0 if it has never had one.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, __u32[ORPHAN_ACCOUNTS]);
} account_owners SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, DOORBELL_BYTES);
} doorbell SEC(".maps");

static __always_inline struct orphan_state* get_state(void) {
  const __u32 zero = 0;
  return bpf_map_lookup_elem(&state, &zero);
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

// A uid may use any of a few accounts. The first is the one that earlier releases always used.
static __always_inline __u32 account_choice(__u32 uid, __u32 choice) {
  const __u64 spread = (__u64)uid + (__u64)choice * ACCOUNT_STRIDE;
  return at_most(1 + spread % (ORPHAN_ACCOUNTS - 1), ORPHAN_ACCOUNTS - 1);
}

// The account that this user has, or else one that nobody is using, which becomes theirs.
__noinline int open_account(__u32 uid) {
  const __u32 zero = 0;
  __u32* owners = bpf_map_lookup_elem(&account_owners, &zero);
  if (!owners) return 0;
#pragma nounroll
  for (__u32 i = 0; i < ACCOUNT_CHOICES; i++) {
    const __u32 account = account_choice(uid, i);
    if (owners[account] == uid) return account;
  }
#pragma nounroll
  for (__u32 i = 0; i < ACCOUNT_CHOICES; i++) {
    const __u32 account = account_choice(uid, i);
    const __u32* usage = usage_of(account);
    if (owners[account] && usage && *usage) continue;
    owners[account] = uid;
    return account;
  }
  return account_choice(uid, 0);
}

// The first user in a lineage pays for all of it, so a range of subordinate uids is one account.
static __always_inline __u16 account_for(const struct orphan_process* parent, __u32 uid) {
  if (parent && parent->account) return parent->account;
  return uid ? open_account(uid) : 0;
}

static __always_inline struct orphan_process* make_room(__u64 id,
                                                        const struct orphan_process* model) {
  if (cell_holding(id) || bpf_map_update_elem(&processes, &id, model, BPF_NOEXIST)) return NULL;
  return bpf_map_lookup_elem(&processes, &id);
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
  struct orphan_process* process = over_quota ? NULL : make_room(id, model);
  if (!process) {
    if (find(id) || bpf_map_lookup_elem(&processes, &id)) return NULL;
    if (parent) parent->incomplete = 1;
    report_loss(shared, over_quota ? &shared->over_quota : &shared->map_full);
    return NULL;
  }
  if (usage) ATOMIC_ADD(*usage, 1);
  __builtin_memset(process, 0, __builtin_offsetof(struct orphan_process, keep));
  process->account = account;
  process->uid = uid;
  process->refs = ORPHAN_ALIVE;
  return process;
}

static __always_inline void attach_to(struct orphan_process* parent, struct orphan_process* process,
                                      __u64 id) {
  ATOMIC_ADD(parent->refs, 1);
  link_child(parent, id);
  process->parent = parent->id;
}

static __always_inline void publish(struct orphan_process* process, __u64 id,
                                    struct orphan_process* parent) {
  if (parent) attach_to(parent, process, id);
  READ_ONCE(process->id) = id;
}

enum release_step { RECORD_STAYS, RECORD_REMOVED, RECORD_ABSENT };

// A reference to be dropped: `amount` on the record `id`, held by the record `child` if not 0.
struct reference {
  __u64 id;
  __u64 child;
  __u32 amount;
};

// If that was the last, removes the record and replaces `held` with its reference to its parent.
// Two CPUs can both see zero. At most one goes on, and the daemon collects what both leave.
__noinline int drop_reference(struct reference* held) {
  if (!held) return RECORD_ABSENT;
  const __u64 id = held->id;
  struct orphan_process* process = find(id);
  if (held->child) unlink_child(process, id, held->child);
  if (!process) return RECORD_ABSENT;
  ATOMIC_ADD(process->refs, -held->amount);
  if (READ_ONCE(process->refs)) return RECORD_STAYS;
  const __u64 parent = process->parent;
  __u32* usage = usage_of(process->account);
  if (!remove_record(id)) {
    struct orphan_state* shared = get_state();
    if (shared && READ_ONCE(process->id) == id) ring(shared, id);
    return RECORD_ABSENT;
  }
  if (usage) ATOMIC_ADD(*usage, -1);
  *held = (struct reference){parent, id, 1};
  return RECORD_REMOVED;
}

// Drops a reference. A record with none left is removed, which releases its parent in turn. Returns
// whether the first record is still there.
__noinline int release(__u64 id, __u32 amount, __u64 child) {
  struct reference held = {id, child, amount};
#pragma nounroll
  for (int step = 0; step < RELEASE_STEPS; step++) {
    const int outcome = drop_reference(&held);
    if (outcome != RECORD_REMOVED || !held.id) return step == 0 && outcome == RECORD_STAYS;
  }
  // The daemon collects the rest of a long chain.
  struct orphan_state* shared = get_state();
  struct orphan_process* process = find(held.id);
  unlink_child(process, held.id, held.child);
  if (!shared || !process) return 0;
  ATOMIC_ADD(process->refs, -1);
  if (!READ_ONCE(process->refs)) ring(shared, held.id);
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

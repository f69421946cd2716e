// What the BPF programs and the daemon share. Both compilers read this file.
//
// The maps outlive the daemon, so everything above "Not stored" is a stored format: a change to it
// needs a new ORPHAN_LAYOUT_VERSION and a migration in src/kernel/tracker.cpp.
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

#ifdef __cplusplus
#define ORPHAN_ASSERT_SIZE(type, size) static_assert(sizeof(type) == (size))
#else
#define ORPHAN_ASSERT_SIZE(type, size) _Static_assert(sizeof(type) == (size), #type)
#endif

enum {
  ORPHAN_LAYOUT_VERSION = 2,
  ORPHAN_COMMAND_BYTES = 256,
  ORPHAN_CHILD_HINTS = 4,
  ORPHAN_ACCOUNTS = 4096,
  ORPHAN_CELLS = 4096,     // A power of two. A small table has fewer.
  ORPHAN_ALIVE = 1 << 30,  // The share of `refs` that a process holds on itself.
  ORPHAN_PID_BITS = 22,    // An id is the leader's start time above the global pid.
};

enum orphan_flag {
  // Of the program that it runs now. A fork inherits these and an exec replaces them.
  ORPHAN_SHELL = 1 << 0,
  ORPHAN_SYSTEMD = 1 << 1,
  ORPHAN_OPENER = 1 << 2,  // xdg-open or gio.
  ORPHAN_ORPHAND = 1 << 3,
  ORPHAN_OPT_OUT = 1 << 4,
  ORPHAN_ENVIRONMENT_UNREAD = 1 << 5,  // In part, so the absence of ORPHAN_OPT_OUT proves nothing.
  ORPHAN_COMMAND_CUT = 1 << 6,
  ORPHAN_UNDESCRIBED = 1 << 7,  // None of the above is known, and `command` is only for show.
  ORPHAN_PROGRAM_FLAGS = (1 << 8) - 1,

  // Of its parent at the fork.
  ORPHAN_FROM_SHELL = 1 << 8,
  ORPHAN_FROM_SYSTEMD = 1 << 9,
  ORPHAN_PARENT_IGNORED_HUP = 1 << 10,
  ORPHAN_PARENT_IGNORED_INT = 1 << 11,

  // Of itself at its first exec.
  ORPHAN_EXECED = 1 << 12,
  ORPHAN_EXEC_OWN_SID = 1 << 13,
  ORPHAN_EXEC_OWN_GROUP = 1 << 14,
  ORPHAN_EXEC_IGNORED_INT = 1 << 15,

  // Kept across exec, and not inherited.
  ORPHAN_RAN_NOHUP = 1 << 16,
  ORPHAN_IGNORED_HUP = 1 << 17,  // At some exec, although its parent did not.
  ORPHAN_VIA_OPENER = 1 << 18,
  ORPHAN_ADOPTED = 1 << 19,  // Its fork was not seen.

  // Of its end.
  ORPHAN_OUT_OF_MEMORY = 1 << 20,
  ORPHAN_END_UNSEEN = 1 << 21,
  ORPHAN_CGROUP_ID_AT_END = 1 << 22,  // The first release's programs do not note it.

  ORPHAN_FROM_PROC = 1 << 30,  // The record was made from /proc. The kernel side never sets this.
};

// What orphand has done to a process, and still owes it.
enum orphan_duty {
  ORPHAN_STOPPED = 1 << 0,  // It was sent SIGSTOP, and may need a SIGCONT.
  // A release has set the next bit, which means nothing now.
};

// One process, from its fork until it has ended and nothing that it launched is left. Fields with
// different writers are kept in different bytes, because not every JIT has an atomic OR.
struct orphan_process {
  __u64 id;  // Differs from the map's key while the record is being filled in.
  __u64 parent;
  __u64 start_ns;  // CLOCK_BOOTTIME, like the other times.
  __u64 end_ns;
  __u64 handle;        // Address of its signal_struct. Checked against `id` at each use.
  __u64 told_ns;       // When it was last sent a SIGINT or SIGTERM.
  __u64 signalled_ns;  // When orphand first signalled it.
  __u64 run_ns;        // When `run` was declared. It does not cover earlier children.
  __u64 child_hints[ORPHAN_CHILD_HINTS];  // Some children. `children` links the others.

  __u32 refs;   // ORPHAN_ALIVE, plus one for each child's record, plus `holds`.
  __u32 holds;  // Leftovers that are not processes.
  __u32 flags;
  __u32 pid;             // In the daemon's PID namespace.
  __u32 inner_pid;       // In its own,
  __u32 pid_namespace;   // whose inode this is.
  __u32 uid;             // Real, as last seen.
  __u32 parent_uid;      // This and the next two are the parent's at the fork.
  __u32 parent_pgid;     // It and the next matter only while the process lives. Under
  __u32 parent_stdout;   // ORPHAN_CGROUP_ID_AT_END they are the low and high halves of that id.
  __u32 sid;             // At its end, if it left something.
  __u32 cgroups;         // Likewise; a hash over all hierarchies.
  __u32 sent_to_parent;  // Bit n: it or a descendant sent its parent signal n.
  __u32 told_by;         // The sender of `told_signal`; 0 for a terminal or the kernel.
  __u32 run_uid;         // Who declared `run`.
  __u32 stdin_at_end;    // If it left something, as in `stdout_at_exec`.
  __u32 last_child;      // The pid of its latest fork.
  __u16 status;          // As wait() reports it.
  __u8 told_signal;      // The last SIGINT, SIGTERM or SIGKILL from anyone but itself and orphand.
  __u8 hung_up;
  __u8 incomplete;  // One of its execs or children was missed.
  __u8 delivered;   // The signal that `signalled_ns` announced was really sent.
  __u8 verdict;     // An orphan::Reason.
  __u8 run;
  __u8 settled;  // As a root, it has been dealt with.
  __u8 stopped;  // Bits of orphan_duty.

  // A fork inherits the rest.
  __u8 keep;
  __u8 exec_count;  // task->self_exec_id, by which a missed exec shows.
  __u16 account;    // Whose quota it counts against; 0 is root's, which has no limit.
  __u16 command_length;
  __u32 stdout_at_exec;  // A hash that identifies the open file; 0 if closed or unknown.
  char command[ORPHAN_COMMAND_BYTES];
};
ORPHAN_ASSERT_SIZE(struct orphan_process, 440);

// An entry of the `cells` array, where an earlier release put a record if its pid's cell was free.
struct orphan_cell {
  __u32 claims;                   // See bpf/processes.bpf.h.
  __u32 turned_away;              // No longer used.
  struct orphan_process process;  // With an `id` of 0 if there is none.
};
ORPHAN_ASSERT_SIZE(struct orphan_cell, 448);

static inline __u32 orphan_cell_of(__u64 id) {
  return id & (ORPHAN_CELLS - 1);
}

// A key of the `children` trie, which keeps the children of one parent next to each other.
struct orphan_link {
  __u32 bits;  // Always those of the two ids.
  __u64 parent;
  __u64 child;  // Big-endian, so that a small number comes before every id.
} __attribute__((packed, aligned(4)));
ORPHAN_ASSERT_SIZE(struct orphan_link, 20);

// The single entry of the `state` map.
struct orphan_state {
  __u64 init_start_ns;  // Of the namespace's PID 1, because namespace inodes are reused.
  __u64 map_full;
  __u64 over_quota;
  __u64 missed_events;
  __u64 ring_full;
  __u64 dry_run_until_ns;  // When a dry run last ended.
  __u32 level;             // Of the daemon's PID namespace.
  __u32 quota;             // Entries for each account.
  __u8 alarm;              // A loss has rung the doorbell, and further ones need not.
  __u8 wake_on_success;
  __u8 dry_run;  // The last daemon's mode.
  __u8 unused;
  __u32 capacity;  // While it is not 0, that release's programs put new records into `cells`.
};
ORPHAN_ASSERT_SIZE(struct orphan_state, 64);

// What the looks at a watched process have shown, so that the next daemon can go on watching. The
// `watches` map holds it under the process's id, and only the daemon writes there.
struct orphan_watch {
  __u64 idle_ns;    // For how long it has been seen idle,
  __u64 quiet_ns;   // or at least without work.
  __u64 worked_ns;  // From its first work to its last; 0 if it never worked.
  __u8 was_busy;
  __u8 had_client;
  __u8 hold;  // The orphan::Reason for which its session's leaks are only reported, or 0.
  __u8 reserved[5];
};
ORPHAN_ASSERT_SIZE(struct orphan_watch, 32);

// A doorbell record is the __u64 id of a process to look at, the orphan_address_key() of a watched
// listener whose port another process has just failed to bind, or 0 after a loss.

// Not stored: the daemon's calls into the programs that it loaded itself.

enum orphan_operation {
  ORPHAN_OP_LOCATE,    // Fills in `level` and `init_start_ns` of the slot, for the caller.
  ORPHAN_OP_FIND_PID,  // Fills in `found`; value: a pid of the caller's namespace.
  ORPHAN_OP_CONDEMN,   // value: the verdict; extra: the exec_count that was judged.
  ORPHAN_OP_SET_VERDICT,
  ORPHAN_OP_SET_STOPPED,  // Returns whether it runs.
  ORPHAN_OP_KEEP,         // Likewise.
  ORPHAN_OP_RUN,          // value: the uid.
  ORPHAN_OP_SETTLE,
  ORPHAN_OP_SET_COMMAND,  // From the slot; value: the length.
  ORPHAN_OP_COLLECT,      // Goes on with a release that ran out of steps.
  ORPHAN_OP_BURY,         // Ends a record whose exit was missed.
  ORPHAN_OP_DISCARD,      // Removes an ended record that nothing refers to; value: its `refs`.
  ORPHAN_OP_RELEASE_HOLD,
  ORPHAN_OP_UNKEEP,  // value: the verdict that a keep causes. Returns whether it runs.
};

struct orphan_call {
  __u64 operation;
  __u64 id;
  __u64 value;
  __u64 extra;
  __u64 slot;
};

enum orphan_query_flag {
  ORPHAN_QUERY_FACTS = 1 << 0,
  ORPHAN_QUERY_DESCRIPTORS = 1 << 1,
  ORPHAN_QUERY_THREADS = 1 << 2,  // The counters, `runnable` and `waits_for_disk`.
};

struct orphan_query {
  __u64 id;
  __u64 handle;  // Used if the record has gone.
  __u64 flags;
  __u64 first_word;  // Of the open-descriptor bitmap.
  __u64 viewer_level;
  __u64 viewer_namespace;
  __u64 slot;
};

enum orphan_presence {
  ORPHAN_GONE,
  ORPHAN_ZOMBIE,
  ORPHAN_ENDING,  // Past the point of no return, but it may still hold its descriptors.
  ORPHAN_RUNNING,
};

enum orphan_file_kind {
  ORPHAN_FILE_CLOSED,
  ORPHAN_FILE_OTHER,
  ORPHAN_FILE_NULL,
  ORPHAN_FILE_REGULAR,  // Or a block device.
  ORPHAN_FILE_TERMINAL,
  ORPHAN_FILE_FUSE,
  ORPHAN_FILE_PIPE,
  ORPHAN_FILE_UNIX,
  ORPHAN_FILE_TCP_LISTENER,
  ORPHAN_FILE_TCP,
  ORPHAN_FILE_INET,    // Any other IP socket.
  ORPHAN_FILE_DEVICE,  // Any other character device, but for the likes of /dev/zero.
  ORPHAN_FILE_EVENT,   // An eventfd, through which a program wakes itself.
  ORPHAN_FILE_TIMER,   // A timerfd that is set.
  ORPHAN_FILE_MAPPED,  // No descriptor, but a file that is mapped for writing.
};

enum orphan_file_flag {
  ORPHAN_FILE_DEAD = 1 << 0,  // Nobody holds its other end, or it is a terminal that was hung up.
  ORPHAN_FILE_READABLE = 1 << 1,
  ORPHAN_FILE_WRITABLE = 1 << 2,
  ORPHAN_FILE_APPENDS = 1 << 3,
  ORPHAN_FILE_OTHER_WRITERS = 1 << 4,  // It was opened for writing more than once.
  ORPHAN_FILE_TRANSIENT = 1 << 5,      // Unlinked, or in /dev/shm.
  ORPHAN_FILE_LISTENS = 1 << 6,
  ORPHAN_FILE_CONNECTED = 1 << 7,
  ORPHAN_FILE_ACCEPTED = 1 << 8,      // A Unix connection on the server's side.
  ORPHAN_FILE_LOCAL_PEER = 1 << 9,    // A TCP connection within one network namespace.
  ORPHAN_FILE_UNCOUNTED = 1 << 10,    // Its `offset` does not show what moves through it.
  ORPHAN_FILE_UNPOLLED = 1 << 11,     // No thread is blocked on it, or polls it.
  ORPHAN_FILE_AWAITS_LOCK = 1 << 12,  // Another has a lock on it for which somebody is waiting.
  ORPHAN_FILE_MULTICAST = 1 << 13,
  ORPHAN_FILE_FULL = 1 << 14,  // A pipe that takes no more until its reader goes on.
};

enum {
  ORPHAN_SLOTS = 16,
  ORPHAN_FILES_PER_QUERY = 64,
  ORPHAN_TIMERS = 256,
  ORPHAN_SOCKET_PATH_BYTES = 108,
  ORPHAN_PROGRAM_NAME_BYTES = 32,
  ORPHAN_KEEP_MARK = 0x6b656570,  // The soft RLIMIT_LOCKS of a process that was asked to be kept.
  ORPHAN_NEEDLE_BITS = 6,
};

struct orphan_file {
  __u64 reads_from;  // Equal values name the two ends of one pipe or connection.
  __u64 writes_to;
  __u64 offset;  // This and the next are as in orphan::Descriptor.
  __u64 size;
  __u32 fd;
  __u32 identity;     // As in `stdout_at_exec`.
  __u32 file_system;  // Its magic number, for a regular file.
  __u32 network;      // The inode of an IP socket's namespace.
  __u32 address;      // Its own, as in orphan_address_key().
  __u16 port;
  __u16 peer_port;
  __u16 flags;
  __u8 kind;
  __u8 reserved;
  char name[ORPHAN_SOCKET_PATH_BYTES];  // A regular file's own, or the path of a Unix peer.
};

// Sums over a process's threads, those that have ended, and the children that it has waited for.
struct orphan_counters {
  __u64 cpu_ns;
  __u64 read;              // Bytes, through any descriptor.
  __u64 written;           // Likewise.
  __u64 stored;            // Bytes that it gave a disk to write.
  __u64 written_by_ended;  // The part of `written` that is from ended threads and children.
  __u64 read_by_ended;     // Likewise for `read`.
  __u64 read_calls;
  __u64 write_calls;
  __u64 faults;  // Of its live threads.
};

// Where a call leaves its answer. Each thread of the daemon has its own.
struct orphan_slot {
  __u64 init_start_ns;
  __u64 found;  // The id of a process.
  __u64 rss_pages;
  __u64 cgroup_id;
  __u64 next_thread;
  struct orphan_counters counters;
  __u32 tgid;
  __u32 level;
  __u32 viewer_pid;  // 0 if the viewer's namespace cannot see it.
  __u32 uid;
  __u32 euid;
  __u32 suid;
  __u32 namespace_owner;  // This and the next are as in orphan::Facts.
  __u32 namespace_root;
  __u32 sid;
  __u32 pgid;
  __u32 cgroups;
  __u32 next_word;  // 0 once all descriptors have been seen.
  __u32 file_count;
  __u32 timer_count;
  __u8 sid_leader;
  __u8 ignores_hup;
  __u8 ignores_int;
  __u8 exec_count;
  __u8 unreadable;
  __u8 runnable;  // One of its threads is on a CPU or waits for one.
  __u8 waits_for_disk;
  __u8 ignores_term;
  __u8 dies_of_term;
  __u8 kept;
  __u8 watched;                             // It or an ancestor is in `watched_tasks`.
  char program[ORPHAN_PROGRAM_NAME_BYTES];  // The name of its executable.
  struct orphan_file files[ORPHAN_FILES_PER_QUERY];
  __u32 timers_ms[ORPHAN_TIMERS];  // The time that is left of each timer on which a thread sleeps.
  char command[ORPHAN_COMMAND_BYTES];
};

// What the programs note about watched processes between two looks.

struct orphan_watched_process {
  __u64 root;
  __u64 connections;        // Opened by it or a descendant, to a peer outside the root's session.
  __u64 inner_connections;  // And to a listener inside it.
  __u64 empty_calls;  // Their receives that found the end of the stream, and sends that failed.
};

// How a process ended that was only reported, since its record goes with it.
struct orphan_reported_end {
  __u64 end_ns;
  __u16 status;
  __u8 told_signal;
  __u8 out_of_memory;
  __u8 reserved[4];
};

// The verdicts under which a leak is only reported.
enum { ORPHAN_FIRST_REPORTED = 64, ORPHAN_LAST_REPORTED = 95 };

struct orphan_watched_port {
  __u64 root;
  __u64 accepted;
  __u64 from_inside;  // Of those, the connections that the root's own session opened.
};

static inline __u64 orphan_port_key(__u32 network, __u16 port) {
  return (__u64)network << 16 | port;
}

// The ports of DNS, syslog and the multicast discovery protocols. A program uses those whether or
// not it has any work.
static inline int orphan_is_housekeeping(__u16 port, __u16 peer_port) {
  const __u16 either = peer_port ? peer_port : port;
  return peer_port == 53 || peer_port == 514 || either == 1900 || either == 3702 ||
         either == 5353 || either == 5355;
}

// What stands for an address that has no IPv4 form, and for whichever one a listener has.
enum { ORPHAN_IPV6_ADDRESS = 0x0600007f, ORPHAN_SOME_ADDRESS = 1 };

// Names where a user's socket listens. `address` is IPv4, in network order, and 0 for all.
static inline __u64 orphan_address_key(__u64 port_key, __u32 address, __u32 uid, __u32 is_tcp) {
  const __u64 odd = 0x9e3779b97f4a7c15ULL;
  return (((port_key << 1 | is_tcp) * odd + address) * odd + uid) * odd;
}

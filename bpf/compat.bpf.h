// Kernel constants that BTF does not carry, and what differs between kernels.
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

// The same on x86-64 and arm64.
enum { SIGHUP = 1, SIGINT = 2, SIGKILL = 9, SIGALRM = 14, SIGTERM = 15, SIGCHLD = 17 };
enum { SIGURG = 23, SIGPROF = 27 };
enum { SI_USER = 0, SI_QUEUE = -1, SI_TKILL = -6 };
enum { PIDTYPE_PGID = 2, PIDTYPE_SID = 3 };
enum { S_IFMT = 0170000, S_IFSOCK = 0140000, S_IFCHR = 0020000, S_IFIFO = 0010000 };
enum { S_IFREG = 0100000, S_IFBLK = 0060000, O_APPEND = 02000 };
enum { AF_UNIX = 1, AF_INET = 2, AF_INET6 = 10, SOCK_STREAM = 1, SOCK_DGRAM = 2 };
enum { TCP_ESTABLISHED = 1, TCP_SYN_SENT = 2, TCP_SYN_RECV = 3, TCP_FIN_WAIT1 = 4 };
enum { TCP_FIN_WAIT2 = 5, TCP_CLOSE = 7, TCP_LISTEN = 10 };
enum {
  EAGAIN = 11,
  EEXIST = 17,
  EADDRINUSE = 98,
  MSG_PEEK = 2,
  RLIMIT_LOCKS = 10,
  ANON_INODE_FS_MAGIC = 0x09041934,
  FMODE_READ = 1,
  FMODE_WRITE = 2,
  PF_KTHREAD = 0x00200000,
  SIGNAL_GROUP_EXIT = 0x4,
  SIG_IGN = 1,
  SOCK_DEAD_FLAG = 1 << 0,
  TASK_RUNNING = 0,
  TASK_INTERRUPTIBLE = 0x1,
  TASK_UNINTERRUPTIBLE = 0x2,
  TASK_NOLOAD = 0x400,
  TASK_NEW = 0x800,
  TRACE_SIGNAL_IGNORED = 1,
  NULL_DEVICE = 1 << 20 | 3,
  FUSE_DEVICE = 10 << 20 | 229,
  MEMORY_DEVICES = 1,
  PTY_DEVICES = 136,
  PTY_MASTER_DEVICE = 5 << 20 | 2,
};

#define READ_ONCE(x) (*(volatile typeof(x)*)&(x))

// Keeps clang from moving the load of `x` further down. Each time the verifier follows a typed
// pointer it searches all of the kernel's BTF, so loads go before branches, and cold paths use
// BPF_CORE_READ.
#define KEEP_HERE(x) asm volatile("" : "+r"(x))

#define ATOMIC_ADD(x, n) ((void)__sync_fetch_and_add(&(x), (n)))

// A minimum that the verifier can follow. Left to itself, clang tests one register and uses
// another.
static __always_inline __u64 at_most(__u64 value, __u64 limit) {
  KEEP_HERE(value);
  if (value > limit) value = limit;
  KEEP_HERE(value);
  return value;
}

// A typed pointer as a number. It goes through memory, since the verifier allows no arithmetic on
// such a pointer and may take it that it is never null.
static __always_inline __u64 as_number(const void* pointer) {
  __u64 address = 0;
  bpf_probe_read_kernel(&address, sizeof(address), &pointer);
  return address;
}

// Whether a process sent the signal, and so is the current one. `info` may be the constant 1, for
// the kernel's own, or 0, which stands for SI_USER and is what the newest kernels' kill(2) passes.
static __always_inline bool sent_by_current(struct kernel_siginfo* info) {
  if (!as_number(info)) return true;
  int code = 0;
  return bpf_core_read(&code, sizeof(code), &info->si_code) == 0 &&
         (code == SI_USER || code == SI_QUEUE || code == SI_TKILL);
}

// The status that wait() will report, once the last thread has begun to exit.
static __always_inline int wait_status(struct task_struct* task) {
  return BPF_CORE_READ(task, signal, group_exit_code);
}

// The address of a member of a structure that the verifier knows nothing about.
#define ADDRESS_OF(member, base) \
  ((void*)(base) + __builtin_preserve_field_info(member, BPF_FIELD_BYTE_OFFSET))

static __always_inline bool is_empty_list(struct list_head* list) {
  return BPF_CORE_READ(list, next) == list;
}

// Until 6.2, "mm: convert mm's rss stats into percpu_counter".
struct mm_struct___atomic_rss {
  struct {
    atomic64_t count[4];
  } __attribute__((preserve_access_index)) rss_stat;
} __attribute__((preserve_access_index));

// File, anonymous and shared pages, less what each CPU has not yet folded into the counters.
static __always_inline __u64 resident_pages(struct mm_struct* mm) {
  struct mm_struct___atomic_rss* old = (void*)mm;
  __s64 pages = 0;
  if (bpf_core_field_exists(old->rss_stat.count)) {
    pages = BPF_CORE_READ(old, rss_stat.count[0].counter) +
            BPF_CORE_READ(old, rss_stat.count[1].counter) +
            BPF_CORE_READ(old, rss_stat.count[3].counter);
  } else if (bpf_core_field_exists(mm->rss_stat[0].count)) {
    pages = BPF_CORE_READ(mm, rss_stat[0].count) + BPF_CORE_READ(mm, rss_stat[1].count) +
            BPF_CORE_READ(mm, rss_stat[3].count);
  }
  return pages > 0 ? pages : 0;
}

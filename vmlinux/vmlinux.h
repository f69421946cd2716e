// The kernel types that the BPF programs read, and only the fields that they use. The loader
// relocates every access against the running kernel's BTF, so neither order nor size matters here.
#pragma once

typedef signed char __s8;
typedef unsigned char __u8;
typedef short __s16;
typedef unsigned short __u16;
typedef int __s32;
typedef unsigned int __u32;
typedef long long __s64;
typedef unsigned long long __u64;
typedef __u16 __be16;
typedef __u32 __be32;
typedef __u32 __wsum;
typedef _Bool bool;
enum { false, true };

enum {
  BPF_MAP_TYPE_HASH = 1,
  BPF_MAP_TYPE_ARRAY = 2,
  BPF_MAP_TYPE_LRU_HASH = 9,
  BPF_MAP_TYPE_LPM_TRIE = 11,
  BPF_MAP_TYPE_RINGBUF = 27,
};
enum { BPF_ANY = 0, BPF_NOEXIST = 1 };
enum { BPF_F_NO_PREALLOC = 1, BPF_F_MMAPABLE = 1 << 10 };

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
  int counter;
} atomic_t;

typedef struct {
  __s64 counter;
} atomic64_t;

typedef struct {
  unsigned int val;
} kuid_t;

struct list_head {
  struct list_head* next;
};

struct wait_queue_head {
  struct list_head head;
};

struct hrtimer_clock_base {
  void* cpu_base;
  __s64 offset;
};

struct hrtimer {
  __s64 _softexpires;
  struct hrtimer_clock_base* base;
  __u8 state;
};

struct hrtimer_sleeper {
  struct hrtimer timer;
  struct task_struct* task;
};

struct timerfd_ctx {
  union {
    struct hrtimer tmr;
  } t;
};

struct rlimit {
  unsigned long rlim_cur;
};

struct ns_common {
  unsigned int inum;
};

struct uid_gid_extent {
  __u32 first;
  __u32 lower_first;
};

struct uid_gid_map {
  __u32 nr_extents;
  struct uid_gid_extent extent[5];
  struct uid_gid_extent* forward;
};

struct user_namespace {
  struct uid_gid_map uid_map;
  struct user_namespace* parent;
  int level;
  kuid_t owner;
};

struct xa_node {
  unsigned char shift;
  void* slots[1];
};

struct xarray {
  void* xa_head;
};

struct idr {
  struct xarray idr_rt;
};

struct hlist_node {
  struct hlist_node* next;
};

struct hlist_head {
  struct hlist_node* first;
};

struct pid_namespace {
  struct idr idr;
  struct user_namespace* user_ns;
  struct task_struct* child_reaper;
  struct ns_common ns;
};

struct upid {
  int nr;
  struct pid_namespace* ns;
};

struct pid {
  unsigned int level;
  struct hlist_head tasks[1];
  struct upid numbers[1];
};

struct cred {
  kuid_t uid;
  kuid_t suid;
  kuid_t euid;
  struct user_namespace* user_ns;
};

typedef struct {
  unsigned long sig[1];
} sigset_t;

struct sigaction {
  void (*sa_handler)(int);
};

struct k_sigaction {
  struct sigaction sa;
};

struct sighand_struct {
  struct k_sigaction action[64];
};

struct task_io_accounting {
  __u64 rchar;
  __u64 wchar;
  __u64 syscr;
  __u64 syscw;
  __u64 write_bytes;
};

struct sched_entity {
  __u64 sum_exec_runtime;
};

struct signal_struct {
  atomic_t live;
  int nr_threads;
  struct list_head thread_head;
  int group_exit_code;
  unsigned int flags;
  struct pid* pids[4];
  int leader;
  struct hrtimer real_timer;
  struct rlimit rlim[16];
  __u64 cutime;
  __u64 cstime;
  __u64 sum_sched_runtime;
  struct task_io_accounting ioac;
  struct mm_struct* oom_mm;
};

struct kernel_siginfo {
  int si_code;
};

struct qstr {
  const unsigned char* name;
};

struct dentry {
  struct qstr d_name;
};

struct vfsmount {
  struct dentry* mnt_root;
};

struct mount {
  struct dentry* mnt_mountpoint;
  struct vfsmount mnt;
};

struct path {
  struct vfsmount* mnt;
  struct dentry* dentry;
};

struct super_block {
  __u32 s_dev;
  unsigned long s_magic;
};

struct file_operations {
  int (*open)(void);
};

struct file_lock {
  struct list_head fl_list;
  struct list_head fl_blocked_requests;
  int fl_pid;
  struct file* fl_file;
};

struct file_lock_context {
  struct list_head flc_flock;
  struct list_head flc_posix;
};

struct inode {
  unsigned short i_mode;
  unsigned long i_ino;
  __u32 i_rdev;
  unsigned int i_nlink;
  __s64 i_size;
  atomic_t i_writecount;
  struct super_block* i_sb;
  struct file_lock_context* i_flctx;
};

struct file {
  unsigned int f_mode;
  unsigned int f_flags;
  __s64 f_pos;
  const struct file_operations* f_op;
  struct path f_path;
  struct inode* f_inode;
  void* private_data;
};

struct fdtable {
  unsigned int max_fds;
  struct file** fd;
  unsigned long* open_fds;
};

struct files_struct {
  struct fdtable* fdt;
};

struct n_tty_data {
  unsigned long read_head;
};

struct tty_struct {
  struct tty_struct* link;
  void* disc_data;
};

struct tty_file_private {
  struct tty_struct* tty;
};

struct pipe_buffer {
  unsigned int offset;
  unsigned int len;
};

struct pipe_inode_info {
  struct wait_queue_head rd_wait;
  unsigned int head;
  unsigned int tail;
  unsigned int max_usage;
  unsigned int ring_size;
  struct pipe_buffer* bufs;
  unsigned int readers;
  unsigned int writers;
};

struct net {
  struct ns_common ns;
};

typedef struct {
  struct net* net;
} possible_net_t;

struct in6_addr {
  union {
    __be32 u6_addr32[4];
  } in6_u;
};

struct sock_common {
  __be32 skc_daddr;
  __be32 skc_rcv_saddr;
  struct in6_addr skc_v6_daddr;
  struct in6_addr skc_v6_rcv_saddr;
  possible_net_t skc_net;
  __be16 skc_dport;
  __u16 skc_num;
  unsigned short skc_family;
  unsigned char skc_state;
  unsigned long skc_flags;
};

struct socket_wq {
  struct wait_queue_head wait;
};

struct sock {
  struct sock_common __sk_common;
  struct socket_wq* sk_wq;
  struct socket* sk_socket;
  __u16 sk_type;
};

struct inet_sock {
  __u8 mc_ttl;
  int mc_index;
  __be32 mc_addr;
  void* mc_list;
};

struct tcp_sock {
  __u32 copied_seq;
  __u64 bytes_acked;
};

struct socket {
  short type;
  struct file* file;
  struct sock* sk;
};

struct sockaddr_un {
  unsigned short sun_family;
  char sun_path[108];
};

struct unix_address {
  int len;
  struct sockaddr_un name[1];
};

struct unix_sock {
  struct unix_address* addr;
  struct sock* peer;
};

struct percpu_counter {
  __s64 count;
};

struct mm_struct {
  unsigned long arg_start;
  unsigned long arg_end;
  unsigned long env_start;
  unsigned long env_end;
  struct percpu_counter rss_stat[4];
  struct file* exe_file;
};

struct kernfs_node {
  __u64 id;
};

struct cgroup_root {
  int hierarchy_id;
};

struct cgroup {
  struct kernfs_node* kn;
  struct cgroup_root* root;
};

struct cgrp_cset_link {
  struct cgroup* cgrp;
  struct list_head cgrp_link;
};

struct css_set {
  struct list_head cgrp_links;
};

// This and the next have the fields of x86-64 and those of arm64.
struct pt_regs {
  unsigned long di;
  unsigned long si;
  __u64 orig_x0;
  __u64 regs[31];
};

struct thread_struct {
  unsigned long sp;
  struct {
    unsigned long sp;
  } cpu_context;
};

struct task_struct {
  unsigned int __state;
  unsigned int flags;
  struct mm_struct* mm;
  int exit_state;
  int exit_code;
  int pid;
  int tgid;
  struct task_struct* real_parent;
  struct task_struct* group_leader;
  struct pid* thread_pid;
  struct hlist_node pid_links[1];
  struct list_head children;
  struct list_head sibling;
  struct list_head thread_node;
  __u64 start_boottime;
  const struct cred* real_cred;
  char comm[16];
  struct sched_entity se;
  struct task_io_accounting ioac;
  unsigned long min_flt;
  struct files_struct* files;
  struct signal_struct* signal;
  struct sighand_struct* sighand;
  sigset_t blocked;
  sigset_t real_blocked;
  __u64 self_exec_id;
  struct css_set* cgroups;
  struct thread_struct thread;
};

struct bpf_iter__task {
  struct task_struct* task;
};

#pragma clang attribute pop

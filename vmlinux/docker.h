// The further kernel types and fields that the Docker hook reads. The loader ignores what follows
// "___" in a name, so these add to the types in vmlinux.h.
#pragma once

#include "vmlinux.h"

enum { BPF_EXIST = 2 };
enum iter_type { ITER_IOVEC, ITER_UBUF };

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct inode___docker {
  kuid_t i_uid;
  struct super_block* i_sb;
  unsigned long i_ino;
  __u32 i_generation;
};

struct qstr___docker {
  __u32 len;
  const unsigned char* name;
};

struct dentry___docker {
  struct dentry___docker* d_parent;
  struct qstr___docker d_name;
  struct inode___docker* d_inode;
};

struct socket___docker {
  struct file* file;
};

struct sock___docker {
  struct pid* sk_peer_pid;
};

struct unix_sock___docker {
  struct path path;
  struct sock* peer;
};

struct iovec {
  void* iov_base;
  unsigned long iov_len;
};

struct iov_iter {
  __u8 iter_type;
  unsigned long iov_offset;
  const struct iovec* iov;    // Until 6.4,
  const struct iovec* __iov;  // and since.
  void* ubuf;
  unsigned long nr_segs;
};

struct msghdr {
  struct iov_iter msg_iter;
};

#pragma clang attribute pop

// Notes what program the current process runs: its command line, its kind, and whether its
// environment opts out. Nothing of the environment is kept.
#pragma once

#include "task.bpf.h"

enum {
  CHUNK_WORDS = 24,  // All frames share 512 bytes of stack, and older kernels round each up to 32.
  CHUNK_BYTES = CHUNK_WORDS * 8,
  ENVIRONMENT_CHUNKS = 171,  // 32 KiB; the daemon reads the rest from /proc.
  INVOKED_NAME_BYTES = 128,
  BASE_NAME_BYTES = 16,
  UUID_BYTES = 36,
};

// Up to eight characters of a literal as one little-endian word.
#define LETTER(s, i) ((__u64)(__u8)(s "\0\0\0\0\0\0\0")[i] << 8 * (i))
#define WORD(s)                                                                              \
  (LETTER(s, 0) | LETTER(s, 1) | LETTER(s, 2) | LETTER(s, 3) | LETTER(s, 4) | LETTER(s, 5) | \
   LETTER(s, 6) | LETTER(s, 7))

// Each opt-out entry has at least 14 fixed bytes, so wherever it lies they cover the first seven of
// one aligned word. The daemon puts all such words in this perfect hash table, whose multiplier
// disregards the eighth byte; see src/kernel/opt_out.cpp.
const volatile __u64 needle_words[1 << ORPHAN_NEEDLE_BITS];
const volatile __u64 needle_multiplier;

// The flags for the value of ORPHAND_KEEP at `address`. Setting a letter's 0x20 makes it lower
// case.
__noinline int read_keep_value(__u64 address) {
  __u64 value = 0;
  if (bpf_probe_read_user_str(&value, sizeof(value), (void*)address) < 0) {
    return ORPHAN_ENVIRONMENT_UNREAD;
  }
  const bool declines = value == 0 || value == WORD("0") || (value | 0x2020) == WORD("no") ||
                        (value | 0x202020) == WORD("off") ||
                        (value | 0x2020202020) == WORD("false");
  return declines ? 0 : ORPHAN_OPT_OUT;
}

// GitHub's runner ends only the processes that still have the value which it gave this variable:
// "github_" and a UUID. `address` is that of the value.
__noinline int read_tracking_id(__u64 address) {
  __u64 name = 0;
  __u64 value[6] = {};
  bpf_probe_read_user(&name, sizeof(name), (void*)address - sizeof("RUNNER_TRACKING_ID="));
  if (name != WORD("\0RUNNER_")) return 0;
  const long size = bpf_probe_read_user_str(value, sizeof(value), (void*)address);
  if (size < 0) return ORPHAN_ENVIRONMENT_UNREAD;
  const bool runners = size == sizeof("github_") + UUID_BYTES && value[0] << 8 == WORD("github_")
                                                                                      << 8;
  return runners ? 0 : ORPHAN_OPT_OUT;
}

// The flags for an opt-out entry within [first, last) that covers the word at `address`, if any.
__noinline int scan_around(__u64 address, __u64 first, __u64 last) {
#pragma nounroll
  for (int shift = 0; shift < 8; shift++) {
    const __u64 start = address - shift;
    __u64 text[2];
    if (start < first || start + 15 > last) continue;
    if (bpf_probe_read_user(text, sizeof(text), (void*)start)) continue;
    if (text[0] == WORD("\0ORPHAND") && text[1] << 16 == WORD("_KEEP=") << 16) {
      return read_keep_value(start + sizeof("ORPHAND_KEEP="));
    }
    if (text[0] == WORD("R_TRACKI") && text[1] << 16 == WORD("NG_ID=") << 16) {
      return read_tracking_id(start + sizeof("R_TRACKING_ID=") - 1);
    }
    const bool cookie = text[0] == WORD("_ID=dont") || text[0] == WORD("KIE=dont");
    if (cookie && text[1] << 8 == WORD("KillMe") << 8) return ORPHAN_OPT_OUT;
  }
  return 0;
}

// 0 if the first seven bytes of `word` are in the table, and otherwise positive.
static __always_inline __s64 needle_difference(const volatile __u64* table, __u64 multiplier,
                                               __u64 word) {
  return (table[word * multiplier >> (64 - ORPHAN_NEEDLE_BITS)] ^ word) & ~0ULL >> 8;
}

// Returns the flags that the chunk at `address` gives rise to. After an exec this code is cold and
// every jump is mispredicted, so the first pass has none.
__noinline int scan_chunk(__u64 address, __u64 first, __u64 last) {
  __u64 words[CHUNK_WORDS];
  if (bpf_probe_read_user(words, sizeof(words), (void*)address)) return ORPHAN_ENVIRONMENT_UNREAD;
  const volatile __u64* table = needle_words;
  KEEP_HERE(table);
  const __u64 multiplier = needle_multiplier;
  __s64 borrows = 0;  // Negative once a difference has been 0.
#pragma unroll
  for (int i = 0; i < CHUNK_WORDS; i++) {
    borrows |= needle_difference(table, multiplier, words[i]) - 1;
    KEEP_HERE(borrows);
  }
  if (borrows >= 0) return 0;
#pragma nounroll
  for (int i = 0; i < CHUNK_WORDS; i++, address += 8) {
    if (needle_difference(table, multiplier, words[i])) continue;
    const int flags = scan_around(address, first, last);
    if (flags) return flags;
  }
  return 0;
}

__noinline int scan_environment(__u64 start, __u64 end) {
  const __u64 first = start - 1;  // The NUL that ends the last argument.
  const __u64 stop = end & ~7ULL;
  __u64 address = first & ~7ULL;
#pragma nounroll
  for (int i = 0; i < ENVIRONMENT_CHUNKS; i++, address += CHUNK_BYTES) {
    if (address >= stop) return 0;
    // The last chunk overlaps the one before, since the stack may end just after the environment.
    const int flags =
        scan_chunk(address + CHUNK_BYTES > stop ? stop - CHUNK_BYTES : address, first, end);
    if (flags) return flags;
  }
  return ORPHAN_ENVIRONMENT_UNREAD;
}

// Clears the first byte that has its bit set in `marks`, and all after it.
static __always_inline __u64 cut_at(__u64 word, __u64 marks, int bit) {
  return marks ? word & (marks ^ (marks - 1)) >> (bit + 1) : word;
}

static __always_inline __u64 cut_at_nul(__u64 word) {
  return cut_at(word, (word - 0x0101010101010101ULL) & ~word & 0x8080808080808080ULL, 7);
}

// The flags for a program name. A shell may have a suffix, as in bash-5.2 and ksh93.
__noinline int classify(__u64 name) {
  if (name == WORD("nohup")) return ORPHAN_RAN_NOHUP;
  if (name == WORD("xdg-open") || name == WORD("gio")) return ORPHAN_OPENER;
  if (name == WORD("systemd")) return ORPHAN_SYSTEMD;
  if (name == WORD("orphand")) return ORPHAN_ORPHAND;
  const __u64 stem = cut_at(name, ~name & 0x4040404040404040ULL, 6);
  const bool shell = stem == WORD("sh") || stem == WORD("bash") || stem == WORD("dash") ||
                     stem == WORD("ash") || stem == WORD("zsh") || stem == WORD("ksh") ||
                     stem == WORD("mksh") || stem == WORD("lksh") || stem == WORD("oksh") ||
                     stem == WORD("pdksh") || stem == WORD("rbash") || stem == WORD("fish") ||
                     stem == WORD("csh") || stem == WORD("tcsh") || stem == WORD("yash") ||
                     stem == WORD("posh") || stem == WORD("hush") || stem == WORD("osh") ||
                     stem == WORD("ysh") || stem == WORD("nu") || stem == WORD("elvish") ||
                     stem == WORD("pwsh") || name == WORD("bsd-csh");
  return shell ? ORPHAN_SHELL : 0;
}

// The start of the base name of the path that ends at `end`, or 0 if that is too long to matter.
__noinline __u64 base_name(__u64 start, __u64 end) {
  char tail[BASE_NAME_BYTES];
  bpf_probe_read_kernel(tail, sizeof(tail), (void*)end - sizeof(tail));
  __u64 at = end;
#pragma nounroll
  for (int i = BASE_NAME_BYTES - 1; i >= 0; i--, at--) {
    if (at == start || tail[i] == '/') return at;
  }
  return 0;
}

// The tool that a binary of many tools is asked for by the argument at `address`.
__noinline __u64 tool_name(__u64 address) {
  __u64 text[3] = {};
  bpf_probe_read_kernel(text, sizeof(text), (void*)address);
  if (text[0] != WORD("--coreut")) return text[0];
  const __u64 option =
      (__u8)text[2] == '=' ? sizeof("--coreutils-prog") : sizeof("--coreutils-prog-shebang");
  bpf_probe_read_kernel(text, sizeof(text[0]), (void*)address + option);
  return text[0];
}

// The name in argv[0], which for a script is the interpreter as its first line names it. A login
// shell's dash is dropped, `busybox sh` counts as sh, and `coreutils nohup` as nohup. `command` is
// an address in the table.
__noinline __u64 invoked_name(__u64 command, __u64 length) {
  char path[INVOKED_NAME_BYTES];
  const long size = bpf_probe_read_kernel_str(path, sizeof(path), (void*)command);
  __u64 name = 0;
  bpf_probe_read_kernel(&name, sizeof(name), (void*)base_name(command, command + size - 1));
  name = cut_at_nul(name);
  const bool many_tools = name == WORD("busybox") || name == WORD("busybox.") ||
                          name == WORD("toybox") || name == WORD("coreutil") ||
                          name == WORD("uu-coreu");
  if (many_tools && (__u64)size < length) name = cut_at_nul(tool_name(command + size));
  return (__u8)name == '-' ? name >> 8 : name;
}

// What cannot be read now is tried again at the process's next fork.
__noinline int describe_current(struct orphan_process* process) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct mm_struct* mm = task->mm;
  const void* executable_name = mm->exe_file->f_path.dentry->d_name.name;
  KEEP_HERE(executable_name);
  if (!process) return 0;

  const __u64 whole = mm->arg_end - mm->arg_start;
  const __u64 length = at_most(whole, ORPHAN_COMMAND_BYTES);
  const bool unread = bpf_probe_read_user(process->command, length, (void*)mm->arg_start);
  process->command_length = length;
  __u64 executable = 0;
  bpf_probe_read_kernel(&executable, sizeof(executable), executable_name);
  executable = cut_at_nul(executable);
  const __u64 invoked = invoked_name(as_number(process->command), length);

  __u32 flags = classify(executable);
  if (invoked != executable) {
    flags |= classify(invoked) & (ORPHAN_SHELL | ORPHAN_RAN_NOHUP | ORPHAN_OPENER);
  }
  flags |= scan_environment(mm->env_start, mm->env_end);
  if (whole > length) flags |= ORPHAN_COMMAND_CUT;
  if (unread) flags |= ORPHAN_UNDESCRIBED;
  // xdg-open is a script, which only comm names.
  if (*(__u64*)task->comm == WORD("xdg-open")) flags |= ORPHAN_OPENER;
  if (flags & ORPHAN_OPENER) flags |= ORPHAN_VIA_OPENER;

  process->flags = (process->flags & ~ORPHAN_PROGRAM_FLAGS) | flags;
  process->exec_count = task->self_exec_id;
  process->stdout_at_exec = 0;
  return 0;
}

// The facts about this machine that decide whether orphand can run on it. No BPF is loaded.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

namespace orphan::ctl {

struct Folder {
  std::string path;
  int error = 0;  // From stat().
  mode_t mode = 0;
  // Of the file system that it is on, or would be on once created.
  bool on_bpffs = false;
  bool read_only = false;
  uint64_t free_bytes = 0;
};

struct Machine {
  std::string release;
  bool has_btf = false;
  std::string lockdown;  // The active mode; empty if the kernel does not say.
  uid_t uid = 0;
  uint64_t capabilities = 0;  // This process's effective set.
  bool in_user_namespace = false;
  Folder state;
  Folder pins;
};

Machine inspect_machine(const std::string& state_dir, const std::string& pin_dir);

}  // namespace orphan::ctl

#include "orphan/kernel/host.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <thread>
#include <vector>

#include "orphan/sys/files.h"

namespace orphan {
namespace {

constexpr const char* kOwnNamespace = "/proc/self/ns/pid";
constexpr const char* kBtf = "/sys/kernel/btf/vmlinux";

bool has_capability(int capability) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> data{};
  return ::syscall(SYS_capget, &header, data.data()) == 0 &&
         (data.at(CAP_TO_INDEX(capability)).effective & CAP_TO_MASK(capability)) != 0;
}

// On older kernels, a tracing program whose hash map is not preallocated sets off a kernel warning,
// which is a panic under panic_on_warn. So they are refused before anything is loaded.
bool older_than_supported() {
  int major = 0;
  int minor = 0;
  return std::sscanf(kernel_release().c_str(), "%d.%d", &major, &minor) == 2 &&
         std::pair(major, minor) < std::pair(6, 1);
}

// The pid of another daemon that holds a lock on the namespace, or 0.
pid_t other_claimant(int fd) {
  struct flock lock {};
  lock.l_type = F_WRLCK;
  if (::fcntl(fd, F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK || lock.l_pid <= 0) return 0;
  // Any user can take such a lock, and must not keep the daemon from starting by it.
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, lock.l_pid};
  std::array<__user_cap_data_struct, 2> data{};
  auto users = read_file(fmt::format("/proc/{}/uid_map", lock.l_pid));
  auto ours = read_file("/proc/self/uid_map");
  const bool privileged = ::syscall(SYS_capget, &header, data.data()) == 0 &&
                          (data[0].effective & CAP_TO_MASK(CAP_KILL)) != 0 &&
                          (!users || !ours || *users == *ours);
  return privileged ? lock.l_pid : 0;
}

}  // namespace

std::string kernel_release() {
  utsname name{};
  ::uname(&name);
  return name.release;
}

Result<> check_host() {
  if (older_than_supported()) {
    return Error{fmt::format(
        "Linux {} is too old (boot Linux 6.1 or later, or run orphand --user, which needs no BPF)",
        kernel_release())};
  }
  std::vector<const char*> missing;
  const bool admin = has_capability(CAP_SYS_ADMIN);
  if (!admin && !has_capability(CAP_BPF)) missing.push_back("CAP_BPF");
  if (!admin && !has_capability(CAP_PERFMON)) missing.push_back("CAP_PERFMON");
  if (!has_capability(CAP_KILL)) missing.push_back("CAP_KILL");
  if (!missing.empty()) {
    return Error{fmt::format("cannot start: permission denied (run as root, or grant {})",
                             fmt::join(missing, ", ")),
                 EPERM};
  }
  if (::access(kBtf, R_OK) != 0 || !read_file(kBtf, 1) || read_file(kBtf, 1)->empty()) {
    return Error{
        fmt::format("this kernel has no BTF at {} (boot one built with "
                    "CONFIG_DEBUG_INFO_BTF=y, and mount /sys)",
                    kBtf)};
  }
  std::array<char, 16> self{};
  if (::readlink("/proc/self", self.data(), self.size() - 1) < 0 ||
      self.data() != std::to_string(::getpid())) {
    return Error{
        "/proc is not that of this PID namespace (mount it, as unshare --mount-proc does)"};
  }
  return {};
}

Error explain_load_failure(int code) {
  Error error = errno_error("cannot load the BPF programs", code);
  auto lockdown = read_file("/sys/kernel/security/lockdown");
  if (lockdown && lockdown->find("[confidentiality]") != std::string::npos) {
    error.message += " (the kernel is locked down; boot with lockdown=integrity)";
  } else if (code == EPERM) {
    error.message += " (run as root outside any user namespace, and allow bpf() in seccomp)";
  } else if (code == ENOMEM || code == E2BIG) {
    error.message += " (lower max_processes, or raise the memory limit)";
  } else {
    error.message +=
        " (needs a kernel with CONFIG_BPF_EVENTS=y; set "
        "ORPHAND_DEBUG_BPF=1 to see the loader's log)";
  }
  return error;
}

Result<uint32_t> own_pid_namespace() {
  struct stat found {};
  if (::stat(kOwnNamespace, &found) != 0) return errno_error("cannot read /proc/self/ns/pid");
  return static_cast<uint32_t>(found.st_ino);
}

Result<UniqueFd> claim_pid_namespace() {
  UniqueFd fd(::open(kOwnNamespace, O_RDONLY | O_CLOEXEC));
  if (!fd) return errno_error("cannot open /proc/self/ns/pid");
  // A daemon that was just killed may still be on its way out.
  for (int tries = 0; tries < 50 && other_claimant(fd.get()) != 0; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  // The file opens only for reading, so each daemon takes a read lock and then looks for others.
  struct flock lock {};
  lock.l_type = F_RDLCK;
  if (::fcntl(fd.get(), F_SETLK, &lock) != 0) return errno_error("cannot lock /proc/self/ns/pid");
  if (const pid_t other = other_claimant(fd.get()); other != 0) {
    return Error{
        fmt::format("orphand is already running in this PID namespace as pid {} (stop it "
                    "first)",
                    other)};
  }
  return fd;
}

}  // namespace orphan

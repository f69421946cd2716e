#include "machine.h"

#include <linux/capability.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>

#include "orphan/sys/files.h"

namespace orphan::ctl {
namespace {

Folder inspect_folder(const std::string& path) {
  Folder folder{.path = path};
  struct stat found {};
  folder.error = ::stat(path.c_str(), &found) == 0 ? 0 : errno;
  folder.mode = found.st_mode;

  struct statfs system {};
  std::string nearest = path.starts_with('/') ? path : "./" + path;
  while (::statfs(nearest.c_str(), &system) != 0 && nearest.size() > 1) {
    nearest.resize(std::max<size_t>(nearest.rfind('/'), 1));
  }
  folder.on_bpffs = static_cast<uint32_t>(system.f_type) == BPF_FS_MAGIC;
  folder.read_only = (system.f_flags & ST_RDONLY) != 0;
  folder.free_bytes = system.f_bavail * system.f_bsize;
  return folder;
}

// The file reads "none [integrity] confidentiality".
std::string lockdown_mode() {
  const auto text = read_file("/sys/kernel/security/lockdown");
  const size_t open = text ? text->find('[') : std::string::npos;
  return open == std::string::npos ? "" : text->substr(open + 1, text->find(']') - open - 1);
}

uint64_t effective_capabilities() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> sets{};
  ::syscall(SYS_capget, &header, sets.data());
  return uint64_t{sets[1].effective} << 32 | sets[0].effective;
}

bool in_user_namespace() {
  constexpr ino_t kInitial = 0xEFFFFFFD;  // PROC_USER_INIT_INO.
  struct stat own {};
  return ::stat("/proc/self/ns/user", &own) == 0 && own.st_ino != kInitial;
}

}  // namespace

Machine inspect_machine(const std::string& state_dir, const std::string& pin_dir) {
  utsname system{};
  ::uname(&system);
  return {.release = system.release,
          .has_btf = ::access("/sys/kernel/btf/vmlinux", F_OK) == 0,
          .lockdown = lockdown_mode(),
          .uid = ::geteuid(),
          .capabilities = effective_capabilities(),
          .in_user_namespace = in_user_namespace(),
          .state = inspect_folder(state_dir),
          .pins = inspect_folder(pin_dir)};
}

}  // namespace orphan::ctl

#include "orphan/kernel/pins.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/vfs.h>

#include <filesystem>
#include <vector>

#include "orphan/abi.h"
#include "orphan/sys/files.h"
#include "orphan/sys/log.h"

namespace orphan {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kNamespacePrefix = "pidns-";

// Judged by the nearest folder that exists.
bool on_bpffs(fs::path path) {
  struct statfs found {};
  while (::statfs(path.c_str(), &found) != 0) {
    if (errno != ENOENT || !path.has_relative_path()) return false;
    path = path.parent_path();
  }
  return static_cast<uint32_t>(found.f_type) == BPF_FS_MAGIC;
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) {
    entries.push_back(it->path());
  }
  return entries;
}

UniqueFd lock_folder(const fs::path& folder) {
  UniqueFd fd(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return fd && ::flock(fd.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(fd) : UniqueFd();
}

}  // namespace

Result<Pins> Pins::open(const std::string& pin_dir, uint32_t pid_namespace) {
  if (!on_bpffs(pin_dir)) {
    return Error{pin_dir + " is not on a bpffs (mount one: mount -t bpf bpf /sys/fs/bpf)"};
  }
  const fs::path folder = fs::path(pin_dir) / fmt::format("{}{}", kNamespacePrefix, pid_namespace);
  Pins pins;
  pins.path_ = folder / fmt::format("v{}", int{ORPHAN_LAYOUT_VERSION});
  for (const std::string& path : {pin_dir, folder.string(), pins.path_}) {
    if (auto made = make_directory(path, 0700); !made) return made.error();
  }
  pins.lock_ = lock_folder(folder);

  // Version 1 is the only layout so far. A later one migrates the released ones here.
  for (const fs::path& other : entries_of(folder)) {
    if (other == pins.path_) continue;
    log::warning("the pins in {} have an unknown layout; removing them and starting afresh",
                 other.string());
    std::error_code ignored;
    fs::remove_all(other, ignored);
  }
  return pins;
}

Result<size_t> Pins::remove_unused(const std::string& pin_dir) {
  if (::access(pin_dir.c_str(), R_OK | W_OK) != 0 && errno != ENOENT) {
    Error error = errno_error("cannot remove the pins in " + pin_dir);
    error.message += " (run as root)";
    return error;
  }
  size_t removed = 0;
  if (!on_bpffs(pin_dir)) return removed;
  for (const fs::path& folder : entries_of(pin_dir)) {
    if (!folder.filename().string().starts_with(kNamespacePrefix)) continue;
    const UniqueFd lock = lock_folder(folder);
    if (!lock) continue;
    std::error_code error;
    fs::remove_all(folder, error);
    if (error) return errno_error("cannot remove " + folder.string(), error.value());
    ++removed;
  }
  ::rmdir(pin_dir.c_str());  // Stays if it holds anything else.
  return removed;
}

bool Pins::empty() const {
  return entries_of(path_).empty();
}

UniqueFd Pins::get(std::string_view name) const {
  return UniqueFd(bpf_obj_get(fmt::format("{}/{}", path_, name).c_str()));
}

Result<> Pins::put(std::string_view name, int fd) const {
  const std::string path = fmt::format("{}/{}", path_, name);
  const std::string draft = path + "_new";  // bpffs allows no dots.
  ::unlink(draft.c_str());
  if (bpf_obj_pin(fd, draft.c_str()) == 0 && ::rename(draft.c_str(), path.c_str()) == 0) return {};
  const int code = errno;
  return errno_error("cannot pin " + path, code);
}

void Pins::clear() const {
  for (const fs::path& pin : entries_of(path_)) {
    std::error_code ignored;
    fs::remove_all(pin, ignored);
  }
}

}  // namespace orphan

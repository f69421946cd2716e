#include "orphan/kernel/pins.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/vfs.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <optional>
#include <vector>

#include "orphan/abi.h"
#include "orphan/sys/files.h"

namespace orphan {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kNamespacePrefix = "pidns-";
constexpr uint64_t kOwnLayout = ORPHAN_LAYOUT_VERSION;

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

fs::path namespace_folder(const std::string& pin_dir, uint32_t pid_namespace) {
  return fs::path(pin_dir) / fmt::format("{}{}", kNamespacePrefix, pid_namespace);
}

std::string layout_name(uint64_t layout) {
  return fmt::format("v{}", layout);
}

std::optional<uint64_t> layout_of(const fs::path& entry) {
  const std::string name = entry.filename();
  uint64_t layout = 0;
  std::from_chars(name.data() + 1, name.data() + name.size(), layout);
  std::error_code error;
  if (name != layout_name(layout) || !fs::is_directory(fs::symlink_status(entry, error))) return {};
  return layout;
}

std::string stamp_path(const std::string& state_dir) {
  return state_dir + "/table";
}

// The file is one line: this, and then the map's id.
std::string scope_of(const TableStamp& stamp) {
  const auto boot = read_file("/proc/sys/kernel/random/boot_id", 36);
  return fmt::format("orphand-table-1 {} {} {} ", boot ? *boot : "unknown", stamp.pid_namespace,
                     stamp.init_start_ns);
}

std::string line_of(const TableStamp& stamp) {
  return fmt::format("{}{}\n", scope_of(stamp), stamp.map_id);
}

}  // namespace

std::vector<Pins> Pins::layouts_in(const std::string& folder) {
  std::vector<Pins> found;
  for (const fs::path& entry : entries_of(folder)) {
    if (const auto layout = layout_of(entry)) {
      Pins& pins = found.emplace_back();
      pins.layout_ = *layout;
      pins.path_ = entry;
    }
  }
  std::sort(found.begin(), found.end(),
            [](const Pins& a, const Pins& b) { return a.layout_ < b.layout_; });
  return found;
}

Result<> Pins::refuse_newer(const std::string& pin_dir, uint32_t pid_namespace) {
  const std::vector<Pins> found = layouts_in(namespace_folder(pin_dir, pid_namespace));
  if (found.empty() || found.back().layout_ <= kOwnLayout) return {};
  return Error{fmt::format(
      "cannot use the pins in {}: a newer orphand made them, and this one reads layouts up to v{} "
      "(run the newer orphand, or discard what it tracked with orphand --unpin)",
      found.back().path_, kOwnLayout)};
}

Result<Pins> Pins::open(const std::string& pin_dir, uint32_t pid_namespace) {
  if (!on_bpffs(pin_dir)) {
    return Error{pin_dir + " is not on a bpffs (mount one: mount -t bpf bpf /sys/fs/bpf)"};
  }
  const fs::path folder = namespace_folder(pin_dir, pid_namespace);
  for (const std::string& path : {pin_dir, folder.string()}) {
    if (auto made = make_directory(path, 0700); !made) return made.error();
  }
  Pins pins;
  pins.layout_ = kOwnLayout;
  pins.path_ = folder / layout_name(kOwnLayout);
  pins.lock_ = lock_folder(folder);
  return pins;
}

std::vector<Pins> Pins::layouts() const {
  return layouts_in(fs::path(path_).parent_path());
}

Result<> Pins::take_over(uint64_t layout) const {
  const fs::path from = fs::path(path_).replace_filename(layout_name(layout));
  if (::rename(from.c_str(), path_.c_str()) == 0) return {};
  const int code = errno;
  return errno_error("cannot rename " + from.string(), code);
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
  // Made no sooner, or a daemon that failed to load would leave a folder that locks older ones out.
  if (auto made = make_directory(path_, 0700); !made) return made;
  const std::string path = fmt::format("{}/{}", path_, name);
  const std::string draft = path + "_new";  // bpffs allows no dots.
  ::unlink(draft.c_str());
  if (bpf_obj_pin(fd, draft.c_str()) == 0 && ::rename(draft.c_str(), path.c_str()) == 0) return {};
  const int code = errno;
  return errno_error("cannot pin " + path, code);
}

void Pins::clear() const {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

Result<> TableStamp::save(const std::string& state_dir) const {
  const auto saved = read_file(stamp_path(state_dir), 256);
  if (saved && *saved == line_of(*this)) return {};
  return replace_file(stamp_path(state_dir), line_of(*this));
}

bool TableStamp::is_superseded(const std::string& state_dir) const {
  const auto saved = read_file(stamp_path(state_dir), 256);
  return saved && saved->starts_with(scope_of(*this)) && *saved != line_of(*this);
}

}  // namespace orphan

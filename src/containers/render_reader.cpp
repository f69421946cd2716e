#include "orphan/containers/render_reader.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <yaml.h>

#include <algorithm>
#include <array>
#include <climits>
#include <deque>
#include <filesystem>
#include <iterator>
#include <sstream>
#include <system_error>
#include <thread>

#include "orphan/sys/files.h"

namespace orphan::docker {
namespace {

namespace fs = std::filesystem;
using crossplane::Function;

constexpr size_t kMaxFunctionBytes = size_t{1} << 20;
constexpr size_t kMaxFolderEntries = 256;
constexpr size_t kMaxYamlDepth = 32;
constexpr int kMaxSymlinks = 40;
constexpr size_t kMaxReadsOfAccount = 8;
constexpr size_t kMaxReads = 64;

std::string path_of(const UniqueFd& fd) {
  return fmt::format("/proc/self/fd/{}", fd.get());
}

// A file that has been found and not opened, which for a device or a FIFO would have effects.
struct FoundFile {
  FoundFile(int folder, const char* name)
      : fd(::openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC)) {
    if (::fstat(fd.get(), &status) != 0) fd.reset();
  }
  bool is(const FoundFile& other) const {
    return status.st_dev == other.status.st_dev && status.st_ino == other.status.st_ino;
  }

  UniqueFd fd;
  struct stat status {};
};

// The daemon has no capability to take another uid, so it applies the modes itself. `wanted` is
// R_OK or X_OK. An access control list could take a right away, so with one only the owner passes.
bool may_access(const FileAccess& access, const FoundFile& file, unsigned wanted) {
  const mode_t mode = file.status.st_mode;
  if (access.reads_all) return true;
  if (file.status.st_uid == access.uid) return (mode >> 6 & wanted) != 0;
  if (::getxattr(path_of(file.fd).c_str(), "system.posix_acl_access", nullptr, 0) > 0) return false;
  const bool in_group = std::ranges::count(access.groups, file.status.st_gid) > 0;
  return ((in_group ? mode >> 3 : mode) & wanted) != 0;
}

// Empty for a link in /proc, such as `self`, which means something else to each reader.
fs::path target_of(const FoundFile& link) {
  struct statfs system {};
  std::array<char, PATH_MAX> target{};
  if (::fstatfs(link.fd.get(), &system) != 0 || system.f_type == PROC_SUPER_MAGIC) return {};
  return ::readlinkat(link.fd.get(), "", target.data(), target.size() - 1) > 0 ? target.data() : "";
}

// Follows the path one name at a time, as the kernel would for that process.
Result<FoundFile> find_readable(const FileAccess& access, const fs::path& path) {
  const FoundFile root(access.root.get(), ".");
  FoundFile at(access.cwd.get(), ".");
  std::deque<fs::path> names(path.begin(), path.end());
  for (int links = 0; at.fd && !names.empty();) {
    const fs::path name = std::move(names.front());
    names.pop_front();
    if (name.empty() || (name == ".." && at.is(root))) continue;
    if (name.is_absolute()) {
      at = FoundFile(root.fd.get(), ".");
      continue;
    }
    if (!may_access(access, at, X_OK)) return errno_error("cannot open " + path.string(), EACCES);
    FoundFile next(at.fd.get(), name.c_str());
    if (!S_ISLNK(next.status.st_mode)) {
      at = std::move(next);
      continue;
    }
    const fs::path target = ++links <= kMaxSymlinks ? target_of(next) : "";
    if (target.empty()) return errno_error("cannot open " + path.string(), ELOOP);
    names.insert(names.begin(), target.begin(), target.end());
  }
  if (!at.fd) return errno_error("cannot open " + path.string(), ENOENT);
  if (!may_access(access, at, R_OK)) return errno_error("cannot open " + path.string(), EACCES);
  return at;
}

// Takes the events of a YAML stream. It builds no tree, so a hostile file costs little.
class FunctionCollector {
 public:
  explicit FunctionCollector(std::vector<Function>& functions) : functions_(functions) {}

  Result<> take(const yaml_event_t& event) {
    switch (event.type) {
      case YAML_ALIAS_EVENT:
        return Error{"it uses an alias"};
      case YAML_MAPPING_START_EVENT:
      case YAML_SEQUENCE_START_EVENT:
        if (open_.size() >= kMaxYamlDepth) return Error{"it is nested too deeply"};
        open_.push_back({.is_mapping = event.type == YAML_MAPPING_START_EVENT});
        return {};
      case YAML_MAPPING_END_EVENT:
      case YAML_SEQUENCE_END_EVENT:
        open_.pop_back();
        if (open_.empty()) return end_document();
        open_.back().key.reset();
        return {};
      case YAML_SCALAR_EVENT:
        return take_scalar(
            {reinterpret_cast<const char*>(event.data.scalar.value), event.data.scalar.length});
      default:
        return {};
    }
  }

 private:
  struct Collection {
    bool is_mapping = false;
    std::optional<std::string> key = {};  // Of the value that is being read.
  };

  Result<> take_scalar(std::string text) {
    if (open_.empty()) return {};
    Collection& inner = open_.back();
    if (inner.is_mapping && !inner.key) {
      if (text == "<<") return Error{"it merges mappings"};
      inner.key = std::move(text);
      return {};
    }
    const auto under = [&](size_t depth, const char* key) { return open_[depth].key == key; };
    if (open_.size() == 1 && under(0, "kind")) kind_ = text;
    if (open_.size() == 2 && under(0, "spec") && under(1, "package")) current_.package = text;
    if (open_.size() == 3 && under(0, "metadata") && under(1, "annotations")) {
      current_.annotations[inner.key.value_or("")] = text;
    }
    inner.key.reset();
    return {};
  }

  Result<> end_document() {
    if (std::exchange(kind_, "") != "Function") return Error{"it holds more than Functions"};
    functions_.push_back(std::exchange(current_, {}));
    return {};
  }

  std::vector<Function>& functions_;
  std::vector<Collection> open_;
  std::string kind_;
  Function current_;
};

Result<> parse_functions(const std::string& text, std::vector<Function>& functions) {
  yaml_parser_t parser;
  if (yaml_parser_initialize(&parser) == 0) return errno_error("cannot parse YAML", ENOMEM);
  const Owned<yaml_parser_t, yaml_parser_delete> parser_owner(&parser);
  yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(text.data()),
                               text.size());
  FunctionCollector collector(functions);
  for (yaml_event_t event; yaml_parser_parse(&parser, &event) != 0;) {
    const Owned<yaml_event_t, yaml_event_delete> event_owner(&event);
    if (event.type == YAML_STREAM_END_EVENT) return {};
    if (auto taken = collector.take(event); !taken) return taken;
  }
  return Error{"it is not valid YAML"};
}

// The path itself, and if it is a folder, what crossplane takes from there.
Result<std::vector<fs::path>> with_yaml_inside(const FileAccess& access, const fs::path& path) {
  const Result<FoundFile> found = find_readable(access, path);
  if (!found) return found.error();
  std::vector<fs::path> paths = {path};
  if (!S_ISDIR(found->status.st_mode)) return paths;
  std::error_code error;
  size_t entries = 0;
  for (fs::directory_iterator it(path_of(found->fd), error), end; !error && it != end;
       it.increment(error)) {
    if (++entries > kMaxFolderEntries) return Error{"the folder has too many entries"};
    const std::string name = it->path().filename();
    if (name.ends_with(".yaml") || name.ends_with(".yml")) paths.push_back(path / name);
  }
  if (error) return errno_error("cannot list " + path.string(), error.value());
  return paths;
}

// The numbers on one line of /proc/PID/status.
std::vector<uint64_t> numbers_in_status(const std::string& status, const std::string& key) {
  const size_t at = status.find("\n" + key + ":");
  if (at == std::string::npos) return {};
  const size_t from = at + key.size() + 2;
  std::istringstream line(status.substr(from, status.find('\n', from) - from));
  if (key.starts_with("Cap")) line >> std::hex;
  return {std::istream_iterator<uint64_t>(line), {}};
}

crossplane::Render read_render(const UniqueFd& folder, WallTime unchanged_since) {
  const auto command = read_file(path_of(folder) + "/cmdline", kMaxFunctionBytes);
  const auto status = read_file(path_of(folder) + "/status");
  if (!command || command->size() == kMaxFunctionBytes || !status) return {};
  crossplane::Render render{split_command(*command)};

  // The last of the four ids is the one that counts for files.
  const auto uids = numbers_in_status(*status, "Uid");
  const auto gids = numbers_in_status(*status, "Gid");
  const auto groups = numbers_in_status(*status, "Groups");
  const auto capabilities = numbers_in_status(*status, "CapEff");
  const std::string path = crossplane::functions_path(render.command);
  if (uids.empty() || gids.empty() || capabilities.empty() || path.empty()) return render;
  FileAccess access{UniqueFd(::openat(folder.get(), "root", O_PATH | O_CLOEXEC)),
                    UniqueFd(::openat(folder.get(), "cwd", O_PATH | O_CLOEXEC)),
                    static_cast<uid_t>(uids.back()),
                    {groups.begin(), groups.end()},
                    uids.back() == 0 && (capabilities[0] & CAP_TO_MASK(CAP_DAC_OVERRIDE)) != 0};
  access.groups.push_back(gids.back());
  if (auto functions = read_functions(access, path, unchanged_since)) {
    render.functions = std::move(*functions);
  }
  return render;
}

}  // namespace

Result<std::vector<Function>> read_functions(const FileAccess& access, const std::string& path,
                                             WallTime unchanged_since) {
  const auto paths = with_yaml_inside(access, path);
  if (!paths) return paths.error();
  std::vector<Function> functions;
  size_t room = kMaxFunctionBytes;
  for (const fs::path& one : *paths) {
    const Result<FoundFile> file = find_readable(access, one);
    if (!file) return file.error();
    const struct stat& status = file->status;
    const auto size = static_cast<size_t>(status.st_size);
    if (std::chrono::seconds(status.st_ctim.tv_sec) + Duration(status.st_ctim.tv_nsec) >
        unchanged_since.time_since_epoch()) {
      return Error{one.string() + " has changed"};
    }
    if (S_ISDIR(status.st_mode)) continue;
    if (!S_ISREG(status.st_mode)) return Error{one.string() + " is not a regular file"};
    if (size > room) return Error{path + " is too large"};
    room -= size;
    const auto text = size == 0 ? std::string() : read_file(path_of(file->fd), size);
    if (!text) return text.error();
    if (auto parsed = parse_functions(*text, functions); !parsed) return parsed.error();
  }
  if (functions.empty()) return Error{path + " holds no Function"};
  return functions;
}

RenderReader::Reading RenderReader::start(const Process& client, UniqueFd folder,
                                          WallTime unchanged_since) {
  std::erase_if(pending_, [](const Pending& one) { return is_done(one.reading); });
  const auto same = std::ranges::find(pending_, client.id, &Pending::client);
  if (same != pending_.end()) return same->reading;
  const size_t own = std::ranges::count(pending_, client.payer(), &Pending::account);
  if (own >= kMaxReadsOfAccount || pending_.size() >= kMaxReads) return {};

  std::packaged_task<crossplane::Render()> task([folder = std::move(folder), unchanged_since] {
    return read_render(folder, unchanged_since);
  });
  Reading reading = task.get_future();
  try {
    std::thread(std::move(task)).detach();
  } catch (const std::system_error&) {
    return {};
  }
  pending_.push_back({client.id, client.payer(), reading});
  return reading;
}

bool RenderReader::is_done(const Reading& reading) {
  return reading.valid() && reading.wait_for(Duration(0)) == std::future_status::ready;
}

}  // namespace orphan::docker

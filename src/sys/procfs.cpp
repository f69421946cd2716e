#include "orphan/sys/procfs.h"

#include <algorithm>

#include "orphan/sys/files.h"

namespace orphan {
namespace {

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

// Calls visit(controllers, path) for each "ID:CONTROLLERS:PATH". A path may contain colons.
template <typename Visit>
void for_each_cgroup(std::string_view text, const Visit& visit) {
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    take_until(line, ':');
    const std::string_view controllers = take_until(line, ':');
    if (line.starts_with('/')) visit(controllers, line);
  }
}

}  // namespace

std::vector<std::string> parse_cgroup_paths(std::string_view cgroups) {
  std::vector<std::string> paths;
  for_each_cgroup(cgroups, [&](std::string_view, std::string_view path) {
    if (std::find(paths.begin(), paths.end(), path) == paths.end()) paths.emplace_back(path);
  });
  return paths;
}

bool in_systemd_service(std::string_view cgroups) {
  bool found = false;
  for_each_cgroup(cgroups, [&](std::string_view controllers, std::string_view path) {
    if (!controllers.empty() && controllers != "name=systemd") return;
    bool service = false;
    while (!path.empty()) {
      const std::string_view name = take_until(path, '/');
      if (name.ends_with(".scope") || name.ends_with(".slice")) service = false;
      if (name.ends_with(".service")) service = true;
    }
    found = found || service;
  });
  return found;
}

bool has_one_pid(std::string_view status) {
  // The kernel escapes a newline in the name, so that cannot forge a line.
  constexpr std::string_view kKey = "\nNSpid:\t";
  const size_t at = status.find(kKey);
  if (at == std::string_view::npos) return false;
  status.remove_prefix(at + kKey.size());
  return take_until(status, '\n').find('\t') == std::string_view::npos;
}

bool shares_pid_namespace(pid_t pid) {
  const auto status = read_file("/proc/" + std::to_string(pid) + "/status");
  return status && has_one_pid(*status);
}

}  // namespace orphan

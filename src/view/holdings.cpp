#include "orphan/view/holdings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "orphan/rules/glob.h"
#include "orphan/sys/text.h"

namespace orphan::cli {
namespace {

std::vector<std::string> ports_and_devices(const Holds& holds) {
  std::vector<std::string> parts;
  if (!holds.ports.empty()) {
    parts.push_back(
        fmt::format("port{} {}", holds.ports.size() > 1 ? "s" : "", fmt::join(holds.ports, ", ")));
  }
  parts.insert(parts.end(), holds.devices.begin(), holds.devices.end());
  return parts;
}

template <typename T>
void unite(std::vector<T>& sorted, const std::vector<T>& more) {
  for (const T& one : more) {
    const auto at = std::lower_bound(sorted.begin(), sorted.end(), one);
    if (at == sorted.end() || *at != one) sorted.insert(at, one);
  }
}

}  // namespace

std::string describe_ports_and_devices(const Holds& holds) {
  return fmt::format("{}", fmt::join(ports_and_devices(holds), ", "));
}

std::string describe_holds(const Holds& holds) {
  std::vector<std::string> parts = ports_and_devices(holds);
  if (holds.pss_bytes != 0) parts.push_back(format_bytes(holds.pss_bytes) + " of memory");
  if (holds.cpu_percent >= 1) parts.push_back(fmt::format("{:.0f}% CPU", holds.cpu_percent));
  if (!holds.cwd.empty()) parts.push_back("cwd " + holds.cwd);
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string brief_holds(const Holds& holds) {
  constexpr std::string_view kFolder = "/dev/";
  std::vector<std::string> parts;
  parts.reserve(holds.ports.size() + holds.devices.size());
  for (const uint16_t port : holds.ports) parts.push_back(fmt::format(":{}", port));
  for (const std::string& device : holds.devices) {
    parts.push_back(device.substr(device.starts_with(kFolder) ? kFolder.size() : 0));
  }
  return fmt::format("{}", fmt::join(parts, ","));
}

void add_holds(Holds& total, const Holds& more) {
  unite(total.ports, more.ports);
  unite(total.devices, more.devices);
  total.pss_bytes += more.pss_bytes;
}

bool is_holding(const Holds& holds, const std::string& what) {
  const std::string folder = what.ends_with('/') ? what : what + '/';
  const auto is_path = [&](const std::string& path) {
    const std::string closed = path + '/';
    return !path.empty() && (closed.starts_with(folder) || glob_matches(folder + '*', closed));
  };
  const auto is_port = [&](uint16_t port) { return what == fmt::format(":{}", port); };
  return std::ranges::any_of(holds.ports, is_port) || std::ranges::any_of(holds.devices, is_path) ||
         is_path(holds.cwd);
}

}  // namespace orphan::cli

#include "orphan/evidence/holds_reader.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <set>
#include <sstream>

#include "orphan/sys/files.h"
#include "orphan/sys/proc_stat.h"

namespace orphan {
namespace {

constexpr size_t kMaxTableBytes = size_t{8} << 20;
constexpr size_t kMaxRollupBytes = 4096;
constexpr size_t kMaxDescriptorsShown = 65536;
constexpr unsigned kListening = 10;
constexpr unsigned kUnconnected = 7;

// It asks no file system anything, so a hung mount cannot block it.
std::string link_of(pid_t pid, std::string_view name) {
  return read_link(fmt::format("/proc/{}/{}", pid, name));
}

bool is_device(std::string_view path) {
  constexpr std::array<std::string_view, 9> kPlain = {
      "null", "zero", "full", "random", "urandom", "tty", "ptmx", "console", "mqueue"};
  constexpr std::string_view kFolder = "/dev/";
  if (!path.starts_with(kFolder)) return false;
  path.remove_prefix(kFolder.size());
  path = path.substr(0, path.find_first_of("/ "));
  return path != "pts" && path != "shm" && std::ranges::find(kPlain, path) == kPlain.end();
}

uint64_t pss_in(const std::string& rollup) {
  constexpr std::string_view kPss = "\nPss:";
  const size_t at = rollup.find(kPss);
  return at == std::string::npos ? 0 : std::atoll(&rollup[at + kPss.size()]) * 1024;
}

std::vector<int> descriptor_numbers(pid_t pid) {
  std::vector<int> numbers = numbered_entries(fmt::format("/proc/{}/fd", pid));
  numbers.resize(std::min(numbers.size(), kMaxDescriptorsShown));
  return numbers;
}

// The link's own permissions say how the file was opened.
bool was_opened_with(pid_t pid, int fd, mode_t permission) {
  struct stat link {};
  return ::lstat(fmt::format("/proc/{}/fd/{}", pid, fd).c_str(), &link) == 0 &&
         (link.st_mode & permission) != 0;
}

// In a PID namespace /proc/locks omits a lock whose taker has ended, and so all who wait for it.
// That is the very lock that a leftover has inherited, so threads and descriptors are asked.
bool waits_for_lock(pid_t pid) {
  constexpr size_t kMaxThreadsAsked = 256;
  std::vector<int> threads = numbered_entries(fmt::format("/proc/{}/task", pid));
  threads.resize(std::min(threads.size(), kMaxThreadsAsked));
  return std::ranges::any_of(threads, [&](int tid) {
    const auto function = read_file(fmt::format("/proc/{}/task/{}/wchan", pid, tid));
    const auto is_in = [&](const char* name) { return function->find(name) != std::string::npos; };
    return function &&
           (is_in("lock_inode_wait") || is_in("fcntl_setlk") || is_in("lock_file_wait"));
  });
}

bool holds_lock(pid_t pid, int fd) {
  constexpr size_t kMaxInfoBytes = 4096;
  const auto info = read_file(fmt::format("/proc/{}/fdinfo/{}", pid, fd), kMaxInfoBytes);
  return info && info->find("\nlock:") != std::string::npos;
}

}  // namespace

Awaited::Awaited(pid_t pid) {
  const bool for_lock = waits_for_lock(pid);
  for (const int fd : descriptor_numbers(pid)) {
    std::string target = link_of(pid, fmt::format("fd/{}", fd));
    if (target.starts_with("pipe:") && was_opened_with(pid, fd, S_IRUSR)) {
      pipes_.insert(std::move(target));
    } else if (for_lock && target.starts_with('/') && !holds_lock(pid, fd)) {
      locks_.insert(std::move(target));
    }
  }
}

bool Awaited::is_held_by(pid_t pid) const {
  return std::ranges::any_of(descriptor_numbers(pid), [&](int fd) {
    const std::string target = link_of(pid, fmt::format("fd/{}", fd));
    return (pipes_.contains(target) && was_opened_with(pid, fd, S_IWUSR)) ||
           (locks_.contains(target) && holds_lock(pid, fd));
  });
}

void add_open_ports(std::string_view text, bool tcp, PortTable& ports) {
  std::istringstream lines{std::string(text)};
  for (std::string line; std::getline(lines, line);) {
    unsigned port = 0;
    unsigned state = 0;
    unsigned long long inode = 0;
    const int read = std::sscanf(line.c_str(), "%*s %*[^:]:%x %*s %x %*s %*s %*s %*s %*s %llu",
                                 &port, &state, &inode);
    if (read == 3 && state == (tcp ? kListening : kUnconnected)) ports[inode] = port;
  }
}

const PortTable& HoldsReader::ports_seen_by(pid_t pid, unsigned account) {
  const auto [network, added] = networks_.try_emplace(link_of(pid, "ns/net"));
  if (!added) return network->second;
  if (!tables_) tables_.emplace();
  for (const std::string_view file : {"net/tcp", "net/tcp6", "net/udp", "net/udp6"}) {
    const auto text =
        std::move(tables_->read({{pid, account, file.data(), kMaxTableBytes}}).front());
    add_open_ports(text.value_or(""), file.starts_with("net/tcp"), network->second);
  }
  return network->second;
}

Holds HoldsReader::all_but_memory(pid_t pid, unsigned account) {
  constexpr std::string_view kSocket = "socket:[";
  std::set<uint64_t> sockets;
  std::set<std::string> devices;
  for (const int fd : descriptor_numbers(pid)) {
    const std::string target = link_of(pid, fmt::format("fd/{}", fd));
    if (target.starts_with(kSocket)) sockets.insert(std::atoll(&target[kSocket.size()]));
    if (is_device(target)) devices.insert(target);
  }
  std::set<uint16_t> ports;
  if (!sockets.empty()) {
    for (const auto& [inode, port] : ports_seen_by(pid, account)) {
      if (sockets.contains(inode)) ports.insert(port);
    }
  }
  Holds holds{{ports.begin(), ports.end()}, {devices.begin(), devices.end()}, link_of(pid, "cwd")};
  if (const std::optional<ProcStat> stat = read_stat(pid)) {
    const std::chrono::duration<double> age = BootClock::now() - stat->started_at();
    if (age.count() > 0) holds.cpu_percent = std::round(stat->cpu / age * 1000) / 10;
  }
  return holds;
}

Holds HoldsReader::read(pid_t pid, unsigned account) {
  return std::move(read(std::array{Target{pid, account}}, BootTime::max()).front());
}

// One thread adds up the memory while this one goes through the descriptors.
std::vector<Holds> HoldsReader::read(std::span<const Target> targets, BootTime deadline,
                                     bool with_memory) {
  std::vector<ProcReader::Request> requests;
  requests.reserve(targets.size());
  for (const auto& [pid, account] : targets) {
    if (with_memory) requests.push_back({pid, account, "smaps_rollup", kMaxRollupBytes});
  }
  std::vector<Holds> all;
  const auto meanwhile = [&] {
    for (const auto& [pid, account] : targets) {
      if (BootClock::now() < deadline) all.push_back(all_but_memory(pid, account));
    }
  };
  if (!with_memory) {
    meanwhile();
    return all;
  }
  const ProcReader::Contents rollups = reader_.read(std::move(requests), meanwhile, deadline);
  for (size_t i = 0; i < all.size(); ++i) all[i].pss_bytes = pss_in(rollups[i].value_or(""));
  return all;
}

}  // namespace orphan

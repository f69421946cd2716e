#include "orphan/evidence/proc_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <unordered_map>

#include "orphan/evidence/proc_waits.h"
#include "orphan/sys/fd.h"
#include "orphan/sys/files.h"
#include "orphan/sys/proc_stat.h"

namespace orphan {
namespace {

constexpr size_t kMaxDescriptors = 65536;
constexpr size_t kMostOfMaps = size_t{4} << 20;
constexpr std::string_view kPipe = "pipe:[";
constexpr std::string_view kSocket = "socket:[";
constexpr std::string_view kDeleted = " (deleted)";

uint64_t number_after(const std::string& text, std::string_view key, int base = 10) {
  const size_t at = text.find(key);
  return at == std::string::npos ? 0 : std::strtoull(&text[at + key.size()], nullptr, base);
}

uint32_t hash_of(std::string_view text) {
  return static_cast<uint32_t>(std::hash<std::string_view>{}(text)) | 1;
}

// Opens the very end that the process holds, which changes nothing for either side, and asks the
// kernel. Looking for the other end in /proc would miss the processes of other users.
// Empty if it cannot be asked.
std::optional<bool> pipe_is_dead(const std::string& path, uint64_t inode, uint64_t open_flags) {
  // Closing a dead pipe sends SIGIO to one that has asked for that.
  if ((open_flags & O_ACCMODE) == O_RDWR || (open_flags & O_ASYNC) != 0) return {};
  // The descriptor may be something else by now, such as a device that an open would disturb.
  const UniqueFd handle(::open(path.c_str(), O_PATH | O_CLOEXEC));
  const std::string held = fmt::format("/proc/self/fd/{}", handle.get());
  if (!handle || read_link(held) != fmt::format("{}{}]", kPipe, inode)) return {};
  const UniqueFd end(
      ::open(held.c_str(), static_cast<int>(open_flags & O_ACCMODE) | O_NONBLOCK | O_CLOEXEC));
  pollfd state{end.get(), 0, 0};
  if (!end) return {};
  return ::poll(&state, 1, 0) == 1 && (state.revents & (POLLERR | POLLHUP)) != 0;
}

// A pseudo-terminal loses its name when its master is closed.
bool is_hung_up(std::string_view target) {
  return target.starts_with("/dev/pts/") && target.ends_with(kDeleted);
}

orphan_file_kind device_kind(std::string_view target) {
  if (target == "/dev/null") return ORPHAN_FILE_NULL;
  if (target == "/dev/fuse") return ORPHAN_FILE_FUSE;
  const bool terminal =
      target.starts_with("/dev/pts/") || target.starts_with("/dev/tty") || target == "/dev/console";
  if (terminal) return ORPHAN_FILE_TERMINAL;
  if (target == "anon_inode:[eventfd]") return ORPHAN_FILE_EVENT;
  constexpr std::array<std::string_view, 7> kNoDevices = {
      "/dev/shm/",   "/dev/mqueue/", "/dev/hugepages/", "/dev/zero",
      "/dev/random", "/dev/urandom", "/dev/kmsg"};
  const bool device =
      target.starts_with("/dev/") && std::ranges::none_of(kNoDevices, [&](std::string_view start) {
        return target.starts_with(start);
      });
  return device ? ORPHAN_FILE_DEVICE : ORPHAN_FILE_OTHER;
}

// /proc shows neither what moves through a pipe, nor who is blocked on it.
void describe_pipe(uint64_t inode, Descriptor& file) {
  file.kind = ORPHAN_FILE_PIPE;
  file.flags |= ORPHAN_FILE_UNCOUNTED;
  // Sockets have inode numbers of their own, which may be the same.
  if (file.has(ORPHAN_FILE_READABLE)) file.reads_from = ~inode;
  if (file.has(ORPHAN_FILE_WRITABLE)) file.writes_to = ~inode;
}

// Returns the time since it was written to, if it is open for that.
std::optional<Duration> describe_regular(const std::string& path, const std::string& target,
                                         Descriptor& file) {
  // This takes what the kernel has cached, so a hung NFS or FUSE server cannot block it.
  struct statx status {};
  constexpr unsigned kWanted = STATX_TYPE | STATX_INO | STATX_SIZE | STATX_MTIME;
  if (::statx(AT_FDCWD, path.c_str(), AT_STATX_DONT_SYNC, kWanted, &status) != 0) return {};
  if (S_ISFIFO(status.stx_mode)) {
    describe_pipe(status.stx_ino, file);
    return {};
  }
  if (!S_ISREG(status.stx_mode) && !S_ISBLK(status.stx_mode)) return {};
  file.kind = ORPHAN_FILE_REGULAR;
  file.size = status.stx_size;
  file.name = target.substr(target.rfind('/') + 1);
  file.flags |= ORPHAN_FILE_OTHER_WRITERS;  // For all that /proc tells.
  if (target.ends_with(kDeleted) || target.starts_with("/dev/shm/")) {
    file.flags |= ORPHAN_FILE_TRANSIENT;
  }
  if (!file.has(ORPHAN_FILE_WRITABLE)) return {};
  return std::chrono::system_clock::now().time_since_epoch() -
         std::chrono::seconds(status.stx_mtime.tv_sec) - Duration(status.stx_mtime.tv_nsec);
}

void describe_unix(const SocketTable& table, uint64_t inode, Descriptor& file) {
  const SocketTable::Unix& own = table.unix_sockets.at(inode);
  file.kind = ORPHAN_FILE_UNIX;
  file.flags |= own.listens ? ORPHAN_FILE_LISTENS : ORPHAN_FILE_UNCOUNTED;
  if (own.peer == 0 && own.shut_down) file.flags |= ORPHAN_FILE_DEAD;
  if (own.peer == 0) return;
  file.flags |= ORPHAN_FILE_CONNECTED | (own.name.empty() ? 0 : ORPHAN_FILE_ACCEPTED);
  file.reads_from = inode;
  file.writes_to = own.peer;
  const auto peer = table.unix_sockets.find(own.peer);
  if (peer != table.unix_sockets.end()) file.name = peer->second.name;
}

std::optional<Duration> describe_tcp(const SocketTable& table, uint64_t inode, Descriptor& file) {
  const SocketTable::Tcp& own = table.tcp_sockets.at(inode);
  file.port = own.port;
  if (own.listens) {
    file.kind = ORPHAN_FILE_TCP_LISTENER;
    file.flags |= ORPHAN_FILE_LISTENS;
    const auto closed = table.closed.find(own.port);
    if (closed == table.closed.end()) return std::nullopt;
    // /proc has no count of its clients, but the second in which the last one left grows with it.
    file.offset = (BootClock::now() - closed->second).time_since_epoch() / std::chrono::seconds(1);
    return closed->second;
  }
  file.kind = ORPHAN_FILE_TCP;
  file.peer_port = own.peer_port;
  file.offset = own.bytes;
  if (!own.connected) return own.rest;
  file.flags |= ORPHAN_FILE_CONNECTED;
  if (own.local_peer) {
    file.flags |= ORPHAN_FILE_LOCAL_PEER;
    file.reads_from = orphan_port_key(file.network, own.port) << 16 | own.peer_port;
    file.writes_to = orphan_port_key(file.network, own.peer_port) << 16 | own.port;
  }
  return own.rest;
}

void read_counters(pid_t pid, Counters& counters) {
  const auto text = read_file(fmt::format("/proc/{}/io", pid));
  if (!text) return;
  counters.read = number_after(*text, "rchar:");
  counters.written = number_after(*text, "wchar:");
  counters.read_calls = number_after(*text, "syscr:");
  counters.write_calls = number_after(*text, "syscw:");
  counters.stored = number_after(*text, "\nwrite_bytes:");
  // The leader's own share leaves that of its other threads and its ended children.
  const auto own = read_file(fmt::format("/proc/{0}/task/{0}/io", pid));
  if (own && numbered_entries(fmt::format("/proc/{}/task", pid)).size() == 1) {
    counters.written_by_ended =
        counters.written - std::min(counters.written, number_after(*own, "wchar:"));
    counters.read_by_ended = counters.read - std::min(counters.read, number_after(*own, "rchar:"));
  }
}

}  // namespace

void ProcFiles::describe_socket(pid_t pid, uint64_t inode, Seen& seen) {
  static const std::string own = read_link("/proc/self/ns/net");
  const auto [network, added] =
      networks_.try_emplace(read_link(fmt::format("/proc/{}/ns/net", pid)));
  if (added) network->second = read_socket_table(pid, network->first == own);
  const std::optional<SocketTable>& table = network->second;
  seen.unknown = !table;
  if (!table) return;
  if (table->unix_sockets.contains(inode)) describe_unix(*table, inode, seen.file);
  if (const auto udp = table->udp_sockets.find(inode); udp != table->udp_sockets.end()) {
    seen.file.kind = ORPHAN_FILE_INET;
    std::tie(seen.file.port, seen.file.peer_port) = udp->second;
    seen.file.flags |= ORPHAN_FILE_UNCOUNTED | (seen.file.peer_port == 0 ? ORPHAN_FILE_LISTENS : 0);
  }
  if (table->tcp_sockets.contains(inode)) {
    seen.file.network = number_after(network->first, "[");
    seen.rest = describe_tcp(*table, inode, seen.file);
  }
}

ProcFiles::Seen ProcFiles::describe(pid_t pid, int fd) {
  const std::string path = fmt::format("/proc/{}/fd/{}", pid, fd);
  const std::string target = read_link(path);
  Seen seen;
  if (target.empty()) return seen;
  Descriptor& file = seen.file;
  file.kind = device_kind(target);
  file.identity = hash_of(target);
  file.fd = fd;
  if (is_hung_up(target)) file.flags |= ORPHAN_FILE_DEAD;
  if (target.starts_with(kSocket)) describe_socket(pid, number_after(target, kSocket), seen);
  const bool pipe = target.starts_with(kPipe);
  const bool timer = target == "anon_inode:[timerfd]";
  if (!pipe && !timer && !target.starts_with('/')) return seen;

  const auto info = read_file(fmt::format("/proc/{}/fdinfo/{}", pid, fd), 256);
  const uint64_t flags = info ? number_after(*info, "flags:", 8) : O_PATH;
  if ((flags & O_PATH) != 0) return seen;
  if (timer) {
    const size_t left = std::min(info->find("it_value:"), info->size());
    const std::string value = info->substr(left);
    file.offset =
        number_after(value, "(") * 1000 + (number_after(value, ",") + 999'999) / 1'000'000;
    if (file.offset != 0) file.kind = ORPHAN_FILE_TIMER;
    return seen;
  }
  if ((flags & O_ACCMODE) != O_WRONLY) file.flags |= ORPHAN_FILE_READABLE;
  if ((flags & O_ACCMODE) != O_RDONLY) file.flags |= ORPHAN_FILE_WRITABLE;
  if ((flags & O_APPEND) != 0) file.flags |= ORPHAN_FILE_APPENDS;
  if (!pipe) {
    file.offset = number_after(*info, "pos:");
    if (file.kind != ORPHAN_FILE_NULL) seen.rest = describe_regular(path, target, file);
    if (file.kind == ORPHAN_FILE_DEVICE || file.kind == ORPHAN_FILE_TERMINAL)
      file.flags |= ORPHAN_FILE_UNCOUNTED;
    return seen;
  }
  const uint64_t inode = number_after(target, kPipe);
  describe_pipe(inode, file);
  file.identity += 2 * (flags & O_ACCMODE);
  const std::optional<bool> dead = pipe_is_dead(path, inode, flags);
  if (dead == true) file.flags |= ORPHAN_FILE_DEAD;
  if (dead == false && file.writes_to != 0) pipes_with_reader_.insert(target);
  return seen;
}

bool ProcFiles::stdout_is_dead(pid_t pid) {
  const std::string target = read_link(fmt::format("/proc/{}/fd/1", pid));
  if (!target.starts_with(kPipe) && !target.starts_with(kSocket)) return is_hung_up(target);
  return !pipes_with_reader_.contains(target) && describe(pid, STDOUT_FILENO).file.dead();
}

std::optional<BootTime> ProcFiles::read(pid_t pid, Facts& facts) {
  read_counters(pid, facts.counters);
  std::vector<int> numbers = numbered_entries(fmt::format("/proc/{}/fd", pid));
  if (numbers.size() > kMaxDescriptors) {
    facts.missing = "it has too many open files to look at";
    return {};
  }
  facts.err = describe(pid, STDERR_FILENO).file;
  std::erase(numbers, STDERR_FILENO);

  std::optional<Duration> rest;
  std::unordered_map<uint32_t, size_t> others;
  for (const int fd : numbers) {
    Seen seen = describe(pid, fd);
    if (seen.unknown) facts.missing = "its sockets could not be read";
    if (seen.file.kind == ORPHAN_FILE_TIMER) {
      facts.timers.emplace_back(std::chrono::milliseconds(seen.file.offset));
      continue;
    }
    // A log that it was given is written by others too, and complaining is not work.
    const bool log = seen.file.identity == facts.err.identity;
    if (seen.rest && !log) rest = std::min(*seen.rest, rest.value_or(*seen.rest));
    if (fd <= STDOUT_FILENO) {
      (fd == STDIN_FILENO ? facts.in : facts.out) = std::move(seen.file);
    } else if (log || seen.file.identity == facts.in.identity ||
               seen.file.identity == facts.out.identity) {
      continue;
    } else if (const auto [same, added] = others.emplace(seen.file.identity, facts.others.size());
               added) {
      facts.others.push_back(std::move(seen.file));
    } else {
      // /proc does not tell two opens of one file apart, so a move of either has to show.
      facts.others[same->second].offset += seen.file.offset;
      facts.others[same->second].flags |= seen.file.flags;
    }
  }
  read_paths(pid, facts);
  read_waits(pid, facts);
  if (const auto maps = read_file(fmt::format("/proc/{}/maps", pid), kMostOfMaps))
    add_mapped_files(*maps, facts);
  facts.executable = std::filesystem::path(read_link(fmt::format("/proc/{}/exe", pid))).filename();
  return rest ? std::optional(BootClock::now() - *rest) : std::nullopt;
}

}  // namespace orphan

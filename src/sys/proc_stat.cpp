#include "orphan/sys/proc_stat.h"

#include <dirent.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstdlib>

#include "orphan/sys/fd.h"
#include "orphan/sys/files.h"

namespace orphan {
namespace {

// The numbers by which proc(5) knows the fields.
enum StatField {
  kParent = 4,
  kPgid = 5,
  kSid = 6,
  kTerminal = 7,
  kFlags = 9,
  kUserTime = 14,
  kSystemTime = 15,
  kChildrenUserTime = 16,
  kChildrenSystemTime = 17,
  kThreads = 20,
  kStartTime = 22,
  kRss = 24,
  kStartCode = 26,
  kEndCode = 27,
  kStartStack = 28,
  kBlockedSignals = 32,
  kIgnoredSignals = 33,
  kCaughtSignals = 34,
  kExitSignal = 38,
  kArgStart = 48,
  kArgEnd = 49,
  kEnvEnd = 51,
};
constexpr int64_t kForkedWithoutExec = 0x40;  // PF_FORKNOEXEC.

Duration from_ticks(int64_t ticks) {
  static const Duration tick = Duration(std::chrono::seconds(1)) / ::sysconf(_SC_CLK_TCK);
  return ticks * tick;
}

// The kernel escapes a newline in the name, so that cannot forge a line.
std::vector<uint32_t> numbers_after(std::string_view text, std::string_view key) {
  std::vector<uint32_t> numbers;
  const size_t at = text.find(key);
  if (at == std::string_view::npos) return numbers;
  const char* end = text.data() + text.size();
  for (const char* next = text.data() + at + key.size(); next != end && *next == '\t';) {
    next = std::from_chars(next + 1, end, numbers.emplace_back()).ptr;
  }
  return numbers;
}

}  // namespace

BootTime ProcStat::started_at() const {
  return BootTime(from_ticks(static_cast<int64_t>(start_ticks)) - BootClock::namespace_offset());
}

BootTime ProcStat::started_before() const {
  return started_at() + from_ticks(1);
}

std::optional<ProcStat> parse_stat(std::string_view text) {
  const size_t open = text.find(" (");
  const size_t close = text.rfind(") ");
  if (close == std::string_view::npos || open >= close || close + 2 >= text.size()) return {};
  std::array<int64_t, kEnvEnd + 1> field{};
  size_t at = close + 2;
  for (size_t i = kParent; i < field.size(); ++i) {
    at = text.find(' ', at);
    if (at++ == std::string_view::npos) return {};
    std::from_chars(text.data() + at, text.data() + text.size(), field[i]);
  }

  ProcStat stat;
  std::from_chars(text.data(), text.data() + open, stat.pid);
  stat.name = text.substr(open + 2, close - open - 2);
  stat.state = text[close + 2];
  stat.parent = static_cast<pid_t>(field[kParent]);
  stat.pgid = static_cast<pid_t>(field[kPgid]);
  stat.sid = static_cast<pid_t>(field[kSid]);
  stat.terminal = static_cast<unsigned>(field[kTerminal]);
  stat.threads = field[kThreads];
  stat.start_ticks = field[kStartTime];
  stat.rss_bytes = field[kRss] * ::getpagesize();
  stat.cpu = from_ticks(field[kUserTime] + field[kSystemTime]);
  stat.cpu_of_children = from_ticks(field[kChildrenUserTime] + field[kChildrenSystemTime]);
  stat.blocked_signals = field[kBlockedSignals];
  stat.ignored_signals = field[kIgnoredSignals];
  stat.caught_signals = field[kCaughtSignals];
  stat.arguments_start = field[kArgStart];
  stat.arguments_end = field[kArgEnd];
  stat.is_thread = field[kExitSignal] == -1;
  stat.execed = (field[kFlags] & kForkedWithoutExec) == 0;
  if (field[kEnvEnd] == 0 || field[kStartCode] == 0) return stat;
  for (const StatField part : {kStartCode, kEndCode, kStartStack, kArgStart, kEnvEnd}) {
    stat.image = (stat.image ^ field[part]) * 0x100000001b3ULL;
  }
  return stat;
}

std::optional<ProcStatus> parse_status(std::string_view text) {
  const std::vector<uint32_t> uids = numbers_after(text, "\nUid:");
  const std::vector<uint32_t> pids = numbers_after(text, "\nNSpid:");
  if (uids.size() < 3) return {};
  ProcStatus status{uids[0], uids[1], uids[2], pids.empty() ? 0 : static_cast<pid_t>(pids.back())};
  if (const std::vector<uint32_t> gids = numbers_after(text, "\nGid:"); !gids.empty()) {
    status.gid = gids[0];
  }
  constexpr std::string_view kPending = "\nShdPnd:\t";
  if (const size_t at = text.find(kPending); at != std::string_view::npos) {
    std::from_chars(text.data() + at + kPending.size(), text.data() + text.size(),
                    status.pending_signals, 16);
  }
  return status;
}

std::optional<ProcStat> read_stat(pid_t pid) {
  const auto text = read_file(fmt::format("/proc/{}/stat", pid));
  return text ? parse_stat(*text) : std::nullopt;
}

std::optional<ProcStatus> read_status(pid_t pid) {
  const auto text = read_file(fmt::format("/proc/{}/status", pid));
  return text ? parse_status(*text) : std::nullopt;
}

bool proc_is_own() {
  const auto text = read_file("/proc/self/stat");
  return text && parse_stat(*text).value_or(ProcStat()).pid == ::getpid();
}

std::vector<int> numbered_entries(const std::string& directory) {
  std::vector<int> numbers;
  const Owned<DIR, closedir> listing(::opendir(directory.c_str()));
  while (const dirent* entry = listing ? ::readdir(listing.get()) : nullptr) {
    const char first = entry->d_name[0];
    if (first >= '0' && first <= '9') numbers.push_back(std::atoi(entry->d_name));
  }
  return numbers;
}

}  // namespace orphan

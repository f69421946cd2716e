#include "orphan/evidence/proc_waits.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <ctime>
#include <filesystem>
#include <sstream>

#include "orphan/sys/files.h"
#include "orphan/sys/proc_stat.h"

namespace orphan {
namespace {

using namespace std::chrono_literals;

constexpr Duration kUnreadTimer = 1min;
constexpr size_t kMaxMappedFiles = 16;
constexpr size_t kLongestScript = 4096;

struct SystemCall {
  long number = -1;
  std::array<uint64_t, 6> arguments{};
};

// Where a system call takes its timeout.
struct Timeout {
  enum class Form { kMilliseconds, kTimespec, kTimeval };
  long number;
  size_t argument;
  Form form = Form::kTimespec;
};

constexpr Timeout kTimeouts[] = {
    {SYS_nanosleep, 0},
    {SYS_clock_nanosleep, 2},
    {SYS_ppoll, 2},
    {SYS_pselect6, 4},
    {SYS_epoll_pwait, 3, Timeout::Form::kMilliseconds},
    {SYS_epoll_pwait2, 3},
    {SYS_futex, 3},
    {SYS_rt_sigtimedwait, 2},
    {SYS_semtimedop, 3},
#ifdef SYS_poll  // arm64 has only their successors.
    {SYS_poll, 2, Timeout::Form::kMilliseconds},
    {SYS_epoll_wait, 3, Timeout::Form::kMilliseconds},
    {SYS_select, 4, Timeout::Form::kTimeval},
#endif
};

// The clock on which the call's timeout is a deadline. Empty if it is a length of time.
std::optional<clockid_t> deadline_clock(const SystemCall& call) {
  if (call.number == SYS_clock_nanosleep && (call.arguments[1] & TIMER_ABSTIME) != 0) {
    return static_cast<clockid_t>(call.arguments[0]);
  }
  const auto operation = static_cast<int>(call.arguments[1]);
  if (call.number != SYS_futex || (operation & FUTEX_CMD_MASK) == FUTEX_WAIT) return std::nullopt;
  return (operation & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
}

std::optional<Duration> timeout_of(pid_t pid, const SystemCall& call) {
  const auto* timeout = std::ranges::find(kTimeouts, call.number, &Timeout::number);
  if (timeout == std::end(kTimeouts)) return std::nullopt;
  const uint64_t argument = call.arguments.at(timeout->argument);
  if (timeout->form == Timeout::Form::kMilliseconds) {
    const std::chrono::milliseconds length(static_cast<int>(argument));
    return length < 0ms ? std::nullopt : std::optional<Duration>(length);
  }
  if (argument == 0) return std::nullopt;

  timespec time{};
  const iovec ours{&time, sizeof time};
  const iovec theirs{reinterpret_cast<void*>(argument),
                     sizeof time};  // NOLINT(performance-no-int-to-ptr): not ours
  if (::process_vm_readv(pid, &ours, 1, &theirs, 1, 0) != sizeof time) return kUnreadTimer;
  timespec start{};
  if (const auto clock = deadline_clock(call)) ::clock_gettime(*clock, &start);
  // The process may have written anything there since the call began.
  constexpr time_t kLongestSeconds = time_t{1} << 32;
  if (time.tv_sec < 0 || time.tv_sec > kLongestSeconds) return std::nullopt;
  const int64_t unit = timeout->form == Timeout::Form::kTimeval ? 1000 : 1;
  const Duration fraction(time.tv_nsec % 1'000'000'000 * unit - start.tv_nsec);
  return std::max<Duration>(std::chrono::seconds(time.tv_sec - start.tv_sec) + fraction, 1ms);
}

bool takes_lock(const SystemCall& call) {
  const auto command = static_cast<int>(call.arguments[1]);
  return call.number == SYS_flock ||
         (call.number == SYS_fcntl && (command == F_SETLKW || command == F_OFD_SETLKW));
}

// The kernel function in which a thread sleeps is shown to its owner even under Yama.
void read_wait_channel(const std::string& thread, Facts& facts) {
  const auto function = read_file(thread + "/wchan");
  if (!function) return;
  if (function->find("nanosleep") != std::string::npos) facts.timers.push_back(kUnreadTimer);
  if (function->find("sigtimedwait") != std::string::npos) facts.dies_of_term = false;
  for (const char* name : {"lock_inode_wait", "fcntl_setlk", "lock_file_wait"}) {
    if (function->find(name) != std::string::npos) facts.awaits_lock = true;
  }
}

std::string path_behind(const std::string& link) {
  constexpr std::string_view kRemoved = " (deleted)";
  std::string path = read_link(link);
  if (path.ends_with(kRemoved)) path.resize(path.size() - kRemoved.size());
  return path;
}

}  // namespace

void read_waits(pid_t pid, Facts& facts) {
  for (const int tid : numbered_entries(fmt::format("/proc/{}/task", pid))) {
    const std::string thread = fmt::format("/proc/{}/task/{}", pid, tid);
    const auto text = read_file(thread + "/syscall");
    if (!text) {
      read_wait_channel(thread, facts);
      continue;
    }
    SystemCall call;
    std::istringstream words(*text);
    words >> call.number >> std::hex;
    for (uint64_t& argument : call.arguments) words >> argument;
    if (!words) continue;  // It is running, or blocked outside any system call.
    if (const std::optional<Duration> left = timeout_of(tid, call)) facts.timers.push_back(*left);
    facts.awaits_lock = facts.awaits_lock || takes_lock(call);
    if (call.number == SYS_rt_sigtimedwait) facts.dies_of_term = false;
  }
}

void add_mapped_files(std::string_view maps, Facts& facts) {
  size_t added = 0;
  for (size_t start = 0, end = 0; start < maps.size() && added < kMaxMappedFiles; start = end + 1) {
    end = std::min(maps.find('\n', start), maps.size());
    const std::string_view line = maps.substr(start, end - start);
    const size_t slash = line.find('/');
    if (slash == std::string_view::npos || !line.substr(line.find(' ') + 1).starts_with("rw-s"))
      continue;
    // Memory that is only shared between processes has no name, or one under /dev.
    const std::string_view path = line.substr(slash);
    if (path.starts_with("/dev/") || path.ends_with(" (deleted)")) continue;
    Descriptor file{.kind = ORPHAN_FILE_MAPPED,
                    .name = std::string(path.substr(path.rfind('/') + 1))};
    // Every Java virtual machine keeps its statistics in such a file, and updates them all the
    // time.
    if (path.find("/hsperfdata_") != std::string_view::npos) file.flags = ORPHAN_FILE_TRANSIENT;
    facts.others.push_back(std::move(file));
    ++added;
  }
}

bool ends_in_sleep(std::string_view script) {
  // A trap runs at the end, and another file could have a `sleep` with work after it.
  for (const char* sign : {"trap", "source", ". ", "eval"}) {
    if (script.find(sign) != std::string_view::npos) return false;
  }
  const size_t sleep = script.find("sleep");
  if (sleep == std::string_view::npos) return false;
  const size_t before = script.substr(0, sleep).find_last_not_of(" \t");
  const std::string_view rest = script.substr(sleep + std::strlen("sleep"));
  const std::string_view length = rest.substr(0, rest.find_last_not_of(" \t\n;") + 1);
  return (before == std::string_view::npos || script[before] == '\n' || script[before] == ';') &&
         length.starts_with(' ') &&
         length.find_first_not_of(" 0123456789.smhd") == std::string_view::npos;
}

void read_script(const Process& process, ProcReader& reader, Facts& facts, BootTime deadline) {
  constexpr std::array<std::string_view, 4> kShells = {"sh", "dash", "bash", "busybox"};
  const Command& command = facts.command;
  // A subshell runs only a part of the script.
  if (std::ranges::count(kShells, facts.executable) == 0 || process.inherited_command() ||
      command.size() < 2)
    return;
  if (command[1] == "-c") {
    facts.ends_in_sleep = command.size() > 2 && ends_in_sleep(command[2]);
    return;
  }
  const std::string name = std::filesystem::path(command[1]).filename();
  const Descriptor* script = facts.find_descriptor([&](const Descriptor& file) {
    return file.kind == ORPHAN_FILE_REGULAR && file.name == name && file.size <= kLongestScript;
  });
  if (script == nullptr) return;
  const ProcReader::Request request{static_cast<pid_t>(process.pid), process.payer(), "",
                                    script->size, script->fd};
  facts.ends_in_sleep = ends_in_sleep(reader.read({request}, {}, deadline).front().value_or(""));
}

void read_paths(pid_t pid, Facts& facts) {
  facts.cwd = path_behind(fmt::format("/proc/{}/cwd", pid));
  const auto name = [&](Descriptor& file) {
    if (file.kind != ORPHAN_FILE_DEVICE && file.kind != ORPHAN_FILE_TERMINAL) return;
    file.name = path_behind(fmt::format("/proc/{}/fd/{}", pid, file.fd));
  };
  for (Descriptor* standard : {&facts.in, &facts.out, &facts.err}) name(*standard);
  std::ranges::for_each(facts.others, name);
}

}  // namespace orphan

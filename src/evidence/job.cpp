#include "orphan/evidence/job.h"

#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <map>

#include "orphan/evidence/environment.h"
#include "orphan/evidence/holds_reader.h"
#include "orphan/rules/program.h"
#include "orphan/sys/files.h"

namespace orphan {
namespace {

constexpr size_t kLongestTestName = 512;

std::string read_environment(ProcSource& source, pid_t pid) {
  constexpr size_t kEnough = size_t{1} << 20;
  return source.reader().read({{pid, ::geteuid(), "environ", kEnough}}).front().value_or("");
}

std::string test_in(std::string_view environment) {
  const auto value = [&](std::string_view name) { return environment_value(environment, name); };
  if (const std::string_view test = value("PYTEST_CURRENT_TEST"); !test.empty()) {
    return std::string(test.substr(0, test.rfind(" (")));  // Without the phase, such as "(call)".
  }
  if (const std::string_view test = value("NEXTEST_TEST_NAME"); !test.empty()) {
    const std::string_view binary = value("NEXTEST_BINARY_ID");
    return binary.empty() ? std::string(test) : fmt::format("{} {}", binary, test);
  }
  for (const char* name : {"BATS_TEST_NAME", "BATS_TEST_DESCRIPTION"}) {
    if (value(name).empty()) continue;
    const std::string_view file = value("BATS_TEST_FILENAME");
    if (file.empty()) return std::string(value(name));
    return fmt::format("{}: {}", file.substr(file.rfind('/') + 1), value(name));
  }
  return {};
}

// Go names no test in the environment. Its test binary has mostly ended by now, and then only a
// daemon knows it. But `go test` starts each one with its package's folder in PWD.
std::string go_test_of(const Listed& one, const Command& job, std::string_view environment) {
  for (const Command* command :
       {one.launcher ? &one.launcher->who.command : nullptr, &one.finding.who.command}) {
    const std::string_view name = command != nullptr ? find_program(*command).name : "";
    if (name.ends_with(".test")) return std::string(name);
  }
  const std::string_view folder = environment_value(environment, "PWD");
  const bool go_test = job.size() > 1 && find_program(job).name == "go" && job[1] == "test";
  return go_test && !folder.empty() ? fmt::format("go test in {}", folder) : "";
}

std::string target_of(pid_t pid, uint64_t fd) {
  return read_link(fmt::format("/proc/{}/fd/{}", pid, fd));
}

using PipeHolders = std::multimap<std::string, pid_t>;

std::string describe_target(pid_t pid, uint64_t fd, const PipeHolders& holders) {
  std::string target = target_of(pid, fd);
  if (target.starts_with("socket:")) return "a socket";
  if (!target.starts_with("pipe:")) return target;
  for (auto [holder, end] = holders.equal_range(target); holder != end; ++holder) {
    if (holder->second != pid) return fmt::format("a pipe that pid {} holds", holder->second);
  }
  return "a pipe";
}

// By the system call that its main thread is in.
std::string what_it_waits_for(pid_t pid, const PipeHolders& holders) {
  const char state = read_stat(pid).value_or(ProcStat()).state;
  if (state == 'R') return "running";
  if (state == 'T' || state == 't') return "stopped";
  const auto call = read_file(fmt::format("/proc/{}/syscall", pid));
  char* arguments = nullptr;
  const long number = call ? std::strtol(call->c_str(), &arguments, 10) : -1;
  const auto target = [&] {
    return describe_target(pid, std::strtoull(arguments, nullptr, 16), holders);
  };
  switch (call && arguments != call->c_str() ? number : -1) {
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
      return "reading " + target();
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
      return "writing to " + target();
    case SYS_flock:
    case SYS_fcntl:
      return "waiting for a lock on " + target();
    case SYS_wait4:
    case SYS_waitid:
      return "waiting for a child";
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
      return "sleeping";
    case SYS_futex:
      return "waiting for another thread or a timer";
    case SYS_accept:
    case SYS_accept4:
      return "waiting for a client";
    case SYS_connect:
      return "connecting";
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
      return "waiting for a signal";
    default:
      break;
  }
  // The calls that poll differ between architectures, but the kernel's functions do not.
  const auto function = read_file(fmt::format("/proc/{}/wchan", pid));
  if (!function || function->size() <= 1) return "blocked";
  const bool polls = function->find("poll") != std::string::npos || *function == "do_select";
  return polls ? "waiting for input or a timer" : "blocked in " + *function;
}

}  // namespace

Process record_of_command(const Command& command, pid_t pid, int wait_status) {
  Process process{};
  process.pid = process.inner_pid = pid;
  process.uid = process.run_uid = ::geteuid();
  process.end_ns = BootClock::now().time_since_epoch().count();
  process.status = wait_status;
  process.run = 1;
  process.flags = ORPHAN_EXECED;
  std::string raw;
  for (const std::string& word : command) raw += word + '\0';
  process.command_length = raw.copy(process.command, sizeof process.command);
  if (raw.size() > sizeof process.command) process.flags |= ORPHAN_COMMAND_CUT;
  // The command had this process's stdio.
  Facts own;
  ProcFiles().read(::getpid(), own);
  process.stdin_at_end = own.in.identity;
  process.stdout_at_exec = own.out.identity;
  return process;
}

void note_cancellation(ProcTable& table, const Cancellation& cancellation) {
  if (cancellation.signal == 0) return;
  for (ProcTable::Entry* entry : table.live()) {
    const ProcStat& stat = entry->stat;
    if (stat.ignores(cancellation.signal) || entry->process.started_at() > cancellation.at)
      continue;
    // One that got it from the command and does not handle it would have died of it.
    if (stat.pgid == cancellation.group ||
        (cancellation.relayed && stat.catches(cancellation.signal))) {
      entry->process.told_ns = cancellation.at.time_since_epoch().count();
      entry->process.told_signal = cancellation.signal;
    }
  }
}

bool has_shared_tmux(ProcSource& source) {
  for (const ProcTable::Entry* pane : source.table().live()) {
    const ProcTable::Entry* server = source.table().find(pane->process.parent);
    if (server == nullptr || !server->stat.name.starts_with("tmux")) continue;
    // The variable is "SOCKET,PID,SESSION", and sessions count from 0. In doubt it is shared.
    if (!environment_value(read_environment(source, pane->stat.pid), "TMUX").ends_with(",0")) {
      return true;
    }
  }
  return false;
}

std::vector<Listed> list_leftovers(ProcSource& source, const Config& config,
                                   const std::map<pid_t, Root>& launchers) {
  const Session session = session_of(source, config, ProcTable::kCommand).value();
  const Command job = session.root().recorded_command();
  HoldsReader holds(source.reader());
  std::vector<Listed> all;
  std::map<ProcessId, size_t> index;
  for (const size_t member : session.live_subtree(0)) {
    Listed one = list_member(source, session, member);
    const Who& who = one.finding.who;
    one.finding.holds = holds.read(who.pid, who.uid);
    const auto parent = index.find(one.parent);
    if (const auto known = launchers.find(who.pid); known != launchers.end()) {
      one.launcher = known->second;
    } else if (parent != index.end()) {
      one.launcher.emplace().who = all[parent->second].finding.who;
    }
    const std::string environment = read_environment(source, who.pid);
    one.test = test_in(environment);
    if (one.test.empty() && parent != index.end()) one.test = all[parent->second].test;
    if (one.test.empty()) one.test = go_test_of(one, job, environment);
    one.test = one.test.substr(0, kLongestTestName);
    index[one.id] = all.size();
    all.push_back(std::move(one));
  }
  return all;
}

std::vector<std::string> what_each_waits_for(const std::vector<Listed>& listed) {
  PipeHolders holders;
  for (const Listed& one : listed) {
    const pid_t pid = one.finding.who.pid;
    for (const int fd : numbered_entries(fmt::format("/proc/{}/fd", pid))) {
      std::string target = target_of(pid, fd);
      if (target.starts_with("pipe:")) holders.emplace(std::move(target), pid);
    }
  }
  std::vector<std::string> all;
  all.reserve(listed.size());
  for (const Listed& one : listed) all.push_back(what_it_waits_for(one.finding.who.pid, holders));
  return all;
}

}  // namespace orphan

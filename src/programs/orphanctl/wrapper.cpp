#include "wrapper.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "exchange.h"
#include "orphan/sys/proc_stat.h"

namespace orphan::ctl {
namespace {

// A command that is over by then does not pay for the witness's fork.
constexpr Duration kWitnessAfter = std::chrono::milliseconds(20);

sigset_t all_signals() {
  sigset_t set;
  ::sigfillset(&set);
  return set;
}

// Lets the signal have its default effect on this process.
void succumb_to(int signal) {
  sigset_t one;
  ::sigemptyset(&one);
  ::sigaddset(&one, signal);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  ::sigprocmask(SIG_UNBLOCK, &one, nullptr);
  ::sigprocmask(SIG_BLOCK, &one, nullptr);
}

bool is_job_stop(int signal) {
  return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

// So that `pkill orphanctl` does not reach it, which would pass for a signal to the group.
void become_nameless() {
  ::prctl(PR_SET_NAME, "witness");
  const ProcStat self = read_stat(::getpid()).value_or(ProcStat());
  if (reinterpret_cast<uintptr_t>(program_invocation_name) != self.arguments_start) return;
  std::memset(program_invocation_name, 0, self.arguments_end - self.arguments_start);
}

bool is_pending(int signal) {
  sigset_t pending;
  return ::sigpending(&pending) == 0 && ::sigismember(&pending, signal) == 1;
}

}  // namespace

int exec_command(Command command) {
  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (std::string& word : command) argv.push_back(word.data());
  argv.push_back(nullptr);
  ::execvp(argv[0], argv.data());
  const int code = errno;
  complain(errno_error("cannot run " + command[0], code).message);
  return code == ENOENT ? 127 : 126;
}

std::optional<siginfo_t> await_signal(Duration limit) {
  const int64_t ns = std::max<int64_t>(limit.count(), 0);
  const timespec timeout{ns / std::nano::den, ns % std::nano::den};
  const sigset_t all = all_signals();
  siginfo_t info{};
  return ::sigtimedwait(&all, &info, &timeout) > 0 ? std::optional(info) : std::nullopt;
}

int end_like(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return WEXITSTATUS(wait_status);
  ::prctl(PR_SET_DUMPABLE, 0);  // A core of ours would replace the command's.
  succumb_to(WTERMSIG(wait_status));
  return 128 + WTERMSIG(wait_status);  // PID 1 cannot signal itself.
}

// While SIGCHLD is ignored, the kernel keeps no exit status.
Wrapper::Wrapper() : on_child_(std::signal(SIGCHLD, SIG_DFL)) {
  const sigset_t all = all_signals();
  ::sigprocmask(SIG_SETMASK, &all, &mask_);
}

Result<pid_t> Wrapper::start(const std::function<int()>& body) {
  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  if (child < 0) return errno_error("cannot fork");
  if (child > 0) return child_ = child;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != parent) std::raise(SIGKILL);
  std::signal(SIGCHLD, on_child_);
  ::sigprocmask(SIG_SETMASK, &mask_, nullptr);
  ::_exit(body());
}

void Wrapper::start_witness() {
  if (!proc_is_own()) return;
  const pid_t parent = ::getpid();
  witness_ = ::fork();
  if (witness_ != 0) return;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  become_nameless();
  while (::getppid() == parent) ::pause();
  ::_exit(0);
}

void Wrapper::end_witness() {
  const pid_t witness = std::exchange(witness_, 0);
  if (witness <= 0) return;
  ::kill(witness, SIGKILL);
  ::waitpid(witness, nullptr, 0);
}

bool Wrapper::went_to_group(const siginfo_t& info) {
  const int signal = info.si_signo;
  // The kernel goes through a group from its newest member on, so the witness has had it by now.
  const std::optional<ProcStatus> witness = witness_ > 0 ? read_status(witness_) : std::nullopt;
  const bool witnessed = witness && (witness->pending_signals >> (signal - 1) & 1) != 0;
  if (witnessed) {
    end_witness();  // It would show that signal for ever.
    start_witness();
  }
  if (info.si_code != SI_KERNEL) return witnessed;
  // From the terminal. A hang-up goes to the session's leader alone.
  if (signal == SIGHUP || signal == SIGCONT) return ::getsid(0) != ::getpid();
  return signal == SIGINT || signal == SIGQUIT || signal == SIGWINCH || is_job_stop(signal);
}

// The child has not been waited for, so its pid, and a group of that number, are still its own.
void Wrapper::pass_on(const siginfo_t& info) {
  const int signal = info.si_signo;
  const bool sent = info.si_code <= 0;
  if (!sent && signal == SIGCHLD) return;
  const bool to_group = went_to_group(info);
  const pid_t group = ::getpgid(child_);
  if (signal == SIGINT || signal == SIGTERM) {
    const bool handled = read_stat(child_).value_or(ProcStat()).catches(signal);
    cancellation_ = {signal, BootClock::now(), to_group ? group : cancellation_.group,
                     handled || cancellation_.relayed};
  }
  if (sent && info.si_pid == child_) return;
  if (group == child_ && (to_group || signal == SIGCONT)) {
    ::kill(-child_, signal);
  } else if (info.si_code == SI_QUEUE) {
    ::sigqueue(child_, signal, info.si_value);
  } else if (!to_group) {
    ::kill(child_, signal);
  }
}

std::optional<int> Wrapper::collect_child(bool asked_to_stop) {
  int status = 0;
  for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0;) {
    if (pid == witness_ && !WIFSTOPPED(status)) witness_ = -1;
    if (pid != child_) continue;
    if (!WIFSTOPPED(status)) return status;
    // Whoever sent SIGSTOP to the child alone will continue it alone, too.
    const bool by_job_control = asked_to_stop || is_job_stop(WSTOPSIG(status));
    if (by_job_control && !is_pending(SIGCONT)) succumb_to(WSTOPSIG(status));
  }
  return std::nullopt;
}

std::optional<int> Wrapper::wait(BootTime deadline) {
  BootTime witness_due = BootClock::now() + kWitnessAfter;
  bool asked_to_stop = false;
  std::optional<int> status;
  while (!(status = collect_child(asked_to_stop)) && BootClock::now() < deadline) {
    if (BootClock::now() >= witness_due) {
      start_witness();
      witness_due = BootTime::max();
    }
    const BootTime now = BootClock::now();
    const std::optional<siginfo_t> info =
        await_signal(std::min({deadline, witness_due, now + std::chrono::hours(24)}) - now);
    if (!info) continue;
    asked_to_stop = is_job_stop(info->si_signo) || (asked_to_stop && info->si_signo != SIGCONT);
    pass_on(*info);
  }
  // A signal to the group can end the child before this process has taken its own copy.
  for (const int signal : {SIGINT, SIGTERM}) {
    if (!status || !is_pending(signal)) continue;
    siginfo_t info{};
    sigset_t one;
    ::sigemptyset(&one);
    ::sigaddset(&one, signal);
    ::sigwaitinfo(&one, &info);
    if (went_to_group(info)) cancellation_ = {signal, BootClock::now(), ::getpgrp(), true};
  }
  end_witness();
  return status;
}

int Wrapper::end_child(Duration grace) {
  cancellation_ = {SIGTERM, BootClock::now(), 0,
                   read_stat(child_).value_or(ProcStat()).catches(SIGTERM)};
  ::kill(child_, SIGTERM);
  ::kill(child_, SIGCONT);
  if (const std::optional<int> status = wait(BootClock::now() + grace)) return *status;
  ::kill(child_, SIGKILL);
  // One that is stuck, or that runs as another user, must not hold the job up.
  return wait(BootClock::now() + std::chrono::seconds(3)).value_or(W_EXITCODE(0, SIGKILL));
}

}  // namespace orphan::ctl

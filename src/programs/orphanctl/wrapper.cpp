#include "wrapper.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "exchange.h"

namespace orphan::ctl {
namespace {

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

// Whether the terminal sent it to the whole process group.
bool went_to_group(const siginfo_t& info) {
  const int signal = info.si_signo;
  if (info.si_code != SI_KERNEL) return false;
  // A hang-up goes to the session's leader alone.
  if (signal == SIGHUP || signal == SIGCONT) return ::getsid(0) != ::getpid();
  return signal == SIGINT || signal == SIGQUIT || signal == SIGWINCH || is_job_stop(signal);
}

// The child has not been waited for, so its pid, and a group of that number, are still its own.
void pass_on(const siginfo_t& info, pid_t child) {
  const int signal = info.si_signo;
  const bool sent = info.si_code <= 0;
  if (sent ? info.si_pid == child : signal == SIGCHLD) return;
  const bool own_group = ::getpgid(child) == child;
  if (own_group && (went_to_group(info) || signal == SIGCONT)) {
    ::kill(-child, signal);
  } else if (info.si_code == SI_QUEUE) {
    ::sigqueue(child, signal, info.si_value);
  } else if (!went_to_group(info)) {
    ::kill(child, signal);
  }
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

Result<pid_t> Wrapper::start(const std::function<int()>& body) const {
  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  if (child < 0) return errno_error("cannot fork");
  if (child > 0) return child;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != parent) std::raise(SIGKILL);
  std::signal(SIGCHLD, on_child_);
  ::sigprocmask(SIG_SETMASK, &mask_, nullptr);
  ::_exit(body());
}

int Wrapper::wait_for(pid_t child) const {
  bool asked_to_stop = false;
  while (true) {
    int status = 0;
    for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0;) {
      if (pid != child) continue;
      if (!WIFSTOPPED(status)) return status;
      // Whoever sent SIGSTOP to the child alone will continue it alone, too.
      const bool by_job_control = asked_to_stop || is_job_stop(WSTOPSIG(status));
      if (by_job_control && !is_pending(SIGCONT)) succumb_to(WSTOPSIG(status));
    }
    const std::optional<siginfo_t> info = await_signal(std::chrono::hours(24));
    if (!info) continue;
    asked_to_stop = is_job_stop(info->si_signo) || (asked_to_stop && info->si_signo != SIGCONT);
    pass_on(*info, child);
  }
}

}  // namespace orphan::ctl

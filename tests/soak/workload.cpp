#include "workload.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <random>
#include <stdexcept>
#include <thread>

#include "../e2e/fixture/sandbox.h"

namespace soak {
namespace {

constexpr int kLaunchers = 3;
constexpr int kMostAlive = 600;  // Of leaks, and of bystanders.
constexpr int kFirstPid = 300;
constexpr int kLastPid = 3000;  // Past this, the namespace starts again from kFirstPid.
constexpr int kUnharmed = 42;   // The exit code of a bystander that lived its whole life.
constexpr int kLongestLifeMs = 2500;
constexpr int kLeakLifeMs = 1'800'000;

class Launcher {
 public:
  Launcher(Books& books, uint64_t seed) : books_(books), random_(seed) {}

  void run() {
    while (!books_.finished) {
      if (books_.forks >= books_.allowance) {
        ::usleep(2000);
        continue;
      }
      const pid_t root = start([this] { play_root(); });
      ::waitpid(root, nullptr, 0);
      if (root > kLastPid) {
        e2e::write_text("/proc/sys/kernel/ns_last_pid", std::to_string(kFirstPid));
      }
    }
  }

 private:
  int pick(int choices) { return static_cast<int>(random_() % choices); }

  void must(bool worked, const char* action) {
    if (worked) return;
    std::perror(action);
    ++books_.faults;
    ::_exit(1);
  }

  template <typename Body>
  pid_t start(Body body) {
    const uint64_t seed = random_();
    const pid_t pid = ::fork();
    must(pid >= 0, "fork");
    if (pid == 0) {
      random_.seed(seed);
      body();
      ::_exit(0);
    }
    ++books_.forks;
    if (std::exchange(books_.used[pid], true)) ++books_.reused_pids;
    return pid;
  }

  // Returns when the child, and all that it starts, has taken up its role or ended.
  template <typename Body>
  pid_t start_and_await(Body body) {
    int ends[2];
    must(::pipe2(ends, O_CLOEXEC) == 0, "pipe");
    const pid_t pid = start(body);
    ::close(ends[1]);
    char unused = 0;
    must(::read(ends[0], &unused, 1) == 0, "read");
    ::close(ends[0]);
    return pid;
  }

  [[noreturn]] void stay(Role role, bool exec) {
    books_.role[::getpid()] = role;
    ++(role == Role::kLeak ? books_.leaks : books_.bystanders);
    const int life = role == Role::kLeak ? kLeakLifeMs : pick(kLongestLifeMs);
    if (exec) {
      ::execl("/run/bin/act", "act", "sleep", std::to_string(life).c_str(), "exit",
              std::to_string(kUnharmed).c_str(), nullptr);
      must(false, "exec");
    }
    ::closefrom(3);
    ::usleep(life * 1000);
    ::_exit(kUnharmed);
  }

  [[noreturn]] void stay(Role role) { stay(role, pick(2) == 0); }

  [[noreturn]] void fail() {
    ++books_.failures;
    constexpr int kSignals[] = {SIGKILL, SIGTERM, SIGINT, SIGUSR1};
    const int how = pick(8);
    if (how < 4) ::raise(kSignals[how]);
    if (how == 4) std::thread([] { ::_exit(1); }).join();
    ::_exit(1 + pick(255));
  }

  void be_leak(int depth) {
    switch (pick(8)) {
      case 0:
        ::setpgid(0, 0);
        break;
      case 1:
        std::signal(SIGTERM, SIG_IGN);
        break;
      case 2:
        if (depth < 3) start_and_await([&] { be_leak(depth + 1); });
        break;
      case 3:
        start_and_await([this] { detach_and_stay(); });
        break;
      case 4:
        be_coprocess();
      default:
        break;
    }
    stay(Role::kLeak);
  }

  [[noreturn]] void be_coprocess() {
    int in[2], out[2];
    must(::pipe2(in, O_CLOEXEC) == 0 && ::pipe2(out, O_CLOEXEC) == 0, "pipe");
    ::dup2(in[0], STDIN_FILENO);
    ::dup2(out[1], STDOUT_FILENO);
    ::setsid();
    stay(Role::kLeak, true);
  }

  void detach_and_stay() {
    std::signal(SIGTERM, SIG_DFL);
    ::setsid();
    stay(Role::kBystander);
  }

  void leave_bystander() {
    switch (pick(4)) {
      case 0:
        start_and_await([this] { detach_and_stay(); });
        break;
      case 1:
        start_and_await([this] {
          std::signal(SIGHUP, SIG_IGN);
          stay(Role::kBystander);
        });
        break;
      case 2:
        start_and_await([this] {
          ::setenv("ORPHAND_KEEP", "1", 1);
          stay(Role::kBystander, true);
        });
        break;
      default:
        ::waitpid(start([this] { start_and_await([this] { stay(Role::kBystander); }); }), nullptr,
                  0);
    }
  }

  void play_root() {
    const bool room = books_.live_leaks() < kMostAlive && books_.live_bystanders() < kMostAlive;
    const int kind = room ? pick(20) : 19;
    if (kind < 3) {  // A failure that leaves leaks, bystanders or both.
      if (kind != 0) leave_bystander();
      for (int left = kind == 1 ? 0 : 1 + pick(3); left > 0; --left) {
        start_and_await([this] { be_leak(0); });
      }
      fail();
    } else if (kind == 3) {  // A success that leaves what would otherwise be a leak.
      start_and_await([this] { stay(Role::kBystander); });
    } else if (kind == 4) {  // A failure inside a success, beside a process that is not its own.
      start_and_await([this] { stay(Role::kBystander); });
      ::waitpid(start([this] {
                  start_and_await([this] { be_leak(0); });
                  fail();
                }),
                nullptr, 0);
    } else {  // Nothing is left for long, though the child may end just before or after the root.
      const pid_t child = start([] {});
      if (pick(4) != 0) ::waitpid(child, nullptr, 0);
      if (pick(2) == 0) fail();
    }
  }

  Books& books_;
  std::minstd_rand random_;
};

void enter_ending(Books& books, const siginfo_t& end) {
  const Role role = std::exchange(books.role[end.si_pid], Role::kNone);
  const bool signalled = end.si_code != CLD_EXITED;
  if (role == Role::kLeak && signalled) ++books.leaks_reaped;
  if (role != Role::kBystander) return;
  if (signalled) std::fprintf(stderr, "pid %d was sent signal %d\n", end.si_pid, end.si_status);
  ++(signalled ? books.wrongful_kills : books.bystanders_unharmed);
}

void collect(Books& books, uint64_t seed) {
  const int null = ::open("/dev/null", O_RDWR);
  ::dup2(null, STDIN_FILENO);
  ::dup2(null, STDOUT_FILENO);
  ::closefrom(3);
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::mt19937_64 seeds(seed);
  for (int i = 0; i < kLaunchers; ++i) {
    Launcher launcher(books, seeds());
    if (::fork() != 0) continue;
    launcher.run();
    ::_exit(0);
  }
  // The pid stays taken until its entry has been read.
  for (siginfo_t end{}; ::waitid(P_ALL, 0, &end, WEXITED | WNOWAIT) == 0;) {
    enter_ending(books, end);
    ::waitpid(end.si_pid, nullptr, 0);
  }
}

}  // namespace

Books& open_books() {
  void* memory =
      ::mmap(nullptr, sizeof(Books), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::runtime_error("cannot map the books");
  return *static_cast<Books*>(memory);
}

e2e::Process start_workload(Books& books, uint64_t seed) {
  e2e::require_sandbox();
  std::fflush(nullptr);
  const pid_t pid = ::fork();
  if (pid < 0) throw std::runtime_error("cannot fork");
  if (pid == 0) {
    collect(books, seed);
    ::_exit(0);
  }
  return {"the workload", pid};
}

}  // namespace soak

// Builds trees of sleeping processes.
//   tree wide|deep COUNT orphand|pdeathsig TRIALS
//       Times a root's SIGKILL to the death of the last of its COUNT descendants, and prints the
//       median and the longest. The third word says who is to send them SIGTERM.
//   tree as UID wide ...
//       The same, as that user.
//   tree crowd COUNT
//       Kills a root that has COUNT children, each in a session of its own, and leaves them.
//
// Every descendant holds the write end of one pipe, and death is that pipe's end of file. This
// costs the same for any COUNT, and the observer takes no CPU from what it measures.

#include "common.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>

enum {
  MOST = 100000,
  PIPE_FD = 9,
  PATIENCE_MS = 120000,
  LIFETIME_SECONDS = 600,
  SETTLE_MICROSECONDS = 5000,
};

static char* self;

static _Noreturn void rest(void) {
  alarm(LIFETIME_SECONDS);
  for (;;) pause();
}

static _Noreturn void be_member(const char* killer) {
  if (strcmp(killer, "pdeathsig") == 0 && prctl(PR_SET_PDEATHSIG, SIGTERM)) err(1, "prctl");
  if (write(PIPE_FD, "", 1) != 1) err(1, "cannot report");
  rest();
}

// Each level execs. A chain of plain forks shares memory, which the kernel frees in quadratic time.
static void extend_chain(int levels, char* killer) {
  char count[16];
  snprintf(count, sizeof count, "%d", levels);
  if (levels > 0) must_spawn((char*[]){self, "link", count, killer, NULL}, NULL);
}

// Returns the read end of the pipe in the parent, and -1 in the child, which has the write end.
static int fork_with_pipe(pid_t* child) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC)) err(1, "cannot make a pipe");
  *child = must_fork();
  if (*child != 0) {
    close(ends[1]);
    return ends[0];
  }
  const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
  if (null < 0 || dup2(ends[1], PIPE_FD) < 0) err(1, "cannot set up descriptors");
  for (int fd = 0; fd <= STDERR_FILENO; fd++) dup2(null, fd);
  close(null);
  close(ends[0]);
  close(ends[1]);
  return -1;
}

static ssize_t read_patiently(int fd, const char* what) {
  char block[4096];
  if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, PATIENCE_MS) != 1) {
    errx(1, "gave up waiting for %s", what);
  }
  return read(fd, block, sizeof block);
}

static void await_members(int fd, int count) {
  while (count > 0) {
    const ssize_t size = read_patiently(fd, "the tree to grow");
    if (size <= 0) errx(1, "the tree died while it grew");
    count -= (int)size;
  }
}

static void grow_wide(int count, const char* killer, bool detach) {
  for (int i = 0; i < count; i++) {
    if (must_fork() != 0) continue;
    if (detach) setsid();
    be_member(killer);
  }
}

static long long run_trial(bool deep, int count, char* killer) {
  pid_t root = 0;
  const int fd = fork_with_pipe(&root);
  if (fd < 0) {
    deep ? extend_chain(count, killer) : grow_wide(count, killer, false);
    close(PIPE_FD);
    rest();
  }
  await_members(fd, count);
  usleep(SETTLE_MICROSECONDS);

  const long long start = now_ns();
  if (kill(root, SIGKILL)) err(1, "cannot kill the root");
  if (read_patiently(fd, "the orphans to die") != 0) errx(1, "the tree was still growing");
  const long long elapsed = now_ns() - start;

  close(fd);
  int terminated = 0;
  for (int status = 0; wait(&status) > 0;) {
    terminated += WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM;
  }
  if (terminated != count) errx(1, "%d of %d orphans died of SIGTERM", terminated, count);
  return elapsed;
}

static int compare(const void* left, const void* right) {
  const long long difference = *(const long long*)left - *(const long long*)right;
  return (difference > 0) - (difference < 0);
}

static void run_trials(bool deep, int count, char* killer, int trials) {
  static long long times[MOST];
  if (prctl(PR_SET_CHILD_SUBREAPER, 1)) err(1, "cannot become a subreaper");
  for (int i = 0; i < trials; i++) times[i] = run_trial(deep, count, killer);
  qsort(times, trials, sizeof *times, compare);
  printf("{\"wall_ns\": %lld, \"longest_ns\": %lld}\n",
         (times[(trials - 1) / 2] + times[trials / 2]) / 2, times[trials - 1]);
}

static void leave_crowd(int count) {
  pid_t root = 0;
  const int fd = fork_with_pipe(&root);
  if (fd < 0) {
    grow_wide(count, "nobody", true);
    close(PIPE_FD);
    rest();
  }
  await_members(fd, count);
  if (kill(root, SIGKILL) || waitpid(root, NULL, 0) < 0) err(1, "cannot kill the root");
  printf("{\"processes\": %d}\n", count);
}

int main(int argc, char** argv) {
  self = argv[0];
  if (argc > 2 && strcmp(argv[1], "as") == 0) {
    if (setuid(parse_count(argv[2], MOST))) err(1, "cannot become uid %s", argv[2]);
    argc -= 2;
    argv += 2;
  }
  const char* mode = argc > 2 ? argv[1] : "";
  const bool deep = strcmp(mode, "deep") == 0;
  if (argc == 5 && (deep || strcmp(mode, "wide") == 0)) {
    run_trials(deep, parse_count(argv[2], MOST), argv[3], parse_count(argv[4], MOST));
  } else if (argc == 4 && strcmp(mode, "link") == 0) {
    extend_chain(parse_count(argv[2], MOST) - 1, argv[3]);
    be_member(argv[3]);
  } else if (argc == 3 && strcmp(mode, "crowd") == 0) {
    leave_crowd(parse_count(argv[2], MOST));
  } else {
    errx(2, "usage: tree [as UID] wide|deep COUNT orphand|pdeathsig TRIALS | tree crowd COUNT");
  }
  return 0;
}

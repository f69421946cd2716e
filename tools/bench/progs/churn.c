// Work that leaves nothing behind.
//   churn loop COUNT PROGRAM   spawns PROGRAM and waits for it, COUNT times
//   churn pairs COUNT          COUNT processes on all cores, as roots that each wait for one child;
//                              every other root and every other child fails
//   churn calls COUNT          makes COUNT system calls that do nothing

#include "common.h"

#include <sys/resource.h>

enum { MOST = 10000000 };

static long long cpu_ns(int who) {
  struct rusage usage;
  getrusage(who, &usage);
  return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000000LL +
         (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000LL;
}

static void run_pair(char* self, int index) {
  const int root_code = index & 1;
  const int child_code = index >> 1 & 1;
  const pid_t root = must_fork();
  if (root == 0) {
    expect_exit(must_spawn((char*[]){self, "exit", child_code ? "1" : "0", NULL}, NULL),
                child_code);
    _exit(root_code ? 3 : 0);
  }
  expect_exit(root, root_code ? 3 : 0);
}

static void run_pairs(char* self, int pairs) {
  const int workers = (int)sysconf(_SC_NPROCESSORS_ONLN);
  for (int worker = 0; worker < workers; worker++) {
    if (must_fork() != 0) continue;
    for (int index = worker; index < pairs; index += workers) run_pair(self, index);
    _exit(0);
  }
  for (int worker = 0; worker < workers; worker++) expect_exit(-1, 0);
}

int main(int argc, char** argv) {
  if (argc == 3 && strcmp(argv[1], "exit") == 0) return argv[2][0] == '1';
  const long long cpu_before = cpu_ns(RUSAGE_SELF);
  const long long start = now_ns();
  if (argc == 4 && strcmp(argv[1], "loop") == 0) {
    for (int left = parse_count(argv[2], MOST); left > 0; left--) {
      expect_exit(must_spawn(argv + 3, NULL), 0);
    }
  } else if (argc == 3 && strcmp(argv[1], "pairs") == 0) {
    run_pairs(argv[0], parse_count(argv[2], MOST) / 2);
  } else if (argc == 3 && strcmp(argv[1], "calls") == 0) {
    for (int left = parse_count(argv[2], MOST); left > 0; left--) getppid();
  } else {
    errx(2, "usage: churn loop COUNT PROGRAM | churn pairs COUNT | churn calls COUNT");
  }
  printf("{\"wall_ns\": %lld, \"cpu_ns\": %lld}\n", now_ns() - start,
         cpu_ns(RUSAGE_SELF) + cpu_ns(RUSAGE_CHILDREN) - cpu_before);
  return 0;
}

// Usage: strays COUNT wide|deep|failures
// Leaves COUNT sleeping processes to be adopted: side by side, as a chain, or each by a launcher of
// its own that fails. They keep this process's stdio and POSIX session.

#include "common.h"

#include <signal.h>
#include <sys/prctl.h>

enum { MOST = 1000000, LIFETIME_SECONDS = 600, AT_ONCE = 50 };

static _Noreturn void rest(void) {
  _exit((int)sleep(LIFETIME_SECONDS));
}

// Each link forks the next, and the last one tells the first process that the chain is whole.
static void leave_chain(int count) {
  int ends[2];
  if (pipe(ends)) err(1, "cannot make a pipe");
  int depth = 0;
  while (depth < count && must_fork() == 0) depth++;
  close(ends[1]);
  char nothing = 0;
  if (depth == 0 && read(ends[0], &nothing, 1) == 0) return;
  close(ends[0]);
  rest();
}

// The next few launchers start when the children of the last few have been reaped.
static void fail_in_turn(int count) {
  if (prctl(PR_SET_CHILD_SUBREAPER, 1)) err(1, "cannot become a subreaper");
  for (int left = count; left > 0; left--) {
    if (must_fork() == 0) {
      if (must_fork() == 0) rest();
      raise(SIGKILL);
    }
    if (left % AT_ONCE != 1) continue;
    while (wait(NULL) > 0) continue;
  }
}

int main(int argc, char** argv) {
  if (argc != 3) errx(2, "usage: strays COUNT wide|deep|failures");
  const int count = parse_count(argv[1], MOST);
  if (strcmp(argv[2], "deep") == 0) {
    leave_chain(count);
  } else if (strcmp(argv[2], "failures") == 0) {
    fail_in_turn(count);
  } else {
    for (int left = count; left > 0; left--) {
      if (must_fork() == 0) rest();
    }
  }
  return 0;
}

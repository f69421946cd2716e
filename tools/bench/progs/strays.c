// Usage: strays COUNT
// Leaves COUNT sleeping children to be adopted. They keep this process's stdio and POSIX session.

#include "common.h"

enum { MOST = 100000, LIFETIME_SECONDS = 600 };

int main(int argc, char** argv) {
  if (argc != 2) errx(2, "usage: strays COUNT");
  for (int left = parse_count(argv[1], MOST); left > 0; left--) {
    if (must_fork() == 0) return (int)sleep(LIFETIME_SECONDS);
  }
  return 0;
}

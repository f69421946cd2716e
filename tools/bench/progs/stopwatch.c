// Usage: stopwatch OUTPUT COMMAND...
// Times COMMAND, which must succeed, with its standard output in the file OUTPUT.

#include "common.h"

#include <fcntl.h>

int main(int argc, char** argv) {
  if (argc < 3) errx(2, "usage: stopwatch OUTPUT COMMAND...");
  const int output = open(argv[1], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  if (output < 0) err(1, "cannot create %s", argv[1]);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  const long long start = now_ns();
  expect_exit(must_spawn(argv + 2, &actions), 0);
  printf("{\"wall_ns\": %lld}\n", now_ns() - start);
  return 0;
}

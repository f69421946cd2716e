// What the timed programs share. Each prints its figures as one JSON object.
#pragma once

#include <err.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static inline long long now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static inline int parse_count(const char* text, long most) {
  char* end = NULL;
  const long count = strtol(text, &end, 10);
  if (*end || count < 1 || count > most) errx(2, "'%s' is not a count from 1 to %ld", text, most);
  return (int)count;
}

static inline pid_t must_fork(void) {
  const pid_t pid = fork();
  if (pid < 0) err(1, "cannot fork");
  return pid;
}

static inline pid_t must_spawn(char* const argv[], const posix_spawn_file_actions_t* actions) {
  pid_t pid = 0;
  const int code = posix_spawnp(&pid, argv[0], actions, NULL, argv, environ);
  if (code) errx(1, "cannot run %s: %s", argv[0], strerror(code));
  return pid;
}

static inline void expect_exit(pid_t pid, int code) {
  int status = 0;
  if (waitpid(pid, &status, 0) < 0) err(1, "cannot wait for %d", pid);
  if (!WIFEXITED(status) || WEXITSTATUS(status) != code) {
    errx(1, "a child ended with wait status %#x, not exit %d", status, code);
  }
}

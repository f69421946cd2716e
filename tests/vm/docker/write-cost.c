// Prints the nanoseconds that one small write to a connected Unix socket takes.
// Usage: write-cost [PATH]   With a path the socket has a name, as a database's or D-Bus's has.

#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum { BATCHES = 200, WRITES = 100, BYTES = 64 };

static void require(int condition, const char* action) {
  if (condition) return;
  perror(action);
  exit(1);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void connect_by_name(const char* path, int ends[2]) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
  const int listener = socket(AF_UNIX, SOCK_STREAM, 0);
  ends[0] = socket(AF_UNIX, SOCK_STREAM, 0);
  require(bind(listener, (void*)&address, sizeof(address)) == 0 && listen(listener, 1) == 0 &&
              connect(ends[0], (void*)&address, sizeof(address)) == 0,
          path);
  ends[1] = accept(listener, NULL, NULL);
  unlink(path);
}

int main(int argc, char** argv) {
  int ends[2];
  if (argc > 1) {
    connect_by_name(argv[1], ends);
  } else {
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "socketpair");
  }
  // The fastest batch is the one that the host interrupted least.
  char data[BYTES] = {0};
  double best = 0;
  for (int batch = 0; batch < BATCHES; batch++) {
    double writing = now();
    for (int i = 0; i < WRITES; i++) require(write(ends[0], data, BYTES) == BYTES, "write");
    writing = now() - writing;
    for (int i = 0; i < WRITES; i++) require(read(ends[1], data, BYTES) == BYTES, "read");
    if (batch == 0 || writing < best) best = writing;
  }
  printf("%.0f\n", best / WRITES);
  return 0;
}

// Usage: wedge FILE
// Makes reads of its own /proc/PID/cmdline and environ hang, as a dead file server can. FILE must
// be on hungfs. It maps the file, creates ./mapped and waits for ./hang. One thread then waits for
// the file's page while it holds the memory lock for reading, and another asks for that lock for
// writing. Every later reader queues behind the writer, until hungfs ends.
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { kLifetimeSeconds = 900, kPageBytes = 4096 };

static void await_file(const char* name) {
  while (access(name, F_OK) < 0) usleep(20000);
}

// An ordinary page fault would let go of the lock while it waits. One through this file does not.
static void* fault_in(void* page) {
  const int memory = open("/proc/self/mem", O_RDONLY);
  await_file("hang");
  char byte;
  if (pread(memory, &byte, 1, (off_t)(uintptr_t)page) == 1) fputs("wedge: no hang\n", stderr);
  return NULL;
}

int main(int argc, char** argv) {
  alarm(kLifetimeSeconds);
  const int file = argc == 2 ? open(argv[1], O_RDONLY) : -1;
  void* page = mmap(NULL, kPageBytes, PROT_READ, MAP_PRIVATE, file, 0);
  pthread_t thread;
  if (page == MAP_FAILED || pthread_create(&thread, NULL, fault_in, page) != 0) {
    perror("wedge: cannot map the file");
    return 1;
  }
  close(creat("mapped", 0644));
  await_file("held");
  munmap(page, kPageBytes);
  pause();
}

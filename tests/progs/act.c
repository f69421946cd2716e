// Acts out a process tree that its arguments describe, step by step:
//
//   act child [ setsid as worker idle ] await worker exit 1
//
// A process exits 0 after its last step, 99 if a step fails, and by SIGALRM after 15 minutes.
//
//   child [ STEPS ]     fork                      exit CODE         end the process
//   thread [ STEPS ]    start a thread            thread-exit CODE  end this thread alone
//   repeat N [ STEPS ]  do them N times           raise SIGNAL      signal itself
//   as NAME             exec the remaining steps  kill NAME SIGNAL  signal another
//   name NAME           rename, without exec      ignore SIGNAL
//   run COMMAND...      exec another program      default SIGNAL
//   ready               write NAME.pid            trap SIGNAL       note it and go on
//   idle                ready, then sleep         signalled         wait for a trapped signal
//   await NAME          wait for NAME.pid         note TEXT         add "NAME TEXT" to ./events
//   until FILE          wait for a file           write FILE TEXT
//   wait                wait for all children     sleep MILLISECONDS
//   setsid, setpgid, subreaper, uid UID, env NAME=VALUE, chdir DIR, open FILE, stat FILE
//   fill MEGABYTES      take that much memory, in small pages, which are slow to free
//   spin                ready, then use a CPU for ever
//   pidns               later children go into a new PID namespace
//   userns              go into a new user namespace
//   collect             ready, then wait for children for ever, as an init does
//   chain N             fork and exec N deep; the last one goes on, the others idle
//   hop N CODE          change pid N times, by fork and exit
//   pipe-in, pipe-out, socket-io   connect the next child's stdin, stdout or both to this process
//   feed TEXT           write to that child's stdin
//   pipe-on             make that pipe the stdout of the child after it
//   drain FILE          copy stdin to a file
//   null                put stdin, stdout and stderr on /dev/null
//   listen PORT, serve PATH, connect PATH   a TCP listener; a Unix listener; a Unix client
//   dial PORT           connect over TCP; `hang-up` closes that connection, and `send` writes to it
//   accept              accept on the last listener, and copy what comes to stdout
//   create FILE         make a new file the connection, for `send`
//   while FILE [ STEPS ]  do them every 20 ms for as long as the file exists
//   ask LINE            send a line on that connection and print the reply
//   udp PORT, serve-udp PORT   make a UDP socket the connection; `emit` and `receive` use send(2)
//                       and recv(2) on it, which the kernel's count of bytes leaves out
//   attach FILE         make a FIFO or a terminal the connection
//   map FILE            map a new file and close it; `dirty` writes to its next page
//   flock FILE, lockf FILE   wait for a lock of either kind
//   timeout KIND MS     wait in poll, select, epoll or futex, or for a timerfd or an alarm
//   reread              ready, then read the connection or stdin for ever, whatever comes
//   want PORT           try to bind a TCP port, and go on either way
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kLifetimeSeconds = 900, kStepFailed = 99 };

struct steps {
  char **next, **end;
};

static const char* name;
static volatile sig_atomic_t trapped;
static int child_in = -1, child_out = -1, feeder = -1, connection = -1, server = -1;

static void perform(struct steps steps);

static int check(int result, const char* what) {
  if (result >= 0) return result;
  dprintf(STDERR_FILENO, "act: %s: %s: %s\n", name, what, strerror(errno));
  _exit(kStepFailed);
}

static void refuse(const char* what) {
  errno = EINVAL;
  check(-1, what);
}

static char* word(struct steps* steps) {
  if (steps->next == steps->end) refuse("a step lacks its argument");
  return *steps->next++;
}

static int number(struct steps* steps) {
  return (int)strtol(word(steps), NULL, 10);
}

static int signal_number(struct steps* steps) {
  const char* wanted = word(steps);
  for (int i = 1; i < 32; ++i) {
    if (strcmp(sigabbrev_np(i), wanted) == 0) return i;
  }
  refuse(wanted);
  return 0;
}

static struct steps block(struct steps* steps) {
  if (strcmp(word(steps), "[") != 0) refuse("expected [");
  char** first = steps->next;
  for (int depth = 1; depth > 0;) {
    const char* next = word(steps);
    depth += (strcmp(next, "[") == 0) - (strcmp(next, "]") == 0);
  }
  return (struct steps){first, steps->next - 1};
}

static void put(const char* path, int flags, const char* first, const char* second) {
  char line[512];
  const int size = snprintf(line, sizeof line, "%s%s%s\n", first, *second ? " " : "", second);
  const mode_t mask = umask(0);
  const int file = check(open(path, O_WRONLY | O_CREAT | flags, 0666), path);
  umask(mask);
  check(write(file, line, size), path);
  close(file);
}

static void note(const char* text) {
  put("events", O_APPEND, name, text);
}

// Written out by `trap`, because a handler may not format.
static char trap_notes[NSIG][128];

static void on_signal(int number) {
  const mode_t mask = umask(0);
  const int file = open("events", O_WRONLY | O_CREAT | O_APPEND, 0666);
  umask(mask);
  if (write(file, trap_notes[number], strlen(trap_notes[number])) < 0) _exit(kStepFailed);
  close(file);
  trapped = 1;
}

static void trap(int number) {
  snprintf(trap_notes[number], sizeof *trap_notes, "%s SIG%s\n", name, sigabbrev_np(number));
  signal(number, on_signal);
}

// It must not poll: under emulation, that takes enough of a CPU to count as busy.
static void await_trapped_signal(void) {
  sigset_t all, before;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &before);
  while (!trapped) sigsuspend(&before);
  sigprocmask(SIG_SETMASK, &before, NULL);
}

static const char* pid_file(const char* owner) {
  static __thread char path[256];
  snprintf(path, sizeof path, "%s.pid", owner);
  return path;
}

// The pid is the one that the test sees, even from a namespace below the test's.
static void ready(void) {
  char pid[16] = "";
  if (readlink("/run/proc/self", pid, sizeof pid - 1) < 0) sprintf(pid, "%d", getpid());
  // The kernel counts a write after others can see it, which could be after the daemon's first
  // look.
  char draft[sizeof pid + 8];
  snprintf(draft, sizeof draft, ".%s.new", pid);
  put(draft, O_TRUNC, pid, "");
  check(rename(draft, pid_file(name)), name);
}

static void until(const char* path, off_t size) {
  struct stat info;
  for (int pause = 1000; stat(path, &info) < 0 || info.st_size < size;) {
    usleep(pause);
    if (pause < 50000) pause *= 2;
  }
}

static int pid_of(const char* owner) {
  until(pid_file(owner), 1);
  char text[16] = "";
  const int file = check(open(pid_file(owner), O_RDONLY), owner);
  check(read(file, text, sizeof text - 1), owner);
  close(file);
  return (int)strtol(text, NULL, 10);
}

static void rest(void) {
  for (;;) pause();
}

static bool forked(void) {
  if (check(fork(), "fork") != 0) return false;
  alarm(kLifetimeSeconds);
  return true;
}

// Execs `program` with `head`, which ends in NULL, followed by the remaining steps.
static void become(const char* program, const char* const* head, struct steps steps) {
  const char** all = calloc(steps.end - steps.next + 4, sizeof *all);
  const char** out = all;
  while (*head) *out++ = *head++;
  while (steps.next < steps.end) *out++ = *steps.next++;
  check(execvp(program, (char**)all), program);
}

static void start_child(struct steps steps) {
  if (forked()) {
    if (child_in >= 0) dup2(child_in, STDIN_FILENO);
    if (child_out >= 0) dup2(child_out, STDOUT_FILENO);
    closefrom(3);
    child_in = child_out = -1;
    perform(steps);
    _exit(0);
  }
  if (child_in >= 0) close(child_in);
  if (child_out >= 0 && child_out != child_in) close(child_out);
  child_in = child_out = -1;
}

static void* thread_main(void* steps) {
  perform(*(struct steps*)steps);
  return NULL;
}

static void start_thread(struct steps steps) {
  struct steps* copy = malloc(sizeof *copy);
  *copy = steps;
  pthread_t thread;
  errno = pthread_create(&thread, NULL, thread_main, copy);
  check(-errno, "thread");
}

// Each link execs: the kernel's cost for a chain of plain forks grows with the square of its depth.
static void chain(int links, struct steps steps) {
  if (links == 0) return;
  if (!forked()) rest();
  char left[16];
  sprintf(left, "%d", links - 1);
  become("/proc/self/exe", (const char*[]){name, "chain", left, NULL}, steps);
}

static void fill(size_t bytes) {
  check(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0), "fill");
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
  if (mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED) check(-1, "fill");
}

static void copy(int from, int to) {
  char buffer[4096];
  for (int size; (size = check(read(from, buffer, sizeof buffer), "read")) > 0;) {
    check(write(to, buffer, size), "write");
  }
}

static void listen_on(int family, const void* address, socklen_t size) {
  server = check(socket(family, SOCK_STREAM, 0), "socket");
  check(bind(server, address, size), "bind");
  check(listen(server, 64), "listen");
}

// A leading @ names an abstract socket.
static socklen_t unix_address(struct sockaddr_un* address, const char* path) {
  *address = (struct sockaddr_un){.sun_family = AF_UNIX};
  strncpy(address->sun_path, path, sizeof address->sun_path - 1);
  if (*path == '@') address->sun_path[0] = '\0';
  return sizeof address->sun_family + strlen(path);
}

#define STEP(text) if (strcmp(step, text) == 0)

static bool tree_step(const char* step, struct steps* steps) {
  STEP("child") return start_child(block(steps)), true;
  STEP("thread") return start_thread(block(steps)), true;
  STEP("name") return name = word(steps), true;
  STEP("exit") _exit(number(steps));
  STEP("thread-exit") syscall(SYS_exit, number(steps));
  STEP("setsid") return check(setsid(), step), true;
  STEP("setpgid") return check(setpgid(0, 0), step), true;
  STEP("subreaper") return check(prctl(PR_SET_CHILD_SUBREAPER, 1), step), true;
  STEP("pidns") return check(unshare(CLONE_NEWPID), step), true;
  STEP("userns") return check(unshare(CLONE_NEWUSER), step), true;
  STEP("uid") return check(setuid(number(steps)), step), true;
  STEP("fill") return fill((size_t)number(steps) << 20), true;
  STEP("env") return putenv(word(steps)), true;
  STEP("as") become("/proc/thread-self/exe", (const char*[]){NULL}, *steps);
  STEP("run") become(*steps->next, (const char*[]){NULL}, *steps);
  STEP("chain") {
    const int links = number(steps);
    return chain(links, *steps), true;
  }
  STEP("repeat") {
    const int times = number(steps);
    const struct steps body = block(steps);
    for (int i = 0; i < times; ++i) perform(body);
    return true;
  }
  STEP("while") {
    const char* path = word(steps);
    for (const struct steps body = block(steps); access(path, F_OK) == 0; usleep(20000))
      perform(body);
    return true;
  }
  STEP("hop") {
    const int times = number(steps), code = number(steps);
    for (int i = 0; i < times; ++i) {
      if (!forked()) _exit(code);
    }
    return true;
  }
  return false;
}

static bool waiting_step(const char* step, struct steps* steps) {
  STEP("ready") return ready(), true;
  STEP("idle") ready(), rest();
  STEP("await") return pid_of(word(steps)), true;
  STEP("until") return until(word(steps), 0), true;
  STEP("sleep") return usleep(number(steps) * 1000), true;
  STEP("wait") {
    while (wait(NULL) > 0 || errno == EINTR) continue;
    return true;
  }
  STEP("spin") {
    for (ready();;) continue;
  }
  STEP("collect") {
    signal(SIGCHLD, SIG_IGN);
    ready(), rest();
  }
  STEP("signalled") return await_trapped_signal(), true;
  return false;
}

static bool signal_step(const char* step, struct steps* steps) {
  STEP("ignore") return signal(signal_number(steps), SIG_IGN), true;
  STEP("default") return signal(signal_number(steps), SIG_DFL), true;
  STEP("trap") return trap(signal_number(steps)), true;
  STEP("raise") return raise(signal_number(steps)), true;
  STEP("kill") {
    const int pid = pid_of(word(steps));
    return check(kill(pid, signal_number(steps)), step), true;
  }
  return false;
}

static bool file_step(const char* step, struct steps* steps) {
  struct stat info;
  STEP("note") return note(word(steps)), true;
  STEP("chdir") return check(chdir(word(steps)), step), true;
  STEP("open") return check(open(word(steps), O_RDONLY), step), true;
  STEP("stat") return check(stat(word(steps), &info), step), true;
  STEP("drain") return copy(STDIN_FILENO, check(creat(word(steps), 0666), step)), true;
  STEP("write") {
    const char* path = word(steps);
    return put(path, O_TRUNC, word(steps), ""), true;
  }
  STEP("null") {
    const int null = check(open("/dev/null", O_RDWR), step);
    for (int fd = 0; fd < 3; ++fd) dup2(null, fd);
    return close(null), true;
  }
  return false;
}

static bool channel_step(const char* step, struct steps* steps) {
  int ends[2];
  struct sockaddr_un path;
  STEP("pipe-in") return check(pipe(ends), step), child_in = ends[0], feeder = ends[1], true;
  STEP("pipe-out") return check(pipe(ends), step), child_out = ends[1], true;
  STEP("pipe-on") return child_out = feeder, true;
  STEP("feed") return check(dprintf(feeder, "%s", word(steps)), step), true;
  STEP("socket-io") {
    check(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), step);
    return child_in = child_out = ends[0], feeder = ends[1], true;
  }
  STEP("listen") {
    const struct sockaddr_in port = {AF_INET, htons(number(steps)), {htonl(INADDR_LOOPBACK)}, {0}};
    return listen_on(AF_INET, &port, sizeof port), true;
  }
  STEP("serve") return listen_on(AF_UNIX, &path, unix_address(&path, word(steps))), true;
  STEP("connect") {
    connection = check(socket(AF_UNIX, SOCK_STREAM, 0), step);
    const socklen_t size = unix_address(&path, word(steps));
    return check(connect(connection, (struct sockaddr*)&path, size), step), true;
  }
  STEP("dial") {
    const struct sockaddr_in port = {AF_INET, htons(number(steps)), {htonl(INADDR_LOOPBACK)}, {0}};
    connection = check(socket(AF_INET, SOCK_STREAM, 0), step);
    return check(connect(connection, (const struct sockaddr*)&port, sizeof port), step), true;
  }
  STEP("accept") {
    const int client = check(accept(server, NULL, NULL), step);
    return copy(client, STDOUT_FILENO), close(client), true;
  }
  STEP("create") return connection = check(creat(word(steps), 0666), step), true;
  STEP("send") return check(write(connection, ".", 1), step), true;
  STEP("hang-up") return close(connection), true;
  STEP("ask") {
    check(dprintf(connection, "%s\n", word(steps)), step);
    return copy(connection, STDOUT_FILENO), true;
  }
  return false;
}

static void time_out(const char* step, int milliseconds) {
  const struct timespec length = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
  struct timeval coarse = {length.tv_sec, length.tv_nsec / 1000};
  struct epoll_event event;
  unsigned long long word = 0;
  STEP("poll") poll(NULL, 0, milliseconds);
  STEP("select") select(0, NULL, NULL, NULL, &coarse);
  STEP("epoll") epoll_wait(check(epoll_create1(0), step), &event, 1, milliseconds);
  STEP("futex") syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &length);
  STEP("timerfd") {
    const int timer = check(timerfd_create(CLOCK_REALTIME, 0), step);
    check(timerfd_settime(timer, 0, &(struct itimerspec){.it_value = length}, NULL), step);
    check(read(timer, &word, sizeof word), step);
  }
  STEP("alarm") {
    trap(SIGALRM);
    check(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = coarse}, NULL), step);
    await_trapped_signal();
  }
}

// Work and waits that are easy to overlook.
static bool quiet_step(const char* step, struct steps* steps) {
  enum { kMappedBytes = 1 << 30, kPageBytes = 1 << 16 };
  static char* mapped;
  char byte = 0;
  if (strcmp(step, "udp") == 0 || strcmp(step, "serve-udp") == 0 || strcmp(step, "want") == 0) {
    const struct sockaddr_in port = {AF_INET, htons(number(steps)), {htonl(INADDR_LOOPBACK)}, {0}};
    const struct sockaddr* address = (const struct sockaddr*)&port;
    connection = check(socket(AF_INET, *step == 'w' ? SOCK_STREAM : SOCK_DGRAM, 0), step);
    STEP("want") return (void)bind(connection, address, sizeof port), true;
    STEP("udp") return check(connect(connection, address, sizeof port), step), true;
    return check(bind(connection, address, sizeof port), step), true;
  }
  STEP("emit") return (void)send(connection, ".", 1, 0), true;
  STEP("receive") return check(recv(connection, &byte, 1, 0), step), true;
  STEP("attach") return connection = check(open(word(steps), O_WRONLY | O_NOCTTY), step), true;
  STEP("map") {
    const int file = check(open(word(steps), O_RDWR | O_CREAT, 0666), step);
    check(ftruncate(file, kMappedBytes), step);
    mapped = mmap(NULL, kMappedBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    return close(file), true;
  }
  if (mapped != NULL && strcmp(step, "dirty") == 0) return *(mapped += kPageBytes) = 1, true;
  STEP("flock") return check(flock(open(word(steps), O_RDWR | O_CREAT, 0666), LOCK_EX), step), true;
  STEP("lockf")
  return check(lockf(open(word(steps), O_RDWR | O_CREAT, 0666), F_LOCK, 0), step), true;
  STEP("timeout") {
    const char* kind = word(steps);
    return time_out(kind, number(steps)), true;
  }
  STEP("reread") {
    for (ready();;) {
      if (connection >= 0 ? recv(connection, &byte, 1, 0) : read(STDIN_FILENO, &byte, 1)) continue;
    }
  }
  return false;
}

static void perform(struct steps steps) {
  while (steps.next < steps.end) {
    const char* step = word(&steps);
    if (!tree_step(step, &steps) && !waiting_step(step, &steps) && !signal_step(step, &steps) &&
        !file_step(step, &steps) && !channel_step(step, &steps) && !quiet_step(step, &steps)) {
      refuse(step);
    }
  }
}

int main(int argc, char** argv) {
  name = basename(argv[0]);
  alarm(kLifetimeSeconds);
  perform((struct steps){argv + 1, argv + argc});
  return 0;
}

// A command-line tool with a plugin, like terraform and its providers. Installed under both names.
//   cli NAME      starts `plugin NAME` on pipes, waits while /control/NAME.hold exists, and fails,
//                 or succeeds if NAME starts with "ok-"
//   plugin NAME   stays for an hour
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  if (strstr(argv[0], "plugin") != NULL) {
    if (write(STDOUT_FILENO, "\n", 1) != 1) return 2;
    return (int)sleep(3600);
  }

  int requests[2];
  int replies[2];
  if (pipe(requests) != 0 || pipe(replies) != 0) return 2;
  if (fork() == 0) {
    dup2(requests[0], STDIN_FILENO);
    dup2(replies[1], STDOUT_FILENO);
    closefrom(STDERR_FILENO + 1);
    execlp("plugin", "plugin", argv[1], NULL);
    return 2;
  }
  close(replies[1]);
  char hold[256];
  if (read(replies[0], hold, 1) != 1) return 2;
  snprintf(hold, sizeof hold, "/control/%s.hold", argv[1]);
  while (access(hold, F_OK) == 0) sleep(1);
  return strncmp(argv[1], "ok-", 3) == 0 ? 0 : 1;
}

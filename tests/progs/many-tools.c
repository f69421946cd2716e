// Stands in for GNU coreutils built as one binary, as far as nohup and nice go: it takes that
// build's two ways of naming a tool, and runs the rest of its arguments.
#include <string.h>
#include <unistd.h>

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const int own = strstr(argv[1], "--coreutils-prog-shebang=") == argv[1] ? 3 : 2;
  if (argc > own) execvp(argv[own], argv + own);
  return 127;
}

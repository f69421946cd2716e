#include "orphan/model/ending.h"

#include <sys/wait.h>

#include "orphan/sys/signals.h"

namespace orphan {

Ending Ending::from_wait_status(int status) {
  Ending ending;
  if (WIFSIGNALED(status)) {
    ending.signal = WTERMSIG(status);
  } else {
    ending.exit_code = WEXITSTATUS(status);
  }
  return ending;
}

std::string Ending::describe() const {
  if (signal) return signal_name(*signal) + (out_of_memory ? ", out of memory" : "");
  return exit_code ? "exit " + std::to_string(*exit_code) : "status unknown";
}

}  // namespace orphan

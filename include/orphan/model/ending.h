// How a process ended.
#pragma once

#include <optional>
#include <string>

namespace orphan {

// With neither an exit code nor a signal, the end was missed and counts as no failure.
struct Ending {
  std::optional<int> exit_code;
  std::optional<int> signal;
  bool out_of_memory = false;

  static Ending from_wait_status(int status);

  bool failed() const { return signal || exit_code.value_or(0) != 0; }
  // By a signal, or with the 128+n by which shells and many programs report one.
  bool by_signal() const { return signal || (exit_code > 128 && exit_code <= 128 + 64); }
  // "exit 1", "SIGSEGV", "SIGKILL, out of memory".
  std::string describe() const;
};

}  // namespace orphan

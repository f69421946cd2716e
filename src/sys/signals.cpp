#include "orphan/sys/signals.h"

#include <cctype>
#include <csignal>
#include <cstring>

namespace orphan {

std::string signal_name(int number) {
  if (const char* name = sigabbrev_np(number)) return std::string("SIG") + name;
  if (number == SIGRTMIN) return "SIGRTMIN";
  if (number > SIGRTMIN) return "SIGRTMIN+" + std::to_string(number - SIGRTMIN);
  return "SIG" + std::to_string(number);
}

std::optional<int> parse_signal(std::string_view text) {
  std::string name;
  for (const unsigned char c : text) name += static_cast<char>(std::toupper(c));
  if (!name.starts_with("SIG")) name.insert(0, "SIG");
  for (int number = 1; number <= SIGRTMAX; ++number) {
    if (name == signal_name(number) || name == "SIG" + std::to_string(number)) return number;
  }
  return std::nullopt;
}

}  // namespace orphan

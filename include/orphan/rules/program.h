// Finds the program in a command line.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace orphan {

// All point into the command.
struct Program {
  std::string_view name;         // Of the script or module if there is one, else of the executable.
  std::string_view interpreter;  // Empty unless `name` is a script or module.
  std::string_view file;         // `name` as it is written, if a distribution has wrapped it.
};

Program find_program(std::span<const std::string> command);

}  // namespace orphan

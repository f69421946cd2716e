// Finds the program in a command line.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace orphan {

// Both point into the command.
struct Program {
  std::string_view name;         // Of the script or module if there is one, else of the executable.
  std::string_view interpreter;  // Empty unless `name` is a script or module.
};

Program find_program(std::span<const std::string> command);

}  // namespace orphan

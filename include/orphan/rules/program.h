// Finds the program in a command line.
#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

namespace orphan {

// All point into the command.
struct Program {
  std::string_view name;         // Of the script or module if there is one, else of the executable.
  std::string_view interpreter;  // Empty unless `name` is a script or module.
  std::string_view file;         // `name` as it is written, if a distribution has wrapped it.
  // The first word after the program that is no option. A word after an option may be that option's
  // value, so then the next one is a candidate too. Unused places are empty. For a program that
  // installs when it is given no subcommand, this is "install", which is not in the command.
  std::array<std::string_view, 4> subcommands{};
};

Program find_program(std::span<const std::string> command);

}  // namespace orphan

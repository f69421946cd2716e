// From the command line to a command with its options.
#pragma once

#include <string>
#include <vector>

#include "grammar.h"

namespace orphan::ctl {

struct Invocation {
  const Subcommand* command = nullptr;  // Null after --help or --version,
  std::string text;                     // and then this is to be printed.
  Options options;
};

// An error is bad usage.
Result<Invocation> parse_arguments(const std::vector<std::string>& words);

// The whole program, given its arguments without its name.
int orphanctl(const std::vector<std::string>& arguments);

}  // namespace orphan::ctl

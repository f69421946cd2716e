// The daemon's command line.
#pragma once

#include <string>
#include <variant>

#include "orphan/config/load.h"
#include "orphan/protocol/socket_file.h"

namespace orphan {

struct Options {
  ConfigSource config;
  std::string state_dir = "/var/lib/orphand";
  std::string socket = kDefaultSocket;
  std::string pin_dir = "/sys/fs/bpf/orphand";
  bool check_config = false;
  bool unpin = false;
};

// The int is an exit status, once all has been printed: 0 after --help or --version, 2 for bad
// usage. No file is read.
std::variant<Options, int> parse_options(int argc, char** argv);

}  // namespace orphan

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
  bool user = false;
  bool check_config = false;
  bool unpin = false;
};

// The int is an exit status, once all has been printed: 0 after --help or --version, 2 for bad
// usage. No file is read.
std::variant<Options, int> parse_options(int argc, char** argv);

// The files that these options name, with their flags. Under --user that is the user's own file.
Result<Config> load_config(const Options& options);

}  // namespace orphan

// What the command line asked for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "orphan/config/load.h"
#include "orphan/protocol/request.h"
#include "orphan/protocol/socket_file.h"
#include "orphan/view/selection.h"

namespace orphan::ctl {

struct Options {
  std::string socket = kDefaultSocket;
  Duration timeout = std::chrono::seconds(25);
  bool json = false;

  Request request;  // Its verb is the command's to set.
  cli::Selection selection;
  bool watch = false;
  Duration interval = std::chrono::seconds(1);
  bool processes = false;  // A row for each, not for each tree.
  bool live = false;
  bool follow = false;
  bool rules_only = false;
  bool yes = false;
  bool dry_run = false;
  std::string shell;

  std::vector<Request> targets;  // For `reap`: each has a pid, a port or an object.

  // For `clean`.
  std::vector<std::string> programs;
  Duration older_than{0};

  // For `run`.
  std::vector<std::string> command;
  bool wait = false;
  std::string report;
  int leak_status = 0;
  std::optional<Duration> grace;

  // For `doctor`: the daemon's paths.
  ConfigSource config;
  std::string state_dir = "/var/lib/orphand";
  std::string pin_dir = "/sys/fs/bpf/orphand";
};

}  // namespace orphan::ctl

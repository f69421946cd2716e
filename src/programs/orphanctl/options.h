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
  bool socket_given = false;  // By the flag.
  bool user_daemon = false;   // The socket is that of `orphand --user`.
  bool timeout_given = false;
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
  std::vector<std::string> programs;  // Also those that `run` allows.
  bool forgotten = false;
  Duration older_than{0};

  // For `run`.
  std::vector<std::string> command;
  bool wait = false;  // Also for `reap`.
  std::optional<Duration> settle;
  std::optional<Duration> time_limit;
  std::string report;
  int leak_status = 0;
  std::optional<Duration> grace;

  // For `doctor`: the daemon's paths.
  ConfigSource config;
  std::string state_dir = "/var/lib/orphand";
  std::string pin_dir = "/sys/fs/bpf/orphand";
};

}  // namespace orphan::ctl

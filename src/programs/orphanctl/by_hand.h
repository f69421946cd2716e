// The configuration of the commands that reap in their own process.
#pragma once

#include "daemon_link.h"
#include "orphan/rules/config.h"

namespace orphan::ctl {

// The file that was named, or else the daemon's configuration, or else the default file.
Result<Config> read_config(const Options& options, DaemonLink& daemon);

// An order given by hand answers to the rules that keep, but to no mode, wait or limit.
Config without_waits(Config config);

}  // namespace orphan::ctl

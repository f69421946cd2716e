#include "by_hand.h"

namespace orphan::ctl {

Result<Config> read_config(const Options& options, DaemonLink& daemon) {
  if (const auto text = options.config.path_given ? std::nullopt : daemon.config_text()) {
    if (auto config = parse_config(*text, "orphand's configuration")) return config;
  }
  return load_config(options.config);
}

Config without_waits(Config config) {
  // For how long a process that cannot be read is tried again.
  constexpr Duration kTimeToRead = std::chrono::seconds(10);
  Treatment& defaults = config.defaults;
  defaults.dry_run = false;
  defaults.linger = defaults.splay = defaults.wind_down = Duration(0);
  config.stale_after = kTimeToRead;
  config.max_reaps_per_minute = 0;
  for (Rule& rule : config.rules) {
    rule.dry_run.reset();
    rule.linger = rule.splay = rule.wind_down = std::nullopt;
  }
  return config;
}

}  // namespace orphan::ctl

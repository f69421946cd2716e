// What a daemon adds to `run --wait`. With none, every answer is empty.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>

#include "options.h"
#include "orphan/model/finding.h"
#include "orphan/model/placement.h"
#include "orphan/protocol/request.h"

namespace orphan::ctl {

class DaemonLink {
 public:
  explicit DaemonLink(const Options& options) : options_(options) {}

  // Has it reap what this process leaves, should that be killed.
  void declare_run();
  // Stops that from taking a process that was spared here.
  void keep(pid_t pid);

  std::optional<std::string> config_text();
  // For each live process below this one, by pid, the process that forked it.
  std::map<pid_t, Root> launchers();
  // What it knows against a signal, and /proc does not show: `orphanctl keep`, or a pod's choice.
  Placement veto(pid_t pid);

 private:
  Result<std::string> ask(const Request& request);

  const Options& options_;
  bool answered_ = false;
  bool declared_ = false;
  std::optional<Error> lost_;  // Why it is no longer asked.
};

}  // namespace orphan::ctl

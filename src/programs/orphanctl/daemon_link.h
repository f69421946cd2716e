// What a daemon adds to `run` and `clean`, in a few requests however many processes there are. With
// no daemon every answer is empty.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "options.h"
#include "orphan/evidence/survey.h"
#include "orphan/protocol/request.h"

namespace orphan::ctl {

class DaemonLink {
 public:
  explicit DaemonLink(const Options& options) : options_(options) {}

  // Has it reap what this process leaves, should that be killed.
  void declare_run();
  // Stops that from taking a process that was spared here.
  void keep(pid_t pid);

  // The file that was named, or else the daemon's configuration or the default file, and the user's
  // own. The daemon's keep rules are part of it in any case, also while the daemon is stopped. Only
  // a file that was named can ask for a dry run.
  Result<Config> read_config();

  // Notes in the table what the daemon knows against a signal, for all processes or those below
  // `top`. Returns the launcher of each, by pid. Fails if a daemon runs and does not answer.
  Result<std::map<pid_t, Root>> ask_about(ProcTable& table, std::optional<pid_t> top);
  // Fails likewise.
  Result<std::optional<DaemonFindings>> ask_for_abandoned();
  // See HandOver. Each of the processes must have been seen since `seen_at`.
  std::set<pid_t> hand_over(const std::vector<pid_t>& pids, BootTime seen_at);

 private:
  Result<std::string> ask(const Request& request);

  const Options& options_;
  bool declared_ = false;
  std::optional<Error> stalled_;  // It is then not waited for again.
};

}  // namespace orphan::ctl

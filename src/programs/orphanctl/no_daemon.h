// The commands that go on working, from /proc, when there is no daemon.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "options.h"
#include "orphan/evidence/survey.h"
#include "orphan/protocol/request.h"

namespace orphan::ctl {

// For `list`, `why`, `tree`, `keep` and `unkeep`: the reply's text, as a daemon would give it.
Result<std::string> answer_without_daemon(const Options& options, const Request& request);

// `keep` or `unkeep`. It tells the daemon, if one runs, and marks the processes themselves, which
// is what every command sees while none does.
Result<std::string> keep_everywhere(const Options& options, const Request& request);

// Stands in for the daemon in `reap`.
class ReapWithoutDaemon {
 public:
  static Result<std::unique_ptr<ReapWithoutDaemon>> open(const Options& options);

  // The reply to a request that is not confirmed.
  Result<std::string> preview(pid_t pid);
  // Reaps what was previewed for these pids, and gives the reply once that has gone.
  std::string reap(const std::vector<pid_t>& pids);

 private:
  explicit ReapWithoutDaemon(Config config) : config_(std::move(config)) {}

  const Config config_;
  ProcTable table_;
  ProcSource source_{table_, config_};
  std::map<pid_t, ListedTree> previews_;
};

}  // namespace orphan::ctl

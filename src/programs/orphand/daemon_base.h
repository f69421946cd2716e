// What the system's daemon and a user's have in common: the event loop, the configuration and its
// reloads, the history, and what holds reaping back.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "options.h"
#include "orphan/control/request_handler.h"
#include "orphan/history/history.h"
#include "orphan/reaper/event_fanout.h"
#include "orphan/reaper/restraints.h"
#include "orphan/sys/event_loop.h"
#include "orphan/telemetry/event_log.h"
#include "orphan/telemetry/metrics.h"

namespace orphan {

// One line for each likely slip.
void log_warnings(const Config& config);

template <typename T>
Result<> assign(T& target, Result<T> result) {
  if (!result) return result.error();
  target = std::move(*result);
  return {};
}

class DaemonBase {
 public:
  virtual ~DaemonBase() = default;

  // Once this has succeeded, processes are being tracked.
  virtual Result<> start() = 0;
  // Until SIGTERM or SIGINT.
  virtual Result<> run();

 protected:
  DaemonBase(Options options, Config config);

  // Makes the loop, opens the state directory, and continues the dry runs that it records.
  Result<> open();
  Result<> continue_dry_runs();
  // Logs the warnings and any change of mode, and stores its dry runs.
  void note_in_force(const Config& config);
  // Puts a configuration that has been read again in force. Changes nothing if it fails.
  virtual Result<> reconfigure(Config next) = 0;
  Result<> reload();

  // With all that does not depend on the source of evidence.
  DaemonControls controls(ObjectSource& objects);
  // All but the counts, which take a scan of the table.
  virtual Status status(std::optional<uid_t> user) const;
  std::string describe_mode() const;

  const Options options_;
  std::shared_ptr<const Config> config_;

  // Each part uses only those above it.
  UniqueFd claim_;  // Keeps a second daemon out until all of this one has gone.
  std::unique_ptr<EventLoop> loop_;
  std::unique_ptr<History> history_;
  std::optional<Restraints> restraints_;
  EventLog event_log_;
  Metrics metrics_;
  EventFanout events_;

 private:
  const WallTime started_at_ = std::chrono::system_clock::now();
  std::optional<std::string> reload_error_;
  std::vector<Subscription> signals_;
};

}  // namespace orphan

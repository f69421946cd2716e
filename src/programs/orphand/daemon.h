// The running daemon: owns the parts and connects them.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "adapters.h"
#include "options.h"
#include "orphan/control/request_handler.h"
#include "orphan/control/server.h"
#include "orphan/evidence/kernel_source.h"
#include "orphan/history/history.h"
#include "orphan/kernel/wakeup_reader.h"
#include "orphan/kernel/watch_table.h"
#include "orphan/reaper/age_scanner.h"
#include "orphan/reaper/event_fanout.h"
#include "orphan/reaper/reaper.h"
#include "orphan/reaper/reconciler.h"
#include "orphan/reaper/restraints.h"
#include "orphan/telemetry/event_log.h"
#include "orphan/telemetry/metrics.h"
#include "recording.h"
#include "user_rule_store.h"

namespace orphan {

// One line for each likely slip.
void log_warnings(const Config& config);

class Daemon {
 public:
  Daemon(Options options, Config config);

  // Once this has succeeded, processes are being tracked.
  Result<> start();
  // Until SIGTERM or SIGINT.
  Result<> run();

 private:
  Result<> start_surroundings();
  Result<> start_reaping();
  Result<> start_serving();
  void repair_pins();
  Result<> continue_dry_runs();
  Result<> migrate_dry_run();
  void note_mode();
  void apply_config();
  void publish_config() const;
  Result<> reload();
  Result<size_t> set_user_rules(uid_t uid, const std::string& text);
  void answer_doorbell(std::span<const ProcessId> ids);
  void take_up(const Process& unfinished);
  std::string mode() const;
  std::string describe_mode() const;
  Status status(std::optional<uid_t> user) const;

  const Options options_;
  const WallTime started_at_ = std::chrono::system_clock::now();
  std::shared_ptr<const Config> config_;
  std::optional<std::string> reload_error_;

  // Each part uses only those above it.
  UniqueFd claim_;
  std::unique_ptr<EventLoop> loop_;
  std::unique_ptr<History> history_;
  std::optional<Restraints> restraints_;
  std::optional<UserRuleStore> user_rules_;
  EventLog event_log_;
  Metrics metrics_;
  EventFanout events_;
  std::unique_ptr<Tracker> tracker_;
  std::optional<Inspector> inspector_;
  std::unique_ptr<Adapters> adapters_;
  std::optional<FactReader> finder_;
  std::optional<VerdictNotes> notes_;
  std::optional<WatchTable> watches_;
  std::optional<KernelSource> processes_;
  std::optional<Gate> gate_;
  WorkerPool pool_;
  std::optional<BackgroundCollector> background_;
  std::optional<Recording> recording_;
  Subscription reaper_timer_;
  std::optional<Reaper> reaper_;
  std::unique_ptr<Reconciler> reconciler_;
  std::unique_ptr<AgeScanner> age_scanner_;
  std::unique_ptr<WakeupReader> doorbell_;
  std::unique_ptr<Server> server_;
  std::unique_ptr<RequestHandler> requests_;
  std::vector<Subscription> subscriptions_;
};

}  // namespace orphan

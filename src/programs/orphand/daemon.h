// The system's daemon, which has the kernel's table: owns the parts and connects them.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "adapters.h"
#include "daemon_base.h"
#include "orphan/control/server.h"
#include "orphan/evidence/kernel_source.h"
#include "orphan/kernel/wakeup_reader.h"
#include "orphan/kernel/watch_table.h"
#include "orphan/reaper/age_scanner.h"
#include "orphan/reaper/reaper.h"
#include "orphan/reaper/reconciler.h"
#include "recording.h"
#include "user_rule_store.h"

namespace orphan {

class Daemon : public DaemonBase {
 public:
  Daemon(Options options, Config config) : DaemonBase(std::move(options), std::move(config)) {}

  Result<> start() override;
  Result<> run() override;

 private:
  Result<> start_surroundings();
  Result<> start_reaping();
  Result<> start_serving();
  void repair_pins();
  std::shared_ptr<const Config> with_user_rules(Config config) const;
  Result<> migrate_dry_run();
  void apply_config();
  void publish_config() const;
  Result<> reconfigure(Config loaded) override;
  Result<size_t> set_user_rules(uid_t uid, const std::string& text);
  void answer_doorbell(std::span<const ProcessId> ids);
  void take_up(const Process& unfinished);
  Status status(std::optional<uid_t> user) const override;

  // Each part uses only those above it.
  std::optional<UserRuleStore> user_rules_;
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
};

}  // namespace orphan

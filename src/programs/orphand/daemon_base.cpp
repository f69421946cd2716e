#include "daemon_base.h"

#include <malloc.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include <csignal>

#include "orphan/kernel/host.h"
#include "orphan/sys/log.h"
#include "orphan/sys/procfs.h"

namespace orphan {

void log_warnings(const Config& config) {
  for (const ConfigWarning& warning : config.warnings) log::warning("{}", warning.text());
}

DaemonBase::DaemonBase(Options options, Config config)
    : options_(std::move(options)), config_(std::make_shared<Config>(std::move(config))) {}

Result<> DaemonBase::open() {
  if (auto step = assign(loop_, EventLoop::create()); !step) return step;
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) {
    auto subscription = loop_->on_signal(number, [this, number] {
      if (number != SIGHUP) return loop_->stop();
      (void)reload();  // It logs its own failure.
    });
    if (!subscription) return subscription.error();
    signals_.push_back(std::move(*subscription));
  }
  auto history = History::open(options_.state_dir, config_->history_max_bytes);
  if (auto step = assign(history_, std::move(history)); !step) return step;
  events_.add(*history_);
  events_.add(event_log_);
  events_.add(metrics_);
  restraints_.emplace(options_.state_dir);
  return continue_dry_runs();
}

Result<> DaemonBase::continue_dry_runs() {
  Result<Config> config = restraints_->dry_runs.continued(*config_);
  if (!config) return config.error();
  config_ = std::make_shared<const Config>(std::move(*config));
  return {};
}

void DaemonBase::note_in_force(const Config& config) {
  DryRuns& dry_runs = restraints_->dry_runs;
  log_warnings(config);
  const ConfiguredMode mode = configured_mode(config);
  const std::string change = describe_change(dry_runs.mode().value_or(mode), mode);
  if (!change.empty()) log::warning("{}", change);
  if (auto saved = dry_runs.begin(config, BootClock::now()); !saved) {
    log::warning("{}; a restart may forget the dry run", saved.error().message);
  }
  history_->set_max_bytes(config.history_max_bytes);
}

Result<> DaemonBase::run() {
  ::malloc_trim(0);  // Starting has parsed the rules, and perhaps all of the kernel's BTF.
  sd_notify(0, "READY=1");
  Result<> result = loop_->run();
  sd_notify(0, "STOPPING=1");
  return result;
}

Result<> DaemonBase::reload() {
  sd_notify(0, "RELOADING=1");
  Result<Config> loaded = load_config(options_);
  if (loaded) loaded = restraints_->dry_runs.continued(std::move(*loaded));
  Result<> result = loaded ? reconfigure(std::move(*loaded)) : loaded.error();
  if (result) {
    reload_error_.reset();
    log::info("reloaded the configuration: mode {}, policy {}", describe_mode(),
              policy_name(config_->defaults.policy));
  } else {
    reload_error_ = result.error().message;
    result = Error{*reload_error_ + "; keeping the old configuration"};
    log::error("{}", result.error().message);
  }
  sd_notify(0, "READY=1");
  return result;
}

DaemonControls DaemonBase::controls(ObjectSource& objects) {
  return {.config = [this] { return config_; },
          .status = [this](std::optional<uid_t> user) { return status(user); },
          .reload = [this] { return reload(); },
          .reap = {},
          .review = {},
          .pause = restraints_->pause,
          .objects = objects,
          .state_dir = options_.state_dir,
          .shares_pid_namespace = shares_pid_namespace,
          .subscribe = [this](EventSink& sink) { events_.add(sink); }};
}

std::string DaemonBase::describe_mode() const {
  return (restraints_->pause.active() ? "paused, and then " : "") +
         configured_mode(*config_).text();
}

Status DaemonBase::status(std::optional<uid_t> user) const {
  const Pause& pause = restraints_->pause;
  Status status;
  status.version = ORPHAND_VERSION;
  status.pid = ::getpid();
  status.kernel = kernel_release();
  status.started_at = started_at_;
  status.policy = policy_name(config_->defaults.policy);
  status.mode = pause.active() ? "paused" : config_->defaults.dry_run ? "dry-run" : "enforce";
  status.paused_until = pause.until();
  status.configured = configured_mode(*config_);
  status.config_warnings = config_->warnings;
  status.totals = metrics_.totals(user);
  status.history_write_errors = history_->write_errors();
  status.reload_error = reload_error_;
  return status;
}

}  // namespace orphan

#include "daemon.h"

#include <malloc.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "orphan/kernel/host.h"
#include "orphan/sys/files.h"
#include "orphan/sys/log.h"
#include "orphan/sys/procfs.h"

namespace orphan {
namespace {

template <typename T>
Result<> assign(T& target, Result<T> result) {
  if (!result) return result.error();
  target = std::move(*result);
  return {};
}

void log_change(const ConfiguredMode& before, const ConfiguredMode& after) {
  const std::string change = describe_change(before, after);
  if (!change.empty()) log::warning("{}", change);
}

}  // namespace

void log_warnings(const Config& config) {
  for (const ConfigWarning& warning : config.warnings) log::warning("{}", warning.text());
}

Daemon::Daemon(Options options, Config config)
    : options_(std::move(options)), config_(std::make_shared<Config>(std::move(config))) {}

Result<> Daemon::start() {
  if (auto step = check_host(); !step) return step;
  if (auto step = start_surroundings(); !step) return step;
  if (auto step = start_reaping(); !step) return step;
  if (auto step = start_serving(); !step) return step;
  log::info("version {} is tracking on Linux {}: mode {}, policy {}{}", ORPHAND_VERSION,
            kernel_release(), describe_mode(), policy_name(config_->defaults.policy),
            tracker_->resumed() ? ", with the lineage that was pinned" : "");
  return {};
}

// All that can fail cheaply comes before anything is attached to the kernel.
Result<> Daemon::start_surroundings() {
  if (auto step = assign(claim_, claim_pid_namespace()); !step) return step;
  if (auto step = assign(loop_, EventLoop::create()); !step) return step;
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) {
    auto subscription = loop_->on_signal(number, [this, number] {
      if (number != SIGHUP) return loop_->stop();
      (void)reload();  // It logs its own failure.
    });
    if (!subscription) return subscription.error();
    subscriptions_.push_back(std::move(*subscription));
  }

  if (auto step = Adapters::prepare(options_, *config_); !step) return step;
  auto history = History::open(options_.state_dir, config_->history_max_bytes);
  if (auto step = assign(history_, std::move(history)); !step) return step;
  restraints_.emplace(options_.state_dir);
  user_rules_.emplace(options_.state_dir, *restraints_);
  if (auto step = continue_dry_runs(); !step) return step;
  events_.add(*history_);
  events_.add(event_log_);
  events_.add(metrics_);

  const auto handler = [this](const Request& request, const Peer& peer, const Reply& reply) {
    requests_->handle(request, peer, reply);
  };
  return assign(server_, Server::listen(*loop_, options_.socket, handler));
}

Result<> Daemon::start_reaping() {
  auto tracker = Tracker::start(options_.pin_dir, options_.state_dir, config_->max_processes);
  if (auto step = assign(tracker_, std::move(tracker)); !step) return step;
  if (auto step = migrate_dry_run(); !step) return step;
  const ProcessTable& table = tracker_->table();
  Inspector& inspector = inspector_.emplace(tracker_->new_inspector());
  auto adapters =
      Adapters::start({options_, *loop_, *tracker_, inspector, *restraints_, events_, metrics_,
                       [this](Adapters::StatusCallback done) { requests_->count(std::move(done)); },
                       [this] { (void)reload(); }},
                      config_);
  if (auto step = assign(adapters_, std::move(adapters)); !step) return step;
  FactReader& finder = finder_.emplace(inspector, adapters_->locator());
  VerdictNotes& notes = notes_.emplace(table);

  note_mode();
  WatchTable& watches = watches_.emplace(*tracker_);
  KernelSource& processes = processes_.emplace(table, inspector, finder);
  Gate& gate = gate_.emplace(processes, *restraints_, config_);
  auto timer = loop_->timer(Urgency::kReaping, [this] { reaper_->run(); });
  if (auto step = assign(reaper_timer_, std::move(timer)); !step) return step;
  const auto new_source = [this] {
    return new_kernel_source(tracker_->table(), tracker_->new_inspector(), adapters_->locator());
  };
  background_.emplace(pool_, Lane::kReaping, new_source);
  Recording& recording = recording_.emplace(
      Recording::Parts{*loop_, *history_, events_, table, processes, watches, config_}, pool_,
      new_source);
  const auto collected = [this](SessionKey key) {
    loop_->post([this, key] { reaper_->collected(key); });
  };
  reaper_.emplace(ReaperContext{processes, gate, *restraints_, notes, events_, config_, &watches,
                                &*background_, collected, &recording.observer()},
                  [this](BootTime time) { reaper_timer_->fire_at(time); });

  const Reconciler::Callbacks callbacks{
      [this](const Process& process) { take_up(process); },
      [&gate](const Process& process) { gate.undo_stop(process.id); },
      [this] {
        reaper_->review();
        adapters_->rescan();
        notes_->prune();
      },
      [this] { repair_pins(); }};
  auto reconciler = Reconciler::start(*loop_, *tracker_, inspector, finder.reader(), callbacks);
  if (auto step = assign(reconciler_, std::move(reconciler)); !step) return step;
  auto age_scanner = AgeScanner::start(*loop_, table, finder,
                                       [this](const Order& order) { reaper_->open(order); });
  if (auto step = assign(age_scanner_, std::move(age_scanner)); !step) return step;

  auto doorbell = WakeupReader::start(
      *loop_, *tracker_, [this](std::span<const ProcessId> ids) { answer_doorbell(ids); });
  if (auto step = assign(doorbell_, std::move(doorbell)); !step) return step;
  apply_config();
  return reconciler_->run();
}

Result<> Daemon::start_serving() {
  DaemonControls controls{.config = [this] { return config_; },
                          .status = [this](std::optional<uid_t> user) { return status(user); },
                          .reload = [this] { return reload(); },
                          .reap = [this](const Order& order) { reaper_->open(order); },
                          .review = [this] { reaper_->review_victims(); },
                          .pause = restraints_->pause,
                          .objects = adapters_->objects(),
                          .state_dir = options_.state_dir,
                          .shares_pid_namespace = shares_pid_namespace,
                          .subscribe = [this](EventSink& sink) { events_.add(sink); },
                          .set_user_rules = std::bind_front(&Daemon::set_user_rules, this)};
  requests_ = std::make_unique<RequestHandler>(*loop_, pool_, std::move(controls), [this] {
    return kernel_processes(tracker_->table(), notes_.value(), gate_.value(),
                            tracker_->new_inspector(), adapters_->locator(), tracker_->viewpoint());
  });
  return {};
}

Result<> Daemon::run() {
  ::malloc_trim(0);  // Loading parsed all of the kernel's BTF.
  sd_notify(0, "READY=1");
  Result<> result = loop_->run();
  sd_notify(0, "STOPPING=1");
  repair_pins();
  return result;
}

void Daemon::repair_pins() {
  if (tracker_->repair_pins()) adapters_->repair_pins();
}

Result<> Daemon::continue_dry_runs() {
  Result<Config> config = restraints_->dry_runs.continued(*config_);
  if (!config) return config.error();
  config->user_rules = user_rules_->rules();
  config_ = std::make_shared<const Config>(std::move(*config));
  return {};
}

// The first two releases noted a dry run in the pinned table.
Result<> Daemon::migrate_dry_run() {
  volatile orphan_state& state = tracker_->state();
  restraints_->dry_run_until = BootTime(Duration(uint64_t{state.dry_run_until_ns}));
  if (state.dry_run == 0) return {};
  Config dry;
  dry.defaults.dry_run = true;
  if (restraints_->dry_runs.begin(dry, BootClock::now())) state.dry_run = 0;
  return continue_dry_runs();
}

void Daemon::note_mode() {
  DryRuns& dry_runs = restraints_->dry_runs;
  log_warnings(*config_);
  if (const auto before = dry_runs.mode()) log_change(*before, configured_mode(*config_));
  if (auto saved = dry_runs.begin(*config_, BootClock::now()); !saved) {
    log::warning("{}; a restart may forget the dry run", saved.error().message);
  }
}

void Daemon::apply_config() {
  tracker_->state().wake_on_success = heeds_successes(*config_) ? 1 : 0;
  history_->set_max_bytes(config_->history_max_bytes);
  age_scanner_->configure(config_);
  publish_config();
}

// For `run` and `clean`, so that keep rules hold while this daemon is stopped or stalled.
void Daemon::publish_config() const {
  constexpr auto kNoUser = static_cast<uid_t>(-1);
  Result<> done = replace_file(options_.socket + ".toml", render_toml(*config_, kNoUser), 0644);
  if (done) done = replace_file(options_.socket + ".root.toml", render_toml(*config_, 0), 0600);
  if (!done) log::warning("{}", done.error().message);
}

Result<> Daemon::reload() {
  sd_notify(0, "RELOADING=1");
  Result<Config> loaded = load_config(options_.config);
  if (loaded) loaded = restraints_->dry_runs.continued(std::move(*loaded));
  if (loaded) loaded->user_rules = user_rules_->rules();
  const auto next = loaded ? std::make_shared<const Config>(std::move(*loaded)) : nullptr;
  Result<> result = next ? adapters_->reconfigure(next) : loaded.error();
  if (result) {
    if (next->max_processes != config_->max_processes) {
      log::warning("max_processes changes only when the daemon starts after orphand --unpin");
    }
    config_ = next;
    note_mode();
    reaper_->review();
    apply_config();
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

Result<size_t> Daemon::set_user_rules(uid_t uid, const std::string& text) {
  const Result<bool> changed = user_rules_->replace(uid, text);
  if (!changed) return Error{changed.error().message + "; keeping your old rules"};
  if (*changed) {
    const auto next = std::make_shared<Config>(*config_);
    next->user_rules = user_rules_->rules();
    if (auto done = adapters_->reconfigure(next); !done) return done.error();
    config_ = next;
    tracker_->state().wake_on_success = heeds_successes(*config_) ? 1 : 0;
    publish_config();
    reaper_->review();
    log::info("uid {} has handed in new rules", uid);
  }
  const auto own = config_->user_rules.find(uid);
  return own == config_->user_rules.end() ? 0 : own->second.rules.size();
}

void Daemon::answer_doorbell(std::span<const ProcessId> ids) {
  for (const ProcessId id : ids) {
    adapters_->process_changed(id);
    const std::optional<Process> process = tracker_->table().find(id);
    if (process && process->refs == 0) {
      inspector_->apply(ORPHAN_OP_COLLECT, id);
    } else if (process) {
      reaper_->notice(*process);
    } else {
      reaper_->notice_port_wanted(id);
    }
  }
  reaper_->run();
  reconciler_->check();  // During the linger, so that judging sees the healed table.
}

void Daemon::take_up(const Process& unfinished) {
  if (unfinished.awaits_judgement()) return reaper_->notice(unfinished);
  const std::optional<Process> parent = tracker_->table().find(unfinished.parent);
  if (parent && parent->being_reaped() && parent->reason() == unfinished.reason()) return;
  // Who asked is not stored, so go on with no more power than the process or its parent had.
  reaper_->open({unfinished.reason(), unfinished.id,
                 unfinished.uid != 0 ? unfinished.uid : unfinished.parent_uid});
}

std::string Daemon::mode() const {
  return restraints_->pause.active() ? "paused" : config_->defaults.dry_run ? "dry-run" : "enforce";
}

std::string Daemon::describe_mode() const {
  return (restraints_->pause.active() ? "paused, and then " : "") +
         configured_mode(*config_).text();
}

// All but the counts, which take a scan of the table.
Status Daemon::status(std::optional<uid_t> user) const {
  tracker_->count_skipped_runs();
  Status status;
  status.version = ORPHAND_VERSION;
  status.pid = ::getpid();
  status.kernel = kernel_release();
  status.started_at = started_at_;
  status.policy = policy_name(config_->defaults.policy);
  status.mode = mode();
  status.paused_until = restraints_->pause.until();
  status.configured = configured_mode(*config_);
  status.config_warnings = config_->warnings;
  status.totals = metrics_.totals(user);
  for (const Feature& feature : adapters_->features()) status.features[feature.name] = feature;
  status.pinned = tracker_->pins() != nullptr;
  status.capacity = tracker_->capacity();
  status.losses = tracker_->losses();
  status.history_write_errors = history_->write_errors();
  status.reload_error = reload_error_;
  return status;
}

}  // namespace orphan

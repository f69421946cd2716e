#include "daemon.h"

#include <algorithm>
#include <iterator>

#include "orphan/kernel/host.h"
#include "orphan/sys/files.h"
#include "orphan/sys/log.h"

namespace orphan {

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
  if (auto step = Adapters::prepare(options_, *config_); !step) return step;
  if (auto step = open(); !step) return step;
  user_rules_.emplace(options_.state_dir, *restraints_);

  const auto handler = [this](const Request& request, const Peer& peer, const Reply& reply) {
    requests_->handle(request, peer, reply);
  };
  return assign(server_, Server::listen(*loop_, options_.socket, handler));
}

Result<> Daemon::start_reaping() {
  auto tracker = Tracker::start(options_.pin_dir, options_.state_dir, config_->max_processes);
  if (auto step = assign(tracker_, std::move(tracker)); !step) return step;
  if (auto step = migrate_dry_run(); !step) return step;
  config_ = with_user_rules(*config_);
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

  note_in_force(*config_);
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
  DaemonControls daemon = controls(adapters_->objects());
  daemon.reap = [this](const Order& order) { reaper_->open(order); };
  daemon.review = [this] { reaper_->review_victims(); };
  daemon.set_user_rules = std::bind_front(&Daemon::set_user_rules, this);
  requests_ = std::make_unique<RequestHandler>(*loop_, pool_, std::move(daemon), [this] {
    return kernel_processes(tracker_->table(), notes_.value(), gate_.value(),
                            tracker_->new_inspector(), adapters_->locator(), tracker_->viewpoint());
  });
  return {};
}

Result<> Daemon::run() {
  Result<> result = DaemonBase::run();
  repair_pins();
  return result;
}

void Daemon::repair_pins() {
  if (tracker_->repair_pins()) adapters_->repair_pins();
}

std::shared_ptr<const Config> Daemon::with_user_rules(Config config) const {
  config.user_rules = user_rules_->rules();
  return std::make_shared<const Config>(std::move(config));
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

void Daemon::apply_config() {
  tracker_->state().wake_on_success = heeds_successes(*config_) ? 1 : 0;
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

Result<> Daemon::reconfigure(Config loaded) {
  const std::shared_ptr<const Config> next = with_user_rules(std::move(loaded));
  if (auto done = adapters_->reconfigure(next); !done) return done;
  if (next->max_processes != config_->max_processes) {
    log::warning("max_processes changes only when the daemon starts after orphand --unpin");
  }
  config_ = next;
  note_in_force(*config_);
  reaper_->review();
  apply_config();
  return {};
}

Result<size_t> Daemon::set_user_rules(uid_t uid, const std::string& text) {
  const Result<bool> changed = user_rules_->replace(uid, text);
  if (!changed) return Error{changed.error().message + "; keeping your old rules"};
  if (*changed) {
    const std::shared_ptr<const Config> next = with_user_rules(*config_);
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

Status Daemon::status(std::optional<uid_t> user) const {
  tracker_->count_skipped_runs();
  Status status = DaemonBase::status(user);
  if (user)
    std::ranges::copy(user_rules_->warnings(*user), std::back_inserter(status.config_warnings));
  for (const Feature& feature : adapters_->features()) status.features[feature.name] = feature;
  status.pinned = tracker_->pins() != nullptr;
  status.capacity = tracker_->capacity();
  status.losses = tracker_->losses();
  return status;
}

}  // namespace orphan

#include "orphan/reaper/proc_reaper.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <thread>

#include "orphan/sys/fd.h"
#include "orphan/sys/keep_mark.h"
#include "orphan/sys/pidfd.h"

namespace orphan {
namespace {

// For how long reap_and_wait() goes on looking while it waits for nobody in particular.
constexpr Duration kLongestSearch = std::chrono::seconds(20);
constexpr Duration kLongestSleep = std::chrono::milliseconds(100);
// For how long a process that cannot be read is tried again.
constexpr Duration kTimeToRead = std::chrono::seconds(10);

// Somebody is waiting for the result, so the daemon's delays and limits do not apply.
Config without_delays(Config config) {
  config.defaults.linger = config.defaults.splay = Duration(0);
  config.stale_after = kTimeToRead;
  config.max_reaps_per_minute = 0;
  config.for_each_rule([](Rule& rule) { rule.linger = rule.splay = std::nullopt; });
  return config;
}

Config without_patience(Config config) {
  config.defaults.grace = config.defaults.wind_down = Duration(0);
  config.settle.reset();
  config.for_each_rule([](Rule& rule) { rule.grace = rule.wind_down = std::nullopt; });
  return config;
}

class WaitingReaper : private EventSink {
 public:
  WaitingReaper(ProcSource& source, Config config, std::span<const ProcessId> targets)
      : source_(source),
        table_(source.table()),
        config_(std::make_shared<Config>(without_delays(std::move(config)))),
        targets_(targets) {}

  // Returns false if it gave up.
  bool run(const Sleep& sleep) {
    start();
    for (BootTime busy_at = source_.now();;) {
      const BootTime wake = reaper_.value().advance();
      const bool closed = wake == BootTime::max();
      if (closed) awaited_.clear();
      const Standing standing = awaited_.empty() ? look_around() : Standing::kWaiting;
      if (standing == Standing::kAllJudged || (closed && !table_.is_below_command())) return true;
      const BootTime now = source_.now();
      if (standing == Standing::kWaiting) busy_at = now;
      if (now > busy_at + kLongestSearch) return false;
      if (sleep(closed ? std::chrono::milliseconds(1) : std::min(wake - now, kLongestSleep))) {
        config_ = std::make_shared<Config>(without_patience(*config_));
        start();
      } else if (closed) {
        reaper_.value().notice(ProcTable::kCommand);  // A process was forked as its session closed.
      }
    }
  }

  void report(std::vector<Listed>& listed) {
    std::map<ProcessId, Finding> above;
    std::vector<Listed> all;
    for (Listed& one : listed) {
      const auto outcome = outcomes_.extract(one.id);
      const auto parent = above.find(one.parent);
      if (outcome) {
        take_outcome(one.finding, outcome.mapped());
      } else if (!infer_outcome(one, parent != above.end() ? &parent->second : nullptr)) {
        continue;
      }
      above[one.id] = one.finding;
      all.push_back(std::move(one));
    }
    for (auto& [id, finding] : outcomes_) {
      if (table_.is_below_command() || finding.signal) all.push_back({std::move(finding), id});
    }
    listed = std::move(all);
  }

 private:
  enum class Standing { kAllJudged, kWaiting, kSearching };

  void signalled(const Finding& victim, Duration /*latency*/) override {
    awaited_.insert(victim.who.id);
    // In case it ends just as the Reaper is replaced, and so is never reported.
    (outcomes_[victim.who.id] = victim).state = State::kReaped;
  }

  void settled(const Finding& finding) override {
    awaited_.erase(finding.who.id);
    outcomes_[finding.who.id] = finding;
  }

  // A Reaper remembers each victim's grace period, so a shorter one takes a new Reaper.
  void start() {
    std::erase_if(awaited_, [&](ProcessId id) { return table_.refresh(id) != ORPHAN_RUNNING; });
    reaper_.emplace(source_, config_, restraints_, static_cast<EventSink&>(*this));
    for (const ProcessId target : targets_) {
      target == ProcTable::kCommand ? reaper_->notice(target) : reaper_->reap_by_hand(target);
    }
  }

  // For a live process.
  bool is_settled(ProcessId id) const {
    const auto outcome = outcomes_.find(id);
    return outcome != outcomes_.end() && outcome->second.state != State::kReaped;
  }

  Standing look_around() {
    Standing standing = table_.scan() ? Standing::kAllJudged : Standing::kSearching;
    std::set<ProcessId> sheltered;  // What a spared process has below it gets no verdict.
    for (const ProcessId target : targets_) {
      for (const ProcTable::Entry* entry : table_.live_from(target)) {
        const Process& process = entry->process;
        if (spares(process.reason()) || sheltered.contains(process.parent)) {
          sheltered.insert(process.id);
        } else if (reaper_.value().is_given_time(process.id)) {
          return Standing::kWaiting;
        } else if (!is_settled(process.id)) {
          standing = Standing::kSearching;
        }
      }
    }
    return standing;
  }

  static void take_outcome(Finding& finding, const Finding& outcome) {
    finding.state = outcome.state;
    finding.signal = outcome.signal;
    finding.zombie = outcome.zombie;
    finding.time = outcome.time;
    // Why it was listed says more than that somebody agreed.
    if (outcome.reason == Reason::kByHand && outcome.state == State::kReaped) {
      if (finding.reason == Reason::kNone) finding.reason = Reason::kByHand;
      return;
    }
    finding.who.command = outcome.who.command;
    finding.reason = outcome.reason;
    finding.cause = outcome.cause;
    finding.rule = outcome.rule;
    finding.evidence =
        outcome.state == State::kStuck ? "it has survived SIGKILL" : outcome.evidence;
  }

  // For one that the reaper has not spoken of. Returns false if it ended by itself.
  bool infer_outcome(Listed& one, const Finding* parent) {
    Finding& finding = one.finding;
    const bool runs = table_.refresh(one.id) == ORPHAN_RUNNING;
    if (parent != nullptr && parent->state == (runs ? State::kSpared : State::kReaped)) {
      finding.state = parent->state;
      finding.reason = parent->reason;
      finding.rule = parent->rule;
      finding.evidence = fmt::format(
          "{} pid {}", runs ? "it descends from the spared" : "ended along with", parent->who.pid);
      return true;
    }
    if (!runs) return false;
    finding.state = State::kSpared;
    finding.reason = Reason::kUnknown;
    finding.evidence = "it could not be judged in time";
    if (table_.is_below_command()) return true;
    // The Reaper says nothing of an order whose target it spares.
    const ListedTree now = preview_order(source_, *config_, one.id);
    if (!now.empty() && now[0].finding.state == State::kSpared)
      take_outcome(finding, now[0].finding);
    return true;
  }

  ProcSource& source_;
  ProcTable& table_;
  std::shared_ptr<const Config> config_;
  const std::span<const ProcessId> targets_;
  Restraints restraints_;
  std::optional<ProcReaper> reaper_;
  std::set<ProcessId> awaited_;
  std::map<ProcessId, Finding> outcomes_;
};

// Two callers must not both signal one process, since a second signal can mean "quit without
// saving". The lock is on a file that only the process's owner and root can open.
class Claims {
 public:
  Claims() {
    rlimit files{};
    if (::getrlimit(RLIMIT_NOFILE, &files) != 0) return;
    files.rlim_cur = files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &files);
    constexpr size_t kForOtherWork = 256;
    most_ = files.rlim_max - std::min<size_t>(files.rlim_max, kForOtherWork);
  }

  // False only if somebody else has it.
  bool claim(pid_t pid) {
    if (held_.size() >= most_) return true;
    UniqueFd file(::open(fmt::format("/proc/{}/environ", pid).c_str(), O_RDONLY | O_CLOEXEC));
    if (file && ::flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return false;
    held_.push_back(std::move(file));
    return true;
  }

 private:
  size_t most_ = 0;
  std::vector<UniqueFd> held_;
};

// Waits for a process that a daemon has been reaping `since` then, and sets its state.
void await_daemon(ProcTable& table, Listed& one, BootTime since) {
  constexpr Duration kTimeToDie = std::chrono::seconds(10);  // After SIGKILL was due.
  Finding& finding = one.finding;
  while (table.refresh(one.id) == ORPHAN_RUNNING) {
    const bool kept = has_keep_mark(finding.who.pid);
    if (kept || BootClock::now() > since + one.grace + kTimeToDie) {
      finding.state = kept ? State::kSpared : State::kReaping;
      if (kept) finding.reason = Reason::kOptOut;
      finding.evidence = kept ? "orphanctl keep asked for it to stay" : "it has not gone in time";
      return;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  finding.state = State::kReaped;
}

}  // namespace

ProcReaper::ProcReaper(ProcSource& source, const std::shared_ptr<const Config>& config,
                       Restraints& restraints, EventSink& events, Gate::Sender sender)
    : source_(source),
      notes_([&source](ProcessId id) { return source.table().find(id) != nullptr; }),
      gate_(source, restraints, config, std::move(sender)),
      reaper_({source, gate_, restraints, notes_, events, config},
              [this](BootTime time) { wake_ = time; }) {}

void ProcReaper::notice(ProcessId launcher) {
  const ProcTable::Entry* entry = source_.table().find(launcher);
  if (entry == nullptr) return;
  Process root = entry->process;
  // The command's session is opened again and again, and must never count as stale. Any other
  // launcher counts as having ended in a pause or a dry run if it can have.
  const BootTime end = launcher == ProcTable::kCommand ? source_.now() : entry->running_at;
  root.end_ns = std::max<int64_t>(end.time_since_epoch().count(), 1);
  reaper_.notice(root);
}

void ProcReaper::reap_by_hand(ProcessId target) {
  reaper_.open({Reason::kByHand, target, ::geteuid()});
}

void ProcReaper::review() {
  reaper_.review();
}

BootTime ProcReaper::advance() {
  if (wake_ <= source_.now()) {
    wake_ = BootTime::max();
    source_.forget();
    reaper_.run();
  }
  return wake_;
}

bool ProcReaper::is_given_time(ProcessId id) const {
  const std::optional<VerdictNotes::Entry> note = notes_.find(id);
  return note && note->state == State::kPending;
}

bool reap_and_wait(ProcSource& source, Config config, std::span<const ProcessId> targets,
                   std::vector<Listed>& listed, const Sleep& sleep) {
  WaitingReaper reaper(source, std::move(config), targets);
  const bool followed = reaper.run(sleep);
  reaper.report(listed);
  return followed;
}

void reap_listed(ProcSource& source, const Config& config, std::vector<Listed>& listed,
                 const HandOver& hand_over) {
  ProcTable& table = source.table();
  Claims claims;
  std::set<ProcessId> unclaimed;
  std::vector<pid_t> pids;
  std::erase_if(listed, [&](const Listed& one) {
    if (one.dry_run) return false;
    if (unclaimed.contains(one.parent) || !claims.claim(one.finding.who.pid)) {
      return unclaimed.insert(one.id).second;
    }
    if (table.refresh(one.id) != ORPHAN_RUNNING) return true;
    pids.push_back(one.finding.who.pid);
    return false;
  });
  const BootTime handed_at = source.now();
  const std::set<pid_t> handed = hand_over ? hand_over(pids) : std::set<pid_t>();

  std::set<ProcessId> own;
  std::vector<ProcessId> targets;
  std::vector<Listed> to_reap;
  std::vector<Listed> others;
  for (Listed& one : listed) {
    const bool is_own = !one.dry_run && !handed.contains(one.finding.who.pid);
    if (is_own && !own.contains(one.parent)) targets.push_back(one.id);
    if (is_own) own.insert(one.id);
    (is_own ? to_reap : others).push_back(std::move(one));
  }
  for (const ProcessId target : targets) {
    for (ProcTable::Entry* entry : table.live_from(target)) {
      if (own.contains(entry->process.id)) continue;
      entry->placement.standing = Placement::Standing::kExcluded;
      entry->placement.evidence = "it was not on the list";
    }
  }
  source.disregard_use();
  reap_and_wait(source, config, targets, to_reap, [](Duration time) {
    std::this_thread::sleep_for(time);
    return false;
  });
  listed = std::move(to_reap);
  for (Listed& one : others) {
    if (!one.dry_run) await_daemon(table, one, handed_at);
    listed.push_back(std::move(one));
  }
}

Result<> check_pidfds() {
  const Result<PidFd> own = PidFd::open(::getpid(), [] { return true; });
  return own ? Result<>() : own.error();
}

}  // namespace orphan

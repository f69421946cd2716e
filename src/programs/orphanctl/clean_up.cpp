#include "clean_up.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "orphan/evidence/holds_reader.h"
#include "orphan/model/describe.h"
#include "wrapper.h"

namespace orphan::ctl {
namespace {

using namespace std::chrono_literals;

// For how long it goes on looking while no victim is awaited.
constexpr Duration kLongestSearch = 20s;
constexpr Duration kLongestSleep = 100ms;

}  // namespace

CleanUp::CleanUp(const Process& command, Config config, DaemonLink& daemon)
    : daemon_(daemon),
      config_(std::make_shared<Config>(std::move(config))),
      table_(command),
      source_(table_, reader_, std::bind_front(&DaemonLink::veto, &daemon)),
      notes_([this](ProcessId id) { return table_.find(id) != nullptr; }),
      gate_(source_, restraints_, config_) {}

void CleanUp::signalled(const Finding& victim, Duration /*latency*/) {
  awaited_.insert(victim.who.id);
}

void CleanUp::settled(const Finding& finding) {
  awaited_.erase(finding.who.id);
  Finding& known = found_[finding.who.id].finding;
  std::optional<Holds> holds = std::move(known.holds);
  known = finding;
  known.holds = std::move(holds);
}

// Before the first signal, since a server often ends with the wrapper above it.
void CleanUp::take_stock() {
  table_.scan();
  const std::map<pid_t, Root> launchers = daemon_.launchers();
  HoldsReader holds(reader_);
  for (Descendants::Entry* entry : table_.live()) {
    const Process process = entry->process;
    const Process* const wanted = &process;
    const auto pid = static_cast<pid_t>(process.pid);
    entry->placement = daemon_.veto(pid);
    Holds held = holds.read(pid, process.uid);
    const std::optional<Facts> facts = source_.facts({&wanted, 1}).front();
    if (!facts) continue;
    Leftover leftover{make_finding(process, &*facts, {})};
    leftover.finding.holds = std::move(held);
    if (const auto known = launchers.find(pid); known != launchers.end()) {
      leftover.launcher = known->second;
    } else if (const auto parent = found_.find(process.parent); parent != found_.end()) {
      leftover.launcher.emplace().who = parent->second.finding.who;
    }
    found_[process.id] = std::move(leftover);
    parents_[process.id] = process.parent;
  }
}

void CleanUp::start_reaper() {
  wake_ = BootTime::max();
  reaper_.emplace(ReaperContext{source_, gate_, restraints_, notes_, *this, config_},
                  [this](BootTime time) { wake_ = time; });
}

// Somebody is out of patience, so SIGKILL goes out now. A victim's `kill 0` does not count.
void CleanUp::heed(const siginfo_t& signal) {
  if (signal.si_signo != SIGINT && signal.si_signo != SIGTERM) return;
  if (interrupted_by_ != 0 || (signal.si_code <= 0 && table_.has_seen(signal.si_pid))) return;
  interrupted_by_ = signal.si_signo;
  Config hasty = *config_;
  hasty.defaults.grace = 0s;
  for (Rule& rule : hasty.rules) rule.grace.reset();
  config_ = std::make_shared<Config>(std::move(hasty));
  awaited_.clear();
  start_reaper();
  for (const Descendants::Entry* entry : table_.live()) {
    if (entry->process.being_reaped()) awaited_.insert(entry->process.id);
  }
  std::erase_if(awaited_, [&](ProcessId id) { return table_.refresh(id) != ORPHAN_RUNNING; });
}

// What a spared process has below it gets no verdict of its own.
bool CleanUp::all_judged() {
  if (!table_.scan()) return false;
  std::set<ProcessId> sheltered;
  return std::ranges::all_of(table_.live(), [&](const Descendants::Entry* entry) {
    const Process& process = entry->process;
    if (spares(process.reason()) || sheltered.contains(process.parent)) {
      return sheltered.insert(process.id).second;
    }
    const auto known = found_.find(process.id);
    return known != found_.end() && known->second.finding.state != State::kPending;
  });
}

// Returns false if it gave up.
bool CleanUp::reap() {
  start_reaper();
  for (BootTime busy_at = source_.now();;) {
    if (wake_ == BootTime::max()) {
      // The reaper has closed its session, or has none yet. Its waits count from the root's end.
      Process& root = table_.find(Descendants::kRoot)->process;
      root.end_ns = source_.now().time_since_epoch().count();
      reaper_.value().notice(root);
    }
    if (wake_ <= source_.now()) {
      wake_ = BootTime::max();
      reaper_.value().run();
    }
    if (wake_ == BootTime::max()) awaited_.clear();
    if (!awaited_.empty()) busy_at = source_.now();
    if (awaited_.empty() && all_judged()) return true;
    const BootTime now = source_.now();
    if (now > busy_at + kLongestSearch) return false;
    const Duration sleep = wake_ == BootTime::max() ? 1ms : std::min(wake_ - now, kLongestSleep);
    if (const std::optional<siginfo_t> signal = await_signal(sleep)) heed(*signal);
  }
}

// For one that the reaper has not spoken of. Returns false if it ended by itself.
bool CleanUp::inherit_verdict(Finding& finding) {
  const bool runs = table_.refresh(finding.who.id) == ORPHAN_RUNNING;
  for (auto above = parents_.find(finding.who.id); above != parents_.end();
       above = parents_.find(above->second)) {
    const auto ancestor = found_.find(above->second);
    if (ancestor == found_.end()) break;
    const Finding& verdict = ancestor->second.finding;
    if (verdict.state != (runs ? State::kSpared : State::kReaped)) continue;
    finding.state = verdict.state;
    finding.reason = verdict.reason;
    finding.rule = verdict.rule;
    finding.evidence = fmt::format(
        "{} pid {}", runs ? "it descends from the spared" : "ended along with", verdict.who.pid);
    return true;
  }
  finding.state = runs ? State::kSpared : State::kReaped;
  finding.reason = runs ? Reason::kUnknown : Reason::kEverything;
  finding.evidence = runs ? "it could not be judged in time" : "ended during the clean-up";
  const auto was_reaped = [](const auto& one) { return one.second.finding.signal.has_value(); };
  return runs || interrupted_by_ != 0 || std::ranges::any_of(found_, was_reaped);
}

void CleanUp::run(Leftovers& leftovers) {
  take_stock();
  if (!reap()) {
    leftovers.trouble = "processes came and went too fast to be followed, so some may be left";
  } else if (collect_ended_children().more && table_.live().empty() &&
             collect_ended_children().more) {
    leftovers.trouble = "a process is left that /proc does not show to this user";
  }
  for (auto& [id, leftover] : found_) {
    Finding& finding = leftover.finding;
    if (finding.state == State::kPending && !inherit_verdict(finding)) continue;
    finding.root = leftovers.command;
    // The daemon takes this process for the root, so a rule about the command would not match.
    const bool by_rule = finding.reason == Reason::kRule || finding.reason == Reason::kReport;
    if (by_rule && table_.refresh(id) == ORPHAN_RUNNING) daemon_.keep(finding.who.pid);
    leftovers.all.push_back(leftover);
  }
}

}  // namespace orphan::ctl

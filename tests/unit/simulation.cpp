#include "simulation.h"

#include <stdexcept>

#include "orphan/config/load.h"
#include "orphan/sys/signals.h"

namespace orphan::test {
namespace {

constexpr pid_t kFirstPid = 100;

std::shared_ptr<const Config> config_from(const std::string& text) {
  static std::map<std::string, Config> parsed;  // The built-in rules take a while.
  if (!parsed.contains(text)) {
    const Result<Config> config = parse_config(text);
    if (!config) throw std::runtime_error(config.error().message);
    parsed.emplace(text, *config);
  }
  return std::make_shared<Config>(parsed.at(text));
}

}  // namespace

Simulation::Simulation(const std::string& config)
    : config_(config_from(config)),
      gate_(*this, restraints, config_, std::bind_front(&Simulation::deliver, this)) {
  add(0);
  restart_daemon();
}

ProcessId Simulation::add(ProcessId parent) {
  const ProcessId id = processes_.size() + 1;
  Simulated& one = processes_[id];
  one.process.id = id;
  one.process.parent = parent;
  one.process.pid = one.process.inner_pid = kFirstPid + id;
  one.process.start_ns = ns(now_ - std::chrono::milliseconds(1));
  one.process.flags = ORPHAN_EXECED;
  one.facts.command = {"worker"};
  one.facts.place = std::make_shared<Place>();
  return id;
}

void Simulation::end(ProcessId id, int status) {
  Process& process = (*this)[id].process;
  process.status = status;
  process.end_ns = ns(now_);
  if (status != 0 || process.signalled() || process.run != 0 || heeds_successes(*config_)) {
    rung_.push_back(id);
  }
}

void Simulation::exec(ProcessId id, const Command& command, uint32_t flags) {
  Simulated& one = (*this)[id];
  ++one.process.exec_count;
  one.process.flags |= flags;
  one.facts.command = command;
}

void Simulation::pass_time_until(BootTime time) {
  now_ = std::max(now_, time);
  const Duration elapsed = now_ - std::exchange(active_until_, now_);
  for (auto& [id, one] : processes_) {
    if (one.activity) one.activity(one.facts, elapsed);
  }
}

void Simulation::run_until(Duration time) {
  while (true) {
    for (const ProcessId id : std::exchange(rung_, {})) {
      if (const std::optional<Process> process = record(id)) reaper().notice(*process);
    }
    if (wake_ > kRootEnd + time) return pass_time_until(kRootEnd + time);
    pass_time_until(std::exchange(wake_, BootTime::max()));
    ++wakeups;
    reaper().run();
  }
}

void Simulation::suspend(Duration length) {
  now_ += length;
  active_until_ += length;
  suspended_ += length;
}

void Simulation::reload(const std::string& config) {
  (void)restraints.dry_runs.begin(*config_, now_);
  config_ = config_from(config);
  (void)restraints.dry_runs.begin(*config_, now_);
  reaper().review();
}

void Simulation::restart_daemon() {
  ReaperContext context{*this, gate_, restraints, notes_, *this, config_};
  context.observer = observer;
  reaper_.emplace(std::move(context), [this](BootTime time) { wake_ = time; });
  for (const auto& [id, one] : processes_) {
    if (one.process.ended()) rung_.push_back(id);
  }
}

std::string Simulation::signals_to(ProcessId id) const {
  std::string text;
  for (const Signal& signal : signals) {
    if (signal.id != id) continue;
    text +=
        (text.empty() ? "" : ", ") + signal_name(signal.number) + " at " +
        format_duration(std::chrono::floor<std::chrono::duration<int64_t, std::deci>>(signal.at));
  }
  return text;
}

Result<> Simulation::deliver(pid_t pid, int number, const std::function<bool()>& confirm) {
  const ProcessId id = pid - kFirstPid;
  meanwhile();
  if (!confirm()) return Error{"it has gone", ESRCH};
  on_signal(signals.emplace_back(Signal{id, number, now_ - kRootEnd}));
  Simulated& one = (*this)[id];
  one.process.delivered = one.process.signalled();
  if (one.fatal != 0 && (number == one.fatal || number == SIGKILL)) end(id, number);
  return {};
}

// As in the kernel, a record lasts while its process or any descendant lives.
std::optional<Process> Simulation::record(ProcessId id) const {
  if (!processes_.contains(id)) return std::nullopt;
  Process process = processes_.at(id).process;
  process.refs = process.ended() ? 0 : ORPHAN_ALIVE;
  for (const auto& [other, one] : processes_) {
    if (one.process.parent != id || !record(other)) continue;
    process.child_hints[process.refs++ % ORPHAN_CHILD_HINTS] = other;
  }
  return process.refs == 0 ? std::nullopt : std::optional(process);
}

ChildFinder::Children Simulation::children_of(Process& parent) {
  ChildFinder::Children children;
  for (const auto& [id, one] : processes_) {
    const auto child = one.process.parent == parent.id ? record(id) : std::nullopt;
    if (child) children.records.push_back(*child);
  }
  return children;
}

void Simulation::add_facts(std::span<MemberEvidence* const> members) {
  meanwhile();
  for (MemberEvidence* member : members) member->facts = brief_facts(member->process);
}

std::optional<Facts> Simulation::brief_facts(const Process& process) {
  const Simulated& one = (*this)[process.id];
  if (one.process.ended()) return std::nullopt;
  Facts facts = one.facts;
  if (process.exec_count != one.process.exec_count) {
    facts.missing = "its last exec has not been recorded";
    facts.may_clear = true;
  }
  return facts;
}

orphan_presence Simulation::presence(ProcessId id, uint64_t /*handle*/) {
  const Simulated& one = (*this)[id];
  return !one.process.ended() ? ORPHAN_RUNNING : one.released ? ORPHAN_GONE : ORPHAN_ENDING;
}

// What bpf/control.bpf.h does.
bool Simulation::apply(orphan_operation operation, ProcessId id, uint64_t value, uint64_t extra) {
  if (!record(id)) return false;
  Process& process = (*this)[id].process;
  if (operation == ORPHAN_OP_CONDEMN) {
    if (process.keep != 0 || process.ended() || process.exec_count != extra) return false;
    if (!process.signalled()) process.signalled_ns = ns(now_);
    process.verdict = value;
  } else if (operation == ORPHAN_OP_SET_VERDICT) {
    process.verdict = value;
    process.signalled_ns = process.delivered = 0;
  } else if (operation == ORPHAN_OP_SET_STOPPED) {
    process.stopped = value;
    return !process.ended();
  } else if (operation == ORPHAN_OP_SETTLE) {
    process.settled = 1;
  }
  return true;
}

}  // namespace orphan::test

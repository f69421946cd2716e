// The real reaper and gate on a made-up machine, with its own clock and a recorder of signals.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "orphan/reaper/reaper.h"
#include "sessions.h"

namespace orphan::test {

constexpr ProcessId kRoot = 1;

class Simulation : public EvidenceSource, private EventSink {
 public:
  static constexpr ProcessId kRoot = test::kRoot;

  struct Simulated {
    Process process{};
    Facts facts;
    int fatal = SIGKILL;  // Besides SIGKILL, the signal that ends it; 0 if not even that does.
    bool released = true;
    // Called as time passes, with how much has.
    std::function<void(Facts&, Duration)> activity;
  };
  struct Signal {
    ProcessId id = 0;
    int number = 0;
    Duration at{0};
  };

  explicit Simulation(const std::string& config = "");

  // A running process with no mark, which only SIGKILL ends.
  ProcessId add(ProcessId parent = kRoot);
  Simulated& operator[](ProcessId id) { return processes_.at(id); }
  void end(ProcessId id, int status = kExit1);
  void exec(ProcessId id, const Command& command, uint32_t flags = 0);

  // Times are counted from kRootEnd, where the clock starts.
  void run_until(Duration time);
  void spend(Duration length) { now_ += length; }  // On the daemon's own work.
  void suspend(Duration length);
  void reload(const std::string& config);
  void restart_daemon();
  bool idle() const { return wake_ == BootTime::max(); }

  // As in "SIGTERM at 1s, SIGKILL at 11s".
  std::string signals_to(ProcessId id) const;
  std::string_view reason(ProcessId id) { return reason_name((*this)[id].process.reason()); }
  VerdictNotes::Entry note(ProcessId id) const { return notes_.find(id).value(); }
  Reaper& reaper() { return reaper_.value(); }

  Restraints restraints{"/nonexistent"};
  SessionObserver* observer = nullptr;  // From the next restart_daemon() on.
  std::vector<Signal> signals;
  std::vector<Finding> outcomes;
  size_t withdrawals = 0;  // Signals that were recorded, and then not sent.
  // Called wherever the machine could change under the daemon, the moment before the gate included.
  std::function<void()> meanwhile = [] {};
  std::function<void(const Signal&)> on_signal = [](const Signal&) {};
  std::function<void()> on_outcome = [] {};

  BootTime now() const override { return now_ += std::chrono::microseconds(5); }
  Duration suspended() const override { return suspended_; }
  std::optional<Process> record(ProcessId id) const override;
  ChildFinder::Children children_of(Process& parent) override;
  void forget() override {}
  void add_facts(std::span<MemberEvidence* const> members) override;
  std::optional<Facts> brief_facts(const Process& process) override;
  orphan_presence presence(ProcessId id, uint64_t handle) override;
  bool runnable(ProcessId id, uint64_t /*handle*/) override { return (*this)[id].facts.runnable; }
  bool apply(orphan_operation operation, ProcessId id, uint64_t value, uint64_t extra) override;

  size_t wakeups = 0;  // Of the reaper.

 private:
  void withdrawn(const Finding& /*victim*/) override { ++withdrawals; }
  void settled(const Finding& finding) override {
    outcomes.push_back(finding);
    on_outcome();
  }
  Result<> deliver(pid_t pid, int signal, const std::function<bool()>& confirm);
  void pass_time_until(BootTime time);

  mutable BootTime now_ = kRootEnd;
  BootTime active_until_ = kRootEnd;
  BootTime wake_ = BootTime::max();
  Duration suspended_{0};
  std::map<ProcessId, Simulated> processes_;
  std::vector<ProcessId> rung_;
  std::shared_ptr<const Config> config_;
  VerdictNotes notes_{[this](ProcessId id) { return record(id).has_value(); }};
  Gate gate_;
  std::optional<Reaper> reaper_;
};

}  // namespace orphan::test

// What a command left below this process, as /proc shows it. It needs no privilege and no BPF.
//
// /proc does not show how a process was started, so this serves only the policy `everything`, which
// asks for no sign of intent.
#pragma once

#include <functional>

#include "orphan/evidence/descendants.h"
#include "orphan/evidence/evidence_source.h"
#include "orphan/sys/proc_reader.h"

namespace orphan {

class ProcSource : public EvidenceSource {
 public:
  // Says what only a daemon knows against signalling a pid. It is asked before each reaping signal.
  using Veto = std::function<Placement(pid_t)>;

  ProcSource(Descendants& table, ProcReader& reader, Veto veto)
      : table_(table), reader_(reader), veto_(std::move(veto)) {}

  BootTime now() const override { return BootClock::now(); }
  Duration suspended() const override { return BootClock::suspended(); }

  std::optional<Process> record(ProcessId id) const override;
  ChildFinder::Children children_of(Process& parent) override;
  void forget() override { complete_.reset(); }

  std::vector<std::optional<Facts>> facts(std::span<const Process* const> processes) override;
  std::optional<Facts> brief_facts(const Process& process) override;
  orphan_presence presence(ProcessId id, uint64_t handle) override;
  bool runnable(ProcessId id, uint64_t handle) override;
  bool apply(orphan_operation operation, ProcessId id, uint64_t value, uint64_t extra) override;

 private:
  std::optional<Facts> full_facts(const Process& process);

  Descendants& table_;
  ProcReader& reader_;
  const Veto veto_;
  std::optional<bool> complete_;  // Of the scan that serves until forget().
};

}  // namespace orphan

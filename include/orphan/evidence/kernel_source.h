// The real processes: the kernel's table, the BPF programs and /proc. For one thread at a time.
#pragma once

#include "orphan/evidence/evidence_source.h"
#include "orphan/evidence/fact_reader.h"
#include "orphan/kernel/watch_table.h"

namespace orphan {

class KernelSource : public EvidenceSource {
 public:
  // Without `watches`, the facts lack the connections that were counted between looks.
  KernelSource(const ProcessTable& table, Inspector& inspector, FactReader& reader,
               const WatchTable* watches = nullptr)
      : table_(table), inspector_(inspector), reader_(reader), watches_(watches), finder_(table) {}

  BootTime now() const override { return BootClock::now(); }
  Duration suspended() const override { return BootClock::suspended(); }

  std::optional<Process> record(ProcessId id) const override { return table_.find(id); }
  ChildFinder::Children children_of(Process& parent) override {
    return finder_.children_of(parent);
  }
  void forget() override { finder_.forget(); }

  std::vector<std::optional<Facts>> facts(std::span<const Process* const> processes) override {
    std::vector<std::optional<Facts>> all = reader_.for_judging(processes);
    for (size_t i = 0; i < all.size() && watches_ != nullptr; ++i) {
      if (all[i]) watches_->add_counts(processes[i]->id, *all[i]);
    }
    return all;
  }
  std::optional<Facts> brief_facts(const Process& process) override {
    return reader_.for_checking(process);
  }
  orphan_presence presence(ProcessId id, uint64_t handle) override {
    return inspector_.presence(id, handle);
  }
  bool runnable(ProcessId id, uint64_t handle) override { return inspector_.runnable(id, handle); }

  bool apply(orphan_operation operation, ProcessId id, uint64_t value, uint64_t extra) override {
    return inspector_.apply(operation, id, value, extra);
  }

 private:
  const ProcessTable& table_;
  Inspector& inspector_;
  FactReader& reader_;
  const WatchTable* watches_;
  ChildFinder finder_;
};

}  // namespace orphan

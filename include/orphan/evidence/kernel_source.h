// The real processes: the kernel's table, the BPF programs and /proc. For one thread at a time.
#pragma once

#include "orphan/evidence/evidence_source.h"
#include "orphan/evidence/fact_reader.h"

namespace orphan {

class KernelSource : public EvidenceSource {
 public:
  KernelSource(const ProcessTable& table, Inspector& inspector, FactReader& reader)
      : table_(table), inspector_(inspector), reader_(reader), finder_(table) {}

  BootTime now() const override { return BootClock::now(); }
  Duration suspended() const override { return BootClock::suspended(); }

  std::optional<Process> record(ProcessId id) const override { return table_.find(id); }
  ChildFinder::Children children_of(Process& parent) override {
    return finder_.children_of(parent);
  }
  void forget() override { finder_.forget(); }

  void set_deadline(BootTime deadline) override {
    finder_.set_deadline(deadline);
    reader_.set_deadline(deadline);
  }
  void add_facts(std::span<MemberEvidence* const> members) override {
    reader_.for_judging(members);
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
  ChildFinder finder_;
};

}  // namespace orphan

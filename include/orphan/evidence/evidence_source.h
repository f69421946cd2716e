// The processes of the machine, as collecting evidence and reaping see them. The daemon's source is
// the kernel; the unit tests supply their own, with its own clock.
#pragma once

#include <optional>
#include <span>

#include "orphan/kernel/child_finder.h"
#include "orphan/model/evidence.h"

namespace orphan {

class EvidenceSource {
 public:
  virtual ~EvidenceSource() = default;

  virtual BootTime now() const = 0;
  // For how long the machine has been suspended since it booted.
  virtual Duration suspended() const = 0;

  virtual std::optional<Process> record(ProcessId id) const = 0;
  // `parent` is read again if it has changed. Calls may share one scan of the table until forget().
  virtual ChildFinder::Children children_of(Process& parent) = 0;
  virtual void forget() = 0;

  // Past it, children_of() and add_facts() may give up, and nothing that was collected may be used.
  virtual void set_deadline(BootTime /*deadline*/) {}
  // Sets the facts of each, which are empty for a process that no longer runs.
  virtual void add_facts(std::span<MemberEvidence* const> members) = 0;
  // Only its uids, its cgroup and its place, and whether its last exec is in `process`.
  virtual std::optional<Facts> brief_facts(const Process& process) = 0;
  // These two work after the record has gone, too.
  virtual orphan_presence presence(ProcessId id, uint64_t handle) = 0;
  virtual bool runnable(ProcessId id, uint64_t handle) = 0;

  // Changes its record. Returns false if that has gone, or if the operation was refused.
  virtual bool apply(orphan_operation operation, ProcessId id, uint64_t value = 0,
                     uint64_t extra = 0) = 0;
};

}  // namespace orphan

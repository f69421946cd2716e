// Finds the children of a process in a table that is keyed the other way.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "orphan/kernel/table.h"

namespace orphan {

class ChildFinder {
 public:
  struct Children {
    std::vector<Process> records;
    bool complete = true;  // False too if the parent has gone, as its children may have moved up.
  };

  explicit ChildFinder(const ProcessTable& table) : table_(table) {}

  // Follows the record's links if they are all there is, and otherwise uses one scan of the table,
  // which then serves until forget(). `parent` is read again if it has changed.
  Children children_of(Process& parent);
  void forget() { scan_.reset(); }
  // Past it, a long list is given up and said to be incomplete.
  void set_deadline(BootTime deadline) { deadline_ = deadline; }

 private:
  void collect(const Process& parent, ProcessId candidate, Children& children) const;

  const ProcessTable& table_;
  BootTime deadline_ = BootTime::max();
  std::optional<std::vector<std::pair<ProcessId, ProcessId>>> scan_;  // Parent and child, sorted.
};

}  // namespace orphan

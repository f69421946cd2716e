// The process table, or one family of it, at about one moment, and the verdict on each process.
#pragma once

#include <limits>
#include <unordered_map>
#include <vector>

#include "orphan/control/process_source.h"

namespace orphan {

constexpr const char* kKeptEvidence = "orphanctl keep asked for it to stay";

class TableSnapshot {
 public:
  static constexpr size_t kNobody = std::numeric_limits<size_t>::max();

  struct Entry {
    Process process{};
    size_t parent = kNobody;
    size_t depth = 0;
    size_t end = 0;  // Its subtree is the entries from itself up to this one.

    size_t failed_root = kNobody;  // The nearest ancestor that failed, or ended as a `run`.
    size_t ended_root = kNobody;   // The nearest that has ended at all.
    size_t judged = kNobody;       // The nearest below `failed_root` that has a verdict; or itself.
  };

  struct Standing {
    size_t root = kNobody;
    bool by_default = false;  // `list` shows it without --all.
    VerdictNotes::Entry note{};
    size_t speaker = kNobody;  // The process that the words of the note are about.
  };

  // With no entries.
  explicit TableSnapshot(const ProcessSource& source) : source_(&source) {}
  static Result<TableSnapshot> take(const ProcessSource& source);
  // One process, its ancestors and perhaps its descendants. It costs no more than their number.
  static TableSnapshot of_family(ProcessSource& source, ProcessId id, bool with_descendants);

  // Depth first, and siblings by age.
  const std::vector<Entry>& entries() const { return entries_; }
  const Process& process(size_t index) const { return entries_[index].process; }
  size_t find(ProcessId id) const;

  // For a live process. Its state is kRunning if it is no orphan and has no verdict.
  Standing standing(size_t index) const;

 private:
  void arrange(const std::vector<Process>& processes);
  void inherit(size_t index);
  VerdictNotes::Entry implied_verdict(const Entry& entry) const;

  const ProcessSource* source_;
  std::vector<Entry> entries_;
  std::unordered_map<ProcessId, size_t> index_;
};

}  // namespace orphan

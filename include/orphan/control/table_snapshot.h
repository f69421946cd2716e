// The whole process table at about one moment, and where each process stands.
#pragma once

#include <limits>
#include <unordered_map>
#include <vector>

#include "orphan/kernel/table.h"
#include "orphan/model/status.h"
#include "orphan/reaper/verdict_notes.h"

namespace orphan {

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
  };

  static Result<TableSnapshot> take(const ProcessTable& table, const VerdictNotes& notes);

  // Depth first, and siblings by age.
  const std::vector<Entry>& entries() const { return entries_; }
  size_t find(ProcessId id) const;

  // For a live process. Its state is kRunning if it is no orphan and has no verdict.
  Standing standing(size_t index) const;

 private:
  explicit TableSnapshot(const VerdictNotes& notes) : notes_(&notes) {}
  void arrange(const std::vector<Process>& processes);
  void inherit(size_t index);
  VerdictNotes::Entry own_verdict(const Process& process) const;
  VerdictNotes::Entry implied_verdict(const Entry& entry) const;

  const VerdictNotes* notes_;
  std::vector<Entry> entries_;
  std::unordered_map<ProcessId, size_t> index_;
};

// Fills in the counts of `status`, for one user or for all.
Result<> count_processes(const ProcessTable& table, const VerdictNotes& notes,
                         std::optional<uid_t> user, Status& status);

}  // namespace orphan

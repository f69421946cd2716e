// The words that go with each verdict. The verdicts themselves are in the kernel's table.
#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "orphan/kernel/table.h"
#include "orphan/model/finding.h"

namespace orphan {

// Any thread may call any method.
class VerdictNotes {
 public:
  struct Entry {
    ProcessId root = 0;
    State state = State::kPending;
    Reason reason = Reason::kNone;
    std::string evidence{};
    std::string rule{};
    WallTime time{};
    std::optional<int> signal{};
    std::optional<Activity> activity{};
    Reason cause = Reason::kNone;
  };

  // `exists` says whether a process still has a record.
  explicit VerdictNotes(std::function<bool(ProcessId)> exists) : exists_(std::move(exists)) {}
  explicit VerdictNotes(const ProcessTable& table)
      : VerdictNotes([&table](ProcessId id) { return table.find(id).has_value(); }) {}

  void note(const Finding& finding);
  void erase(ProcessId id);
  // Only if it is still waiting for a verdict on the end of `root`.
  void erase_pending(ProcessId id, ProcessId root);
  std::optional<Entry> find(ProcessId id) const;

  // Drops the entries of processes that have ended. note() does so too, as they grow in number.
  void prune();

 private:
  static constexpr size_t kSlack = 256;

  const std::function<bool(ProcessId)> exists_;
  mutable std::mutex mutex_;
  std::unordered_map<ProcessId, Entry> entries_;
  size_t prune_at_ = kSlack;
};

}  // namespace orphan

// All that is remembered of each verdict, beyond the reason in the process's own record.
#pragma once

#include <functional>
#include <memory>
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
    bool privileged = false;  // As in Finding.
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
  // The whole of what was last noted of one that is being reaped or is stuck, even once it has
  // gone.
  Finding victim(ProcessId id) const;

  // Drops the entries of processes that have ended. note() does so too, as they grow in number.
  void prune();

 private:
  // A Finding takes a kilobyte, and those of a pool's workers differ only in these numbers.
  struct Victim {
    std::shared_ptr<const Finding> like;
    pid_t pid = 0;
    pid_t inner_pid = 0;
    uint64_t rss_bytes = 0;
    uint64_t pss_bytes = 0;
    double cpu_percent = 0;
    WallTime started_at;
    WallTime time;
  };
  static constexpr size_t kSlack = 256;

  const std::function<bool(ProcessId)> exists_;
  mutable std::mutex mutex_;
  std::unordered_map<ProcessId, Entry> entries_;
  std::unordered_map<ProcessId, Victim> victims_;  // No process is in both.
  std::weak_ptr<const Finding> last_victim_;
  size_t prune_at_ = kSlack;
};

}  // namespace orphan

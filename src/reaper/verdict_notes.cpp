#include "orphan/reaper/verdict_notes.h"

namespace orphan {

void VerdictNotes::note(const Finding& finding) {
  std::unique_lock lock(mutex_);
  entries_[finding.who.id] = {finding.root.who.id, finding.state,    finding.reason,
                              finding.evidence,    finding.rule,     finding.time,
                              finding.signal,      finding.activity, finding.cause};
  if (entries_.size() < prune_at_) return;
  lock.unlock();
  prune();
}

void VerdictNotes::erase(ProcessId id) {
  const std::lock_guard lock(mutex_);
  entries_.erase(id);
}

void VerdictNotes::erase_pending(ProcessId id, ProcessId root) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(id);
  if (found == entries_.end() || found->second.root != root) return;
  if (found->second.state == State::kPending) entries_.erase(found);
}

std::optional<VerdictNotes::Entry> VerdictNotes::find(ProcessId id) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(id);
  return found == entries_.end() ? std::nullopt : std::optional(found->second);
}

void VerdictNotes::prune() {
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [&](const auto& entry) {
    // A victim's entry goes when it is reaped.
    const State state = entry.second.state;
    return state != State::kReaping && state != State::kStuck && !exists_(entry.first);
  });
  prune_at_ = 2 * entries_.size() + kSlack;
}

}  // namespace orphan

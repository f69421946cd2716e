#include "orphan/reaper/verdict_notes.h"

#include <tuple>

namespace orphan {

namespace {

// All that can differ between the victims of one session, beyond what each keeps for itself.
auto shared_part(const Finding& finding) {
  return std::tuple_cat(
      std::tie(finding.root.who.id, finding.root.who.command, finding.root.who.uid, finding.account,
               finding.privileged, finding.workload),
      std::tuple(finding.root.ended()));
}

}  // namespace

// A Finding takes a kilobyte, most of which is the same throughout a session.
struct VerdictNotes::Victim {
  std::shared_ptr<const Finding> shared;
  Who who;
  uint64_t rss_bytes = 0;
  WallTime started_at;
  std::optional<Holds> holds;
};

void VerdictNotes::note(const Finding& finding) {
  std::unique_lock lock(mutex_);
  Entry& entry = entries_[finding.who.id] = {
      finding.root.who.id, finding.state,  finding.reason,   finding.evidence, finding.rule,
      finding.time,        finding.signal, finding.activity, finding.cause,    finding.privileged};
  if (finding.state == State::kReaping || finding.state == State::kStuck) {
    if (!last_victim_ || shared_part(*last_victim_) != shared_part(finding)) {
      last_victim_ = std::make_shared<const Finding>(finding);
    }
    entry.victim = std::make_shared<const Victim>(
        Victim{last_victim_, finding.who, finding.rss_bytes, finding.started_at, finding.holds});
  }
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

Finding VerdictNotes::victim(ProcessId id) const {
  const std::lock_guard lock(mutex_);
  const Entry& entry = entries_.at(id);
  const Victim& victim = *entry.victim;
  Finding finding = *victim.shared;
  finding.who = victim.who;
  finding.rss_bytes = victim.rss_bytes;
  finding.started_at = victim.started_at;
  finding.holds = victim.holds;
  finding.state = entry.state;
  finding.reason = entry.reason;
  finding.evidence = entry.evidence;
  finding.rule = entry.rule;
  finding.time = entry.time;
  finding.signal = entry.signal;
  finding.cause = entry.cause;
  return finding;
}

void VerdictNotes::prune() {
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [&](const auto& entry) {
    // A victim's entry goes when it is reaped.
    return !entry.second.victim && !exists_(entry.first);
  });
  prune_at_ = 2 * entries_.size() + kSlack;
}

}  // namespace orphan

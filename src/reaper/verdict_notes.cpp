#include "orphan/reaper/verdict_notes.h"

#include <tuple>

namespace orphan {
namespace {

// All that is known of a victim and that VerdictNotes::Victim does not keep for each.
auto shared_part(const Finding& finding) {
  static const Holds kNothing;
  const Who& who = finding.who;
  const Who& root = finding.root.who;
  const Holds& holds = finding.holds ? *finding.holds : kNothing;
  return std::tuple_cat(
      std::tie(who.uid, who.command, who.command_cut, who.pid_namespace, root.id, root.command,
               root.uid, finding.state, finding.reason, finding.evidence, finding.rule,
               finding.signal, finding.activity, finding.cause, finding.account, finding.privileged,
               finding.workload, holds.ports, holds.devices, holds.cwd),
      std::tuple(finding.root.ended(), finding.holds.has_value()));
}

VerdictNotes::Entry entry_for(const Finding& finding, WallTime time) {
  return {
      finding.root.who.id, finding.state,    finding.reason, finding.evidence,  finding.rule, time,
      finding.signal,      finding.activity, finding.cause,  finding.privileged};
}

}  // namespace

void VerdictNotes::note(const Finding& finding) {
  const ProcessId id = finding.who.id;
  std::unique_lock lock(mutex_);
  if (finding.state == State::kReaping || finding.state == State::kStuck) {
    std::shared_ptr<const Finding> like = last_victim_.lock();
    if (!like || shared_part(*like) != shared_part(finding)) {
      last_victim_ = like = std::make_shared<const Finding>(finding);
    }
    victims_[id] = {std::move(like),
                    finding.who.pid,
                    finding.who.inner_pid,
                    finding.rss_bytes,
                    finding.holds ? finding.holds->pss_bytes : 0,
                    finding.holds ? finding.holds->cpu_percent : 0,
                    finding.started_at,
                    finding.time};
    entries_.erase(id);
    return;
  }
  victims_.erase(id);
  entries_[id] = entry_for(finding, finding.time);
  if (entries_.size() < prune_at_) return;
  lock.unlock();
  prune();
}

void VerdictNotes::erase(ProcessId id) {
  const std::lock_guard lock(mutex_);
  entries_.erase(id);
  victims_.erase(id);
}

void VerdictNotes::erase_pending(ProcessId id, ProcessId root) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(id);
  if (found == entries_.end() || found->second.root != root) return;
  if (found->second.state == State::kPending) entries_.erase(found);
}

std::optional<VerdictNotes::Entry> VerdictNotes::find(ProcessId id) const {
  const std::lock_guard lock(mutex_);
  if (const auto victim = victims_.find(id); victim != victims_.end()) {
    return entry_for(*victim->second.like, victim->second.time);
  }
  const auto found = entries_.find(id);
  return found == entries_.end() ? std::nullopt : std::optional(found->second);
}

Finding VerdictNotes::victim(ProcessId id) const {
  const std::lock_guard lock(mutex_);
  const Victim& victim = victims_.at(id);
  Finding finding = *victim.like;
  finding.who.id = id;
  finding.who.pid = victim.pid;
  finding.who.inner_pid = victim.inner_pid;
  finding.rss_bytes = victim.rss_bytes;
  finding.started_at = victim.started_at;
  finding.time = victim.time;
  if (finding.holds) {
    finding.holds->pss_bytes = victim.pss_bytes;
    finding.holds->cpu_percent = victim.cpu_percent;
  }
  return finding;
}

// A victim is left, as it is erased when it has been reaped.
void VerdictNotes::prune() {
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [&](const auto& entry) { return !exists_(entry.first); });
  prune_at_ = 2 * entries_.size() + kSlack;
}

}  // namespace orphan

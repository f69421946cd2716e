#include "orphan/evidence/collector.h"

#include <algorithm>
#include <unordered_set>

namespace orphan {
namespace {

// What lies below a member that failed by itself is mostly that root's business. Following such
// failures without limit would collect a long chain once for each of its links.
constexpr unsigned kFailuresFollowed = 32;
// Likewise upwards.
constexpr size_t kEndedAncestorsFollowed = 16;
constexpr size_t kAncestorsFollowed = 256;
// One link of a chain is read again on the event loop. If that takes longer, it is given up.
constexpr Duration kRecollectLimit = std::chrono::milliseconds(50);

// Before its children's facts are read, so that their pipes look as they will stay.
void note_release(EvidenceSource& source, MemberEvidence& member) {
  member.facts.reset();
  member.released = source.presence(member.process.id, member.process.handle) <= ORPHAN_ZOMBIE;
}

std::vector<std::optional<Facts>> facts_of(EvidenceSource& source,
                                           const std::vector<MemberEvidence*>& members) {
  std::vector<const Process*> processes;
  processes.reserve(members.size());
  for (const MemberEvidence* member : members) processes.push_back(&member->process);
  return source.facts(processes);
}

void store_facts(EvidenceSource& source, const std::vector<MemberEvidence*>& members,
                 std::vector<std::optional<Facts>> facts) {
  for (size_t i = 0; i < members.size(); ++i) {
    members[i]->facts = std::move(facts[i]);
    // It is exiting. If it has gone and the record does not say so, the event was lost.
    if (!members[i]->facts) source.apply(ORPHAN_OP_BURY, members[i]->process.id);
  }
}

class Collector {
 public:
  Collector(EvidenceSource& source, const Config& config, const Process& root)
      : source_(source), config_(config) {
    evidence_.members.push_back({.process = root});
    list_ancestors();
  }

  Evidence of_session() && {
    list_members(0);
    return finish();
  }

  Evidence of_order(const Order& order, const Process& target) && {
    evidence_.order = order;
    MemberEvidence& parent = evidence_.members[0];
    if (!parent.process.ended()) parent.facts = source_.brief_facts(parent.process);
    evidence_.members.push_back({.process = target});
    list_members(1);
    return finish();
  }

 private:
  void list_ancestors() {
    const bool all = std::any_of(config_.rules.begin(), config_.rules.end(),
                                 [](const Rule& rule) { return rule.on == Trigger::kAnyExit; });
    std::vector<Ancestor>& ancestors = evidence_.ancestors;
    for (auto next = source_.record(evidence_.members[0].process.parent); next;
         next = source_.record(next->parent)) {
      if (!all && (!next->ended() || ancestors.size() == kEndedAncestorsFollowed)) return;
      if (ancestors.size() == kAncestorsFollowed) return void(ancestors.emplace_back());
      const auto live = next->ended() ? std::nullopt : source_.brief_facts(*next);
      ancestors.push_back({*next, live ? live->cgroup : next->cgroup_at_end()});
    }
  }

  // Whether this root's end could reap what the failures below it spare.
  bool reaches_past_failures() const {
    const MemberEvidence& root = evidence_.members[0];
    if (evidence_.order || root.process.run != 0) return true;
    if (config_.defaults.policy == Policy::kEverything) return false;  // They spare nothing.
    const Session alone = make_session({{root}, evidence_.ancestors, std::nullopt}, config_);
    return rule_on_record(alone, alone.members[0]).treatment.policy == Policy::kEverything;
  }

  void list_members(size_t from) {
    std::vector<MemberEvidence>& members = evidence_.members;
    std::vector<unsigned> failures(members.size());
    std::unordered_set<ProcessId> listed;
    std::optional<bool> reaches;
    for (size_t i = from; i < members.size(); ++i) {
      if (failures[i] > kFailuresFollowed) {
        if (!reaches) reaches = reaches_past_failures();
        if (!*reaches) continue;
      }
      const ChildFinder::Children children = source_.children_of(members[i].process);
      // A live parent is looked at again when it ends, and its children with it.
      if (!children.complete && members[i].process.ended()) evidence_.complete = false;
      const size_t needed = members.size() + children.records.size();
      if (needed > 2 * members.capacity()) members.reserve(needed);
      for (const Process& child : children.records) {
        if (!listed.insert(child.id).second) continue;  // It moved up a chain as we listed it.
        members.push_back({.process = child, .parent = i});
        failures.push_back(failures[i] + (child.failed() ? 1 : 0));
      }
    }
  }

  Evidence finish() {
    std::vector<MemberEvidence*> live;
    for (MemberEvidence& member : evidence_.members) {
      if (member.process.ended()) {
        note_release(source_, member);
      } else if (&member != evidence_.members.data()) {
        live.push_back(&member);
      }
    }
    store_facts(source_, live, facts_of(source_, live));
    return std::move(evidence_);
  }

  EvidenceSource& source_;
  const Config& config_;
  Evidence evidence_;
};

}  // namespace

std::optional<Evidence> collect(EvidenceSource& source, const Config& config, ProcessId root) {
  const std::optional<Process> process = source.record(root);
  if (!process) return std::nullopt;
  return Collector(source, config, *process).of_session();
}

std::optional<Evidence> collect(EvidenceSource& source, const Config& config, const Order& order) {
  const std::optional<Process> target = source.record(order.target);
  if (!target) return std::nullopt;
  const Process parent = source.record(target->parent).value_or(Process{});
  return Collector(source, config, parent).of_order(order, *target);
}

bool recollect_children(EvidenceSource& source, Session& session, size_t index) {
  Member& member = session.members[index];
  const std::optional<Process> process = source.record(member.process.id);
  if (!process) {
    member.process.end_ns = member.process.start_ns;
    member.facts.reset();
    member.children.clear();
    return true;
  }
  // Its end changes what the links between the others mean.
  if (!process->ended() || session.linked) return false;
  member.process = *process;
  note_release(source, member);

  std::vector<size_t> remaining;
  std::vector<MemberEvidence*> live;
  for (const size_t i : member.children) {
    Member& child = session.members[i];
    const std::optional<Process> fresh = source.record(child.process.id);
    if (!fresh) continue;
    if (fresh->ended() || fresh->child_count() != child.children.size()) return false;
    child.process = *fresh;
    remaining.push_back(i);
    live.push_back(&child);
  }
  if (remaining.size() != process->child_count()) return false;
  const BootTime deadline = source.now() + kRecollectLimit;
  source.set_deadline(deadline);
  std::vector<std::optional<Facts>> facts = facts_of(source, live);
  source.set_deadline(BootTime::max());
  if (source.now() >= deadline) return false;
  member.children = remaining;
  store_facts(source, live, std::move(facts));
  for (const size_t i : remaining) {
    Member& child = session.members[i];
    if (child.facts) child.ruling = rule_on(session, child, *child.facts);
  }
  return true;
}

}  // namespace orphan

#include "orphan/evidence/collector.h"

#include <algorithm>
#include <memory_resource>
#include <unordered_set>

namespace orphan {
namespace {

// What lies below a member that failed by itself is mostly that root's business. Following such
// failures without limit would collect a long chain once for each of its links.
constexpr unsigned kFailuresFollowed = 32;
// Likewise upwards.
constexpr size_t kEndedAncestorsFollowed = 16;
constexpr size_t kAncestorsFollowed = 256;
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
    std::deque<MemberEvidence>& members = evidence_.members;
    std::vector<unsigned> failures(members.size());
    // On the heap its nodes would lie between the members, whose memory could then not be reused.
    std::pmr::monotonic_buffer_resource nodes;
    std::pmr::unordered_set<ProcessId> listed(&nodes);
    std::optional<bool> reaches;
    for (size_t i = from; i < members.size(); ++i) {
      if (failures[i] > kFailuresFollowed) {
        if (!reaches) reaches = reaches_past_failures();
        if (!*reaches) continue;
      }
      const ChildFinder::Children children = source_.children_of(members[i].process);
      // A live parent is looked at again when it ends, and its children with it.
      if (!children.complete && members[i].process.ended()) evidence_.complete = false;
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
        // Before its children's facts are read, so that their pipes look as they will stay.
        member.released =
            source_.presence(member.process.id, member.process.handle) <= ORPHAN_ZOMBIE;
      } else if (&member != &evidence_.members.front()) {
        live.push_back(&member);
      }
    }
    source_.add_facts(live);
    for (const MemberEvidence* member : live) {
      // It is exiting. If it has gone and the record does not say so, the event was lost.
      if (!member->facts) source_.apply(ORPHAN_OP_BURY, member->process.id);
    }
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

}  // namespace orphan

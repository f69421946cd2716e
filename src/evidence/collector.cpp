#include "orphan/evidence/collector.h"

#include "orphan/model/describe.h"
#include "orphan/rules/subject.h"

namespace orphan {
namespace {

// What lies below a member that failed by itself is mostly that root's business. Following such
// failures without limit would survey a long chain once for each of its links.
constexpr unsigned kFailuresFollowed = 32;

void apply_age_rule(const Rule& rule, Ruling& ruling) {
  Treatment& treatment = ruling.treatment;
  treatment.policy = rule.policy.value_or(treatment.policy);
  treatment.dry_run = rule.dry_run.value_or(treatment.dry_run);
  treatment.grace = rule.grace.value_or(treatment.grace);
  treatment.signal = rule.signal.value_or(treatment.signal);
  if (ruling.action != Action::kReap) return;
  ruling.action = rule.action;
  ruling.rule = &rule;
}

// What outranks the rules: the pod's own choice, then `run` and `reap`.
void apply_overrides(const Session& session, const Member& member, const Facts& facts,
                     Ruling& ruling) {
  const std::optional<Order>& order = session.order;
  if (order && order->rule) apply_age_rule(*order->rule, ruling);
  if (facts.place && facts.place->placement.policy) {
    ruling.impose(*facts.place->placement.policy);
  }
  const bool declared = order ? order->reason == Reason::kByHand
                              : session.root().declares(session.members[member.top].process);
  if (declared) ruling.treatment.policy = Policy::kEverything;
  if (declared || order) ruling.triggered = true;
}

// Gives the ruling for the pair of one session's root and each process.
class Ruler {
 public:
  Ruler(const ProcessTable& table, Inspector& inspector, const Session& session,
        const Config& config)
      : table_(table),
        inspector_(inspector),
        session_(session),
        config_(config),
        root_command_(session.root().recorded_command()) {}

  Ruling operator()(const Member& member, const Facts& facts) {
    Subject subject = subject_of(session_.root(), root_command_, member.process, facts);
    subject.enclosing = [&] { return enclosing(facts.cgroups); };
    Ruling ruling = apply_rules(config_, subject);
    apply_overrides(session_, member, facts, ruling);
    return ruling;
  }

 private:
  std::span<const Enclosing> enclosing(uint32_t orphans_cgroups) {
    if (std::exchange(enclosing_for_, orphans_cgroups) == orphans_cgroups) return enclosing_;
    enclosing_.clear();
    for (const Process& ancestor : table_.ancestors_of(session_.root())) {
      const auto live = ancestor.ended() ? std::nullopt : inspector_.glance(ancestor);
      const uint32_t cgroups = live ? live->facts.cgroups : ancestor.cgroups;
      enclosing_.push_back({ancestor.recorded_command(), ancestor.uid, cgroups == orphans_cgroups});
    }
    return enclosing_;
  }

  const ProcessTable& table_;
  Inspector& inspector_;
  const Session& session_;
  const Config& config_;
  const Command root_command_;
  std::vector<Enclosing> enclosing_;
  std::optional<uint32_t> enclosing_for_;
};

}  // namespace

void carry_over_dry_runs(Session& session, const Config& earlier) {
  const Command root_command = session.root().recorded_command();
  for (Member& member : session.members) {
    if (!member.facts || member.process.signalled()) continue;
    Subject subject = subject_of(session.root(), root_command, member.process, *member.facts);
    subject.enclosing = [] { return std::span<const Enclosing>(); };
    const Ruling ruling = apply_rules(earlier, subject);
    if (ruling.treatment.dry_run || ruling.action == Action::kReport) {
      member.ruling.treatment.dry_run = true;
    }
  }
}

std::optional<Session> EvidenceCollector::survey(ProcessId root, const Config& config) {
  const std::optional<Process> process = table_.find(root);
  if (!process) return std::nullopt;
  Session session;
  session.add(*process, 0);
  list_members(session, 0, config);
  return finish(std::move(session), config);
}

std::optional<Session> EvidenceCollector::survey(const Order& order, const Config& config) {
  const std::optional<Process> target = table_.find(order.target);
  if (!target) return std::nullopt;
  Session session;
  session.order = order;
  session.add(table_.find(target->parent).value_or(Process{}), 0);
  if (!session.root().ended()) {
    if (auto parent = inspector_.glance(session.root())) session.members[0].facts = parent->facts;
  }
  list_members(session, session.add(*target, 0), config);
  return finish(std::move(session), config);
}

void EvidenceCollector::list_members(Session& session, size_t from, const Config& config) {
  std::vector<unsigned> failures(session.members.size());
  std::optional<bool> reaches;
  for (size_t i = from; i < session.members.size(); ++i) {
    if (failures[i] > kFailuresFollowed) {
      if (!reaches) reaches = reaches_past_failures(session, config);
      if (!*reaches) continue;
    }
    const ChildFinder::Children children = lineage_.children_of(session.members[i].process);
    // A live parent is looked at again when it ends, and its children with it.
    if (!children.complete && session.members[i].process.ended()) session.complete = false;
    const size_t needed = session.members.size() + children.records.size();
    if (needed > 2 * session.members.capacity()) session.members.reserve(needed);
    for (const Process& child : children.records) {
      if (session.index.contains(child.id)) continue;  // It moved up a chain as we listed it.
      session.add(child, i);
      failures.push_back(failures[i] + (child.failed() ? 1 : 0));
    }
  }
}

Session EvidenceCollector::finish(Session session, const Config& config) {
  std::vector<size_t> live;
  for (size_t i = 0; i < session.members.size(); ++i) {
    Member& member = session.members[i];
    member.ruling.treatment = config.defaults;
    if (member.process.ended()) {
      note_release(member);
    } else if (i != 0) {
      live.push_back(i);
    }
  }
  examine(session, live, config);
  summarise(session);
  return session;
}

// Before its children's facts are read, so that their pipes look as they will stay.
void EvidenceCollector::note_release(Member& member) {
  member.facts.reset();
  member.released = inspector_.presence(member.process) <= ORPHAN_ZOMBIE;
}

void EvidenceCollector::examine(Session& session, std::span<const size_t> members,
                                const Config& config) {
  std::vector<const Process*> processes;
  processes.reserve(members.size());
  for (const size_t i : members) processes.push_back(&session.members[i].process);
  std::vector<std::optional<Facts>> facts = finder_.for_judging(processes);

  Ruler rule(table_, inspector_, session, config);
  for (size_t i = 0; i < members.size(); ++i) {
    Member& member = session.members[members[i]];
    member.facts = std::move(facts[i]);
    if (!member.facts) {
      // It is exiting. If it has gone and the record does not say so, the event was lost.
      inspector_.apply(ORPHAN_OP_BURY, member.process.id);
      continue;
    }
    member.ruling = rule(member, *member.facts);
  }
}

Ruling EvidenceCollector::rule_on_record(const Session& session, const Member& member,
                                         const Config& config) {
  const Process& process = member.process;
  Facts stand_in;
  stand_in.uid = process.uid;
  stand_in.cgroups = process.ended() ? process.cgroups : session.root().cgroups;
  stand_in.command = process.recorded_command();
  return Ruler(table_, inspector_, session, config)(member, stand_in);
}

// Whether this root's end could reap what the failures below it spare.
bool EvidenceCollector::reaches_past_failures(const Session& session, const Config& config) {
  if (session.order || session.root().run != 0) return true;
  if (config.defaults.policy == Policy::kEverything) return false;  // They spare nothing.
  return rule_on_record(session, session.members[0], config).treatment.policy ==
         Policy::kEverything;
}

bool EvidenceCollector::resurvey_children(Session& session, size_t index, const Config& config) {
  Member& member = session.members[index];
  const std::optional<Process> process = table_.find(member.process.id);
  if (!process) {
    member.process.end_ns = member.process.start_ns;
    member.facts.reset();
    member.children.clear();
    return true;
  }
  if (!process->ended()) return false;
  member.process = *process;
  note_release(member);

  std::vector<size_t> remaining;
  for (const size_t i : member.children) {
    Member& child = session.members[i];
    const std::optional<Process> fresh = table_.find(child.process.id);
    if (!fresh) continue;
    if (fresh->ended() || fresh->child_count() != child.children.size()) return false;
    child.process = *fresh;
    remaining.push_back(i);
  }
  if (remaining.size() != process->child_count()) return false;
  member.children = remaining;
  examine(session, remaining, config);
  return true;
}

}  // namespace orphan

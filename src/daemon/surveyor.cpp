#include "orphan/daemon/surveyor.h"

#include "orphan/daemon/findings.h"

namespace orphan {
namespace {

// What lies below a member that failed by itself is mostly that root's business. Following such
// failures without limit would survey a long chain once for each of its links.
constexpr unsigned kFailuresFollowed = 32;

// Whether this root's end could reap what the failures below it spare.
bool reaches_past_failures(const Session& session, const Config& config) {
  if (session.order || session.root().run != 0) return true;
  if (config.defaults.policy == Policy::kEverything) return false;  // They spare nothing.
  const Command command = session.root().recorded_command();
  Facts stand_in;
  stand_in.uid = session.root().uid;
  Subject subject = subject_of(session.root(), command, stand_in);
  subject.enclosing = [] { return std::span<const Enclosing>(); };
  return apply_rules(config, subject).treatment.policy == Policy::kEverything;
}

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
void apply_overrides(const Session& session, const Facts& facts, Ruling& ruling) {
  const std::optional<Order>& order = session.order;
  if (order && order->rule) apply_age_rule(*order->rule, ruling);
  if (facts.place && facts.place->placement.policy) {
    ruling.treatment.policy = *facts.place->placement.policy;
  }
  const bool declared = order ? order->reason == Reason::kByHand : session.root().run != 0;
  if (declared) ruling.treatment.policy = Policy::kEverything;
  if (declared || order) ruling.triggered = true;
}

}  // namespace

Subject subject_of(const Process& root, const Command& root_command, const Facts& facts) {
  Subject subject;
  subject.root_command = root_command;
  subject.root_command_cut = root.has(ORPHAN_COMMAND_CUT);
  subject.ending = root.ending();
  subject.command = facts.command;
  subject.uid = facts.uid;
  if (!facts.place) return subject;
  subject.cgroups = facts.place->cgroups;
  if (const auto& workload = facts.place->placement.workload) subject.workload = &*workload;
  return subject;
}

void carry_over_dry_runs(Session& session, const Config& earlier) {
  const Command root_command = session.root().recorded_command();
  for (Member& member : session.members) {
    if (!member.facts || member.process.signalled()) continue;
    Subject subject = subject_of(session.root(), root_command, *member.facts);
    subject.enclosing = [] { return std::span<const Enclosing>(); };
    const Ruling ruling = apply_rules(earlier, subject);
    if (ruling.treatment.dry_run || ruling.action == Action::kReport) {
      member.ruling.treatment.dry_run = true;
    }
  }
}

std::optional<Session> Surveyor::survey(ProcessId root, const Config& config) {
  const std::optional<Process> process = table_.find(root);
  if (!process) return std::nullopt;
  Session session;
  session.add(*process, 0);
  list_members(session, 0, config);
  return finish(std::move(session), config);
}

std::optional<Session> Surveyor::survey(const Order& order, const Config& config) {
  const std::optional<Process> target = table_.find(order.target);
  if (!target) return std::nullopt;
  Session session;
  session.order = order;
  session.add(table_.find(target->parent).value_or(Process{}), 0);
  if (!session.root().ended()) {
    if (auto parent = probe_.glance(session.root())) session.members[0].facts = parent->facts;
  }
  list_members(session, session.add(*target, 0), config);
  return finish(std::move(session), config);
}

void Surveyor::list_members(Session& session, size_t from, const Config& config) {
  std::vector<unsigned> failures(session.members.size());
  std::optional<bool> reaches;
  for (size_t i = from; i < session.members.size(); ++i) {
    if (failures[i] > kFailuresFollowed) {
      if (!reaches) reaches = reaches_past_failures(session, config);
      if (!*reaches) continue;
    }
    const Lineage::Children children = lineage_.children_of(session.members[i].process);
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

Session Surveyor::finish(Session session, const Config& config) {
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
void Surveyor::note_release(Member& member) {
  member.facts.reset();
  member.released = probe_.presence(member.process) <= ORPHAN_ZOMBIE;
}

void Surveyor::examine(Session& session, std::span<const size_t> members, const Config& config) {
  std::vector<const Process*> processes;
  processes.reserve(members.size());
  for (const size_t i : members) processes.push_back(&session.members[i].process);
  std::vector<std::optional<Facts>> facts = finder_.for_judging(processes);

  const Process& root = session.root();
  const Command root_command = root.recorded_command();
  std::vector<Enclosing> enclosing;
  std::optional<uint32_t> enclosing_for;
  const auto enclosing_of = [&](const Facts& orphan) -> std::span<const Enclosing> {
    if (enclosing_for == orphan.cgroups) return enclosing;
    enclosing_for = orphan.cgroups;
    enclosing.clear();
    for (const Process& ancestor : ancestors_of(table_, root)) {
      const auto live = ancestor.ended() ? std::nullopt : probe_.glance(ancestor);
      const uint32_t cgroups = live ? live->facts.cgroups : ancestor.cgroups;
      enclosing.push_back({ancestor.recorded_command(), ancestor.uid, cgroups == orphan.cgroups});
    }
    return enclosing;
  };

  for (size_t i = 0; i < members.size(); ++i) {
    Member& member = session.members[members[i]];
    member.facts = std::move(facts[i]);
    if (!member.facts) {
      // It is exiting. If it has gone and the record does not say so, the event was lost.
      probe_.apply(ORPHAN_OP_BURY, member.process.id);
      continue;
    }
    Subject subject = subject_of(root, root_command, *member.facts);
    subject.enclosing = [&] { return enclosing_of(*member.facts); };
    member.ruling = apply_rules(config, subject);
    apply_overrides(session, *member.facts, member.ruling);
  }
}

bool Surveyor::resurvey_children(Session& session, size_t index, const Config& config) {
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

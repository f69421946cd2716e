#include "orphan/judge/session.h"

#include <algorithm>

#include "orphan/rules/subject.h"

namespace orphan {
namespace {

// Enough for a launcher, a shell and a double fork, and it keeps a long chain cheap.
constexpr int kLaunchersAsked = 8;

void apply_age_rule(const Config& config, const std::string& name, Ruling& ruling) {
  const auto rule = std::find_if(config.rules.begin(), config.rules.end(),
                                 [&](const Rule& one) { return one.name == name && one.max_age; });
  Treatment& treatment = ruling.treatment;
  if (rule == config.rules.end()) {
    treatment.dry_run = true;  // A reload took away the rule that gave the order.
    return;
  }
  ruling.impose(rule->policy.value_or(treatment.policy));
  treatment.dry_run = rule->dry_run.value_or(treatment.dry_run);
  treatment.grace = rule->grace.value_or(treatment.grace);
  treatment.signal = rule->signal.value_or(treatment.signal);
  if (ruling.action != Action::kReap) return;
  ruling.action = rule->action;
  ruling.rule = &*rule;
}

// `thorough` judges a process again when an outer root ends. What a rule says of the children of
// its own launcher, such as pg_ctl or dpkg, must still hold then.
bool launcher_is_exempt(const Session& session, const Member& member, const Facts& facts) {
  const Member* above = &member;
  for (int step = 0; step < kLaunchersAsked && above->parent != 0; ++step) {
    above = &session.members[above->parent];
    if (!above->process.ended()) break;
    const Command command = above->process.recorded_command();
    const Ruling ruling =
        apply_rules(*session.config, subject_of(above->process, command, member.process, facts));
    if (!ruling.allows_thorough || ruling.action != Action::kReap) return true;
  }
  return false;
}

Ruling rule_with(const Session& session, const Command& root_command, const Member& member,
                 const Facts& facts) {
  std::vector<Enclosing> enclosing;
  Subject subject = subject_of(session.root(), root_command, member.process, facts);
  subject.enclosing = [&] {
    enclosing.clear();
    for (const auto& [process, cgroup] : session.ancestors) {
      const bool same_cgroup = process.id == 0 || !cgroup.differs_from(facts.cgroup);
      enclosing.push_back({process.recorded_command(), process.uid, same_cgroup});
    }
    return std::span<const Enclosing>(enclosing);
  };
  const std::optional<Order>& order = session.order;
  subject.under_run = !order && session.root().declares(session.members[member.top].process);
  Ruling ruling = apply_rules(*session.config, subject);

  // What outranks the rules: the pod's own choice, then `run` and `reap`.
  if (order && !order->rule.empty()) apply_age_rule(*session.config, order->rule, ruling);
  if (facts.place && facts.place->placement.policy) ruling.impose(*facts.place->placement.policy);
  if (ruling.treatment.policy == Policy::kThorough && launcher_is_exempt(session, member, facts)) {
    ruling.impose(Policy::kStandard);
  }
  const bool declared = session.by_hand() || subject.under_run;
  if (declared) ruling.impose(Policy::kEverything);
  if (declared || order) ruling.triggered = true;
  return ruling;
}

}  // namespace

size_t Session::add(MemberEvidence evidence) {
  const size_t at = members.size();
  Member& member = members.emplace_back();
  static_cast<MemberEvidence&>(member) = std::move(evidence);
  member.top = member.parent == 0 ? at : members[member.parent].top;
  if (at != 0) members[member.parent].children.push_back(at);
  index[member.process.id] = at;
  return at;
}

std::vector<size_t> Session::live_subtree(size_t member) const {
  std::vector<size_t> subtree = {member};
  for (size_t next = 0; next < subtree.size(); ++next) {
    for (const size_t child : members[subtree[next]].children) subtree.push_back(child);
  }
  std::erase_if(subtree, [&](size_t i) { return !members[i].facts; });
  return subtree;
}

Session make_session(Evidence evidence, const Config& config) {
  Session session;
  session.config = &config;
  session.ancestors = std::move(evidence.ancestors);
  session.order = std::move(evidence.order);
  session.complete = evidence.complete;
  const Command root_command = evidence.members.front().process.recorded_command();
  for (; !evidence.members.empty(); evidence.members.pop_front()) {
    const size_t at = session.add(std::move(evidence.members.front()));
    Member& member = session.members[at];
    member.ruling.treatment = config.defaults;
    if (at != 0 && member.facts) {
      member.ruling = rule_with(session, root_command, member, *member.facts);
    }
  }
  summarise(session);
  return session;
}

Ruling rule_on(const Session& session, const Member& member, const Facts& facts) {
  return rule_with(session, session.root().recorded_command(), member, facts);
}

Ruling rule_on_record(const Session& session, const Member& member) {
  const Process& process = member.process;
  Facts stand_in;
  stand_in.uid = process.uid;
  stand_in.cgroup = (process.ended() ? process : session.root()).cgroup_at_end();
  stand_in.command = process.recorded_command();
  return rule_on(session, member, stand_in);
}

}  // namespace orphan

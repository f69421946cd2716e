// The marks that every policy respects. Each function gives its grounds, or nothing.

#include <algorithm>
#include <array>

#include "marks.h"

namespace orphan {
namespace {

Grounds standing(const Judged& it, Placement::Standing which) {
  if (!it.facts.place || it.facts.place->placement.standing != which) return {};
  const std::string& words = it.facts.place->placement.evidence;
  return words.empty() ? because(Ground::kWhereItRuns) : because(Ground::kQuoted, words);
}

Grounds is_protected(const Judged& it) {
  if (it.process.inner_pid == 1) return because(Ground::kNamespaceInit);
  const bool daemon = it.facts.is_self || (it.process.has(ORPHAN_ORPHAND) && it.facts.euid == 0);
  return because_if(daemon, Ground::kIsOrphand);
}

// Unlike missing facts, a gap in the history never closes.
Grounds history_gap(const Judged& it) {
  // It had none when it was judged, and filling the table with forks must not be a way out.
  if (it.process.being_reaped()) return {};
  // Whoever names a process, or asks what /proc shows, knows that its past is unknown.
  if (it.process.has(ORPHAN_ADOPTED)) {
    const bool waived = it.session.by_hand() || it.process.has(ORPHAN_FROM_PROC);
    return because_if(!waived, Ground::kRanBeforeTracking);
  }
  if (it.process.incomplete != 0) return because(Ground::kGapInRecord);
  if (it.session.by_hand()) return {};
  if (it.parent.has(ORPHAN_END_UNSEEN)) return because(Ground::kParentsEndUnseen);
  if (it.session.root().has(ORPHAN_UNDESCRIBED)) return because(Ground::kLauncherUnseen);
  return {};
}

Grounds missing_facts(const Judged& it) {
  if (!it.facts.missing.empty()) return because(Ground::kQuoted, it.facts.missing);
  return standing(it, Placement::Standing::kUndecided);
}

Grounds not_permitted(const Judged& it) {
  const Facts& facts = it.facts;
  // A container's uid 0 has its capabilities only inside, and not wherever that uid runs.
  const bool inside =
      !it.session.by_hand() && it.session.root().pid_namespace == it.process.pid_namespace;
  // The other uid is left out, since the process's owner may not see whose the root was.
  const auto check = [&](uid_t uid, Ground whose) {
    if (permitted(uid, facts) || (inside && uid == facts.namespace_root)) return Grounds();
    return because(whose) + because(Ground::kOwnUids, facts.uid, facts.euid, facts.suid);
  };
  if (it.session.by_hand()) return check(it.session.order->uid, Ground::kAskedByOtherUser);

  const Process& root = it.session.root();
  Grounds grounds = check(root.uid, Ground::kLauncherWasOtherUser);
  if (grounds.empty()) {
    grounds =
        check(it.session.members[it.member.top].process.parent_uid, Ground::kForkedByOtherUser);
  }
  // Otherwise `orphanctl run -- sudo ...` would lend a user the power of what sudo starts.
  if (grounds.empty() && root.run != 0) grounds = check(root.run_uid, Ground::kRunByOtherUser);
  return grounds;
}

Grounds opt_out(const Judged& it) {
  Grounds grounds = opt_out_grounds(it.member);
  return grounds.empty() ? standing(it, Placement::Standing::kOptedOut) : grounds;
}

Grounds keep_rule(const Judged& it) {
  const Rule* rule = it.member.ruling.rule;
  if (it.member.ruling.action != Action::kKeep) return standing(it, Placement::Standing::kExcluded);
  if (rule == nullptr) return because(Ground::kKeptByRule, "unnamed");
  const Grounds kept =
      because(rule->builtin ? Ground::kKeptByBuiltInRule : Ground::kKeptByRule, rule->name);
  return rule->reason.empty() ? kept : kept + because(Ground::kRulesReason, rule->reason);
}

constexpr Mark kRespected[] = {
    {Reason::kProtected, is_protected}, {Reason::kUnknown, history_gap},
    {Reason::kUnknown, missing_facts},  {Reason::kNotPermitted, not_permitted},
    {Reason::kOptOut, opt_out},         {Reason::kRule, keep_rule},
};

// Wrappers that pass a signal on to their child, or take it along when they end.
bool is_relay(const Command& command) {
  constexpr std::array<std::string_view, 9> kRelays = {
      "timeout", "sudo", "doas", "su", "runuser", "unshare", "bwrap", "tini", "dumb-init"};
  return std::ranges::count(kRelays, program_name(command)) != 0;
}

}  // namespace

std::optional<Verdict> respected_mark(const Judged& it) {
  for (const Mark& mark : kRespected) {
    Grounds grounds = mark.grounds(it);
    if (grounds.empty()) continue;
    const bool provisional =
        mark.grounds == missing_facts && (it.facts.missing.empty() || it.facts.may_clear);
    return Verdict{mark.reason, std::move(grounds), provisional};
  }
  return std::nullopt;
}

// A process that is only reported itself is never signalled, and so needs no excuse.
std::optional<Verdict> relays_to_respected(const Judged& it) {
  const size_t below = it.member.summary.shelters;
  if (below == 0 || it.member.ruling.action == Action::kReport || !is_relay(it.facts.command)) {
    return std::nullopt;
  }
  return Verdict{Reason::kAttached, because(Ground::kPassesSignalOn, it.pid_of(below))};
}

std::optional<Verdict> objection(const Session& session, size_t member) {
  const Judged it(session, member);
  std::optional<Verdict> verdict = respected_mark(it);
  return verdict ? verdict : relays_to_respected(it);
}

Reason held_by_rules(const Session& session, size_t member) {
  const Ruling& ruling = session.members[member].ruling;
  if (session.by_hand()) return Reason::kNone;
  if (ruling.action == Action::kReport) return Reason::kReport;
  return ruling.treatment.dry_run ? Reason::kDryRun : Reason::kNone;
}

Grounds opt_out_grounds(const Member& member) {
  if (member.process.keep != 0 || (member.facts && member.facts->kept))
    return because(Ground::kKept);
  if (member.process.has(ORPHAN_OPT_OUT) || (member.facts && member.facts->opt_out)) {
    return because(Ground::kEnvironmentOptsOut);
  }
  return {};
}

}  // namespace orphan

// The marks that every policy respects. Each function gives its evidence, or nothing.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "marks.h"

namespace orphan {
namespace {

std::string standing(const Judged& it, Placement::Standing which) {
  if (!it.facts.place || it.facts.place->placement.standing != which) return {};
  const std::string& evidence = it.facts.place->placement.evidence;
  return evidence.empty() ? "of where it runs" : evidence;
}

std::string is_protected(const Judged& it) {
  if (it.process.inner_pid == 1) return "it is the init of a PID namespace";
  const bool daemon = it.facts.is_self || (it.process.has(ORPHAN_ORPHAND) && it.facts.euid == 0);
  return daemon ? "it is orphand" : "";
}

// Unlike missing facts, a gap in the history never closes.
std::string history_gap(const Judged& it) {
  // It had none when it was judged, and filling the table with forks must not be a way out.
  if (it.process.being_reaped()) return {};
  // Whoever names a process, or asks what /proc shows, knows that its past is unknown.
  if (it.process.has(ORPHAN_ADOPTED)) {
    const bool waived = it.session.by_hand() || it.process.has(ORPHAN_FROM_PROC);
    return waived ? "" : "it was already running when orphand first saw it";
  }
  if (it.process.incomplete != 0) return "one of its execs or forks was not recorded";
  if (it.session.by_hand()) return {};
  if (it.parent.has(ORPHAN_END_UNSEEN)) return "its parent's end was not recorded";
  if (it.session.root().has(ORPHAN_UNDESCRIBED)) return "the root's program was not recorded";
  return {};
}

std::string missing_facts(const Judged& it) {
  if (!it.facts.missing.empty()) return it.facts.missing;
  return standing(it, Placement::Standing::kUndecided);
}

std::string not_permitted(const Judged& it) {
  const Facts& facts = it.facts;
  // A container's uid 0 has its capabilities only inside, and not wherever that uid runs.
  const bool inside =
      !it.session.by_hand() && it.session.root().pid_namespace == it.process.pid_namespace;
  // The other uid is left out, since the process's owner may not see whose the root was.
  const auto check = [&](uid_t uid, const char* who) {
    if (permitted(uid, facts) || (inside && uid == facts.namespace_root)) return std::string();
    return fmt::format("{} another user; its own real, effective and saved uids are {}, {} and {}",
                       who, facts.uid, facts.euid, facts.suid);
  };
  if (it.session.by_hand()) return check(it.session.order->uid, "the request came from");

  const Process& root = it.session.root();
  std::string evidence = check(root.uid, "the root ran as");
  if (evidence.empty()) {
    evidence = check(it.session.members[it.member.top].process.parent_uid, "the root forked as");
  }
  // Otherwise `orphanctl run -- sudo ...` would lend a user the power of what sudo starts.
  if (evidence.empty() && root.run != 0) evidence = check(root.run_uid, "`run` came from");
  return evidence;
}

std::string opt_out(const Judged& it) {
  std::string evidence = opt_out_evidence(it.member);
  return evidence.empty() ? standing(it, Placement::Standing::kOptedOut) : evidence;
}

std::string keep_rule(const Judged& it) {
  const Rule* rule = it.member.ruling.rule;
  if (it.member.ruling.action != Action::kKeep) return standing(it, Placement::Standing::kExcluded);
  if (rule == nullptr) return std::string(reason_meaning(Reason::kRule));
  return fmt::format("the {}rule \"{}\" keeps it{}{}", rule->builtin ? "built-in " : "", rule->name,
                     rule->reason.empty() ? "" : ": ", rule->reason);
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
    std::string evidence = mark.evidence(it);
    if (evidence.empty()) continue;
    const bool provisional =
        mark.evidence == missing_facts && (it.facts.missing.empty() || it.facts.may_clear);
    return Verdict{mark.reason, std::move(evidence), provisional};
  }
  return std::nullopt;
}

// A process that is only reported itself is never signalled, and so needs no excuse.
std::optional<Verdict> relays_to_respected(const Judged& it) {
  const size_t below = it.member.summary.shelters;
  if (below == 0 || it.member.ruling.action == Action::kReport || !is_relay(it.facts.command)) {
    return std::nullopt;
  }
  return Verdict{
      Reason::kAttached,
      fmt::format("it would pass a signal on to pid {}, which must not get one", it.pid_of(below))};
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

std::string opt_out_evidence(const Member& member) {
  if (member.process.keep != 0 || (member.facts && member.facts->kept))
    return "orphanctl keep asked for it to stay";
  if (member.process.has(ORPHAN_OPT_OUT) || (member.facts && member.facts->opt_out)) {
    return "its environment asks for it to stay, as with ORPHAND_KEEP";
  }
  return {};
}

}  // namespace orphan

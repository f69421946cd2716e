#include "orphan/judge/judge.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "orphan/sys/signals.h"

namespace orphan {
namespace {

// Wrappers that pass a signal on to their child, or take it along when they end.
bool is_relay(const Command& command) {
  constexpr std::array<std::string_view, 9> kRelays = {
      "timeout", "sudo", "doas", "su", "runuser", "unshare", "bwrap", "tini", "dumb-init"};
  if (command.empty()) return false;
  const std::string_view name = std::string_view(command[0]).substr(command[0].rfind('/') + 1);
  return std::find(kRelays.begin(), kRelays.end(), name) != kRelays.end();
}

// Each mark gives its evidence, or nothing if it does not hold.
class Marks {
 public:
  Marks(const Session& session, size_t index)
      : session_(session),
        index_(index),
        member_(session.members[index]),
        process_(member_.process),
        parent_(session.parent_of(index)),
        facts_(member_.facts.value()),
        exceptions_(member_.ruling.treatment.policy != Policy::kCareful) {}

  std::string is_protected() const {
    if (process_.inner_pid == 1) return "it is the init of a PID namespace";
    if (facts_.is_self || (process_.has(ORPHAN_ORPHAND) && facts_.euid == 0))
      return "it is orphand";
    return {};
  }

  // Unlike missing facts, a gap in the history never closes.
  std::string history_gap() const {
    if (process_.has(ORPHAN_ADOPTED)) return "it was already running when orphand first saw it";
    if (process_.incomplete != 0) return "one of its execs or forks was not recorded";
    if (by_hand()) return {};
    if (parent_.has(ORPHAN_END_UNSEEN)) return "its parent's end was not recorded";
    if (session_.root().has(ORPHAN_UNDESCRIBED)) return "the root's program was not recorded";
    return {};
  }

  std::string missing_facts() const {
    if (!facts_.missing.empty()) return facts_.missing;
    return standing(Placement::Standing::kUndecided);
  }

  std::string not_permitted() const {
    const auto check = [&](uid_t uid, const char* whose) {
      if (permitted(uid, facts_)) return std::string();
      return fmt::format("{} uid {}, and its own real, effective and saved uids are {}, {} and {}",
                         whose, uid, facts_.uid, facts_.euid, facts_.suid);
    };
    if (by_hand()) return check(session_.order->uid, "the request came from");
    const Process& root = session_.root();
    std::string evidence = check(root.uid, "the root had");
    if (evidence.empty()) {
      evidence = check(session_.members[member_.top].process.parent_uid, "the root forked as");
    }
    // Otherwise `orphanctl run -- sudo ...` would lend a user the power of what sudo starts.
    if (evidence.empty() && root.run != 0) evidence = check(root.run_uid, "`run` came from");
    return evidence;
  }

  std::string opt_out() const {
    std::string evidence = opt_out_evidence(member_);
    return evidence.empty() ? standing(Placement::Standing::kOptedOut) : evidence;
  }

  std::string rule() const {
    const Rule* rule = member_.ruling.rule;
    if (member_.ruling.action != Action::kKeep) return standing(Placement::Standing::kExcluded);
    if (rule == nullptr) return std::string(reason_meaning(Reason::kRule));
    return fmt::format("the {}rule \"{}\" keeps it{}{}", rule->builtin ? "built-in " : "",
                       rule->name, rule->reason.empty() ? "" : ": ", rule->reason);
  }

  std::string handed_off() const {
    if (!parent_.ended() || parent_.signalled() || parent_.ending().failed()) return {};
    return fmt::format("its parent, pid {}, exited 0 and left it running", parent_.pid);
  }

  std::string nohup() const { return nohup_evidence(session_, index_); }

  std::string own_session() const {
    if (!in_other_sid() || is_coprocess()) return {};
    return facts_.sid_leader ? "it called setsid" : "it is not in its parent's POSIX session";
  }

  std::string shell_job() const {
    const bool own_group = process_.has(ORPHAN_EXECED) ? process_.has(ORPHAN_EXEC_OWN_GROUP)
                                                       : facts_.pgid != process_.parent_pgid;
    if (!process_.has(ORPHAN_FROM_SHELL) || !own_group) return {};
    return "a shell started it as a job, in another process group";
  }

  std::string background_job() const {
    if (!in_background() || is_forgotten_server()) return {};
    return parent_.ending().signal ? "a shell started it with SIGINT ignored or stdin on "
                                     "/dev/null, as shells do for `&`"
                                   : "the root is a shell that exited without waiting for it";
  }

  std::string ended_root() const {
    if (!parent_.failed()) return {};
    // A root that catches the signal ends with a code of its own choosing.
    const int signal = parent_.ending().signal.value_or(parent_.told_signal);
    if (signal == 0 || signal >= 32 || (process_.sent_to_parent >> signal & 1) == 0) return {};
    return fmt::format("it or a descendant sent the {} that ended the root", signal_name(signal));
  }

  std::string other_cgroup() const {
    const auto& live_parent = session_.members[member_.parent].facts;
    // A parent that is on its way out shows no cgroup until it has ended.
    if (!parent_.ended() && !live_parent) return {};
    if (facts_.cgroups == (parent_.ended() ? parent_.cgroups : live_parent->cgroups)) return {};
    return "it is not in its parent's cgroup";
  }

  std::string supervised() const {
    const bool in_service = facts_.place && facts_.place->in_service;
    if (!parent_.failed() || !parent_.has(ORPHAN_FROM_SYSTEMD) || !in_service) return {};
    return "systemd started the root as a service, so the unit's KillMode= decides";
  }

  std::string desktop() const {
    if (process_.has(ORPHAN_VIA_OPENER) || process_.has(ORPHAN_OPENER)) {
      return "it was opened through xdg-open or gio";
    }
    return facts_.display.empty() ? "" : "it is connected to the display at " + facts_.display;
  }

  std::string attached() const {
    const Summary& summary = member_.summary;
    if (summary.relays_to != 0) {
      return fmt::format(
          "it could relay a signal to its descendant, pid {}, which is meant to stay",
          pid_of(summary.relays_to));
    }
    if (summary.fed_by == 0) return {};
    return fmt::format("its stdin is written by pid {}, which is spared", pid_of(summary.fed_by));
  }

  // Under every policy, or a mark that is always respected would not be. A process that is only
  // reported itself is never signalled, and so needs no excuse.
  std::string relays() const {
    const size_t below = member_.summary.shelters;
    if (below == 0 || member_.ruling.action == Action::kReport || !is_relay(facts_.command))
      return {};
    return fmt::format("it would pass a signal on to pid {}, which must not get one",
                       pid_of(below));
  }

  Verdict leak() const {
    const Rule* rule = member_.ruling.rule;
    if (by_hand()) {
      return {Reason::kByHand, fmt::format("uid {} ran orphanctl reap", session_.order->uid)};
    }
    if (session_.order) {
      if (member_.parent != 0) return {Reason::kMaxAge, "an ancestor is older than max_age"};
      if (rule == nullptr || !rule->max_age) return {Reason::kMaxAge, "it is older than max_age"};
      return {Reason::kMaxAge, fmt::format("it is older than the {} that the rule \"{}\" allows",
                                           format_duration(*rule->max_age), rule->name)};
    }
    if (member_.ruling.treatment.policy == Policy::kEverything) {
      return {Reason::kEverything,
              session_.root().run != 0
                  ? "the root was started by orphanctl run"
                  : "the policy is everything, so signs of intent do not count"};
    }
    if (in_other_sid()) {
      return {Reason::kCoprocess,
              "it was started detached, but stdin and stdout are pipes to the "
              "ended root"};
    }
    if (in_background()) {
      const Member& listener = session_.members[member_.summary.listener];
      return {Reason::kForgottenServer,
              fmt::format("it is a background job that serves TCP port {} and still writes to the "
                          "script's own output",
                          listener.facts.value().listens_on.value_or(0))};
    }
    if (facts_.in.dead && facts_.out.dead) {
      return {Reason::kLeak, "stdin and stdout are pipes to the ended root"};
    }
    if (facts_.out.dead) return {Reason::kLeak, "stdout is a pipe to the ended root"};
    return {Reason::kLeak, std::string(reason_meaning(Reason::kLeak))};
  }

 private:
  bool by_hand() const { return session_.order && session_.order->reason == Reason::kByHand; }
  uint32_t pid_of(size_t index) const { return session_.members[index].process.pid; }

  std::string standing(Placement::Standing which) const {
    if (!facts_.place || facts_.place->placement.standing != which) return {};
    const std::string& evidence = facts_.place->placement.evidence;
    return evidence.empty() ? "of where it runs" : evidence;
  }

  bool in_other_sid() const {
    if (facts_.sid_leader) return true;
    if (parent_.ended()) return facts_.sid != parent_.sid;
    const auto& live_parent = session_.members[member_.parent].facts;
    return live_parent && facts_.sid != live_parent->sid;
  }

  // The launcher detached it, not the program itself, and nobody is left to talk to it.
  bool is_coprocess() const {
    return exceptions_ && process_.has(ORPHAN_EXEC_OWN_SID) && facts_.in.dead && facts_.out.dead;
  }

  bool in_background() const {
    if (!parent_.failed() || !process_.has(ORPHAN_FROM_SHELL)) return false;
    if (!parent_.ending().signal) return true;
    const bool ignored =
        process_.has(ORPHAN_EXECED) ? process_.has(ORPHAN_EXEC_IGNORED_INT) : facts_.ignores_int;
    // bash restores SIGINT in `(cmd) &`. It still gives the job a /dev/null of its own to read, and
    // goes on to other commands.
    const bool detached = facts_.in.kind == ORPHAN_FILE_NULL && parent_.has(ORPHAN_SHELL) &&
                          facts_.in.identity != parent_.stdin_at_end &&
                          process_.pid != parent_.last_child;
    return (ignored || detached) && !process_.has(ORPHAN_PARENT_IGNORED_INT);
  }

  // Whoever deploys a server gives it somewhere else to write.
  bool is_forgotten_server() const {
    return exceptions_ && member_.summary.listener != 0 && process_.parent_stdout != 0 &&
           facts_.out.identity == process_.parent_stdout && facts_.out.kind != ORPHAN_FILE_NULL;
  }

  const Session& session_;
  const size_t index_;
  const Member& member_;
  const Process& process_;
  const Process& parent_;
  const Facts& facts_;
  const bool exceptions_;
};

struct Mark {
  Reason reason;
  std::string (Marks::*evidence)() const;
};

constexpr Mark kMarks[] = {
    {Reason::kProtected, &Marks::is_protected},
    {Reason::kUnknown, &Marks::history_gap},
    {Reason::kUnknown, &Marks::missing_facts},
    {Reason::kNotPermitted, &Marks::not_permitted},
    {Reason::kOptOut, &Marks::opt_out},
    {Reason::kRule, &Marks::rule},
    {Reason::kHandedOff, &Marks::handed_off},
    {Reason::kNohup, &Marks::nohup},
    {Reason::kOwnSession, &Marks::own_session},
    {Reason::kShellJob, &Marks::shell_job},
    {Reason::kBackgroundJob, &Marks::background_job},
    {Reason::kEndedRoot, &Marks::ended_root},
    {Reason::kOtherCgroup, &Marks::other_cgroup},
    {Reason::kSupervised, &Marks::supervised},
    {Reason::kDesktop, &Marks::desktop},
    {Reason::kAttached, &Marks::attached},
};

}  // namespace

std::string nohup_evidence(const Session& session, size_t index) {
  const Member& member = session.members[index];
  const Process& process = member.process;
  if (process.has(ORPHAN_RAN_NOHUP)) return "it was started through nohup";
  const bool ignores_now = member.facts && member.facts->ignores_hup;
  if (process.has(ORPHAN_IGNORED_HUP) || (ignores_now && !process.has(ORPHAN_PARENT_IGNORED_HUP))) {
    return "it came to ignore SIGHUP, which its parent did not";
  }
  // 129 alone is no hang-up: git exits with it after bad usage.
  const Process& parent = session.parent_of(index);
  const Ending ending = parent.ending();
  const bool hung_up =
      ending.signal == SIGHUP || (parent.hung_up != 0 && ending.exit_code == 128 + SIGHUP);
  return parent.failed() && hung_up ? "it outlived the hang-up that ended the root" : "";
}

std::string opt_out_evidence(const Member& member) {
  if (member.process.keep != 0) return "orphanctl keep asked for it to stay";
  if (member.process.has(ORPHAN_OPT_OUT) || (member.facts && member.facts->opt_out)) {
    return "its environment has ORPHAND_KEEP=1 or a dontKillMe cookie";
  }
  return {};
}

Verdict judge(const Session& session, size_t index) {
  const Member& member = session.members[index];
  const Marks marks(session, index);
  const bool everything = member.ruling.treatment.policy == Policy::kEverything;
  for (const Mark& mark : kMarks) {
    if (everything && !always_respected(mark.reason)) break;
    std::string evidence = (marks.*mark.evidence)();
    if (evidence.empty()) continue;
    const Facts& facts = member.facts.value();
    const bool provisional =
        mark.evidence == &Marks::missing_facts && (facts.missing.empty() || facts.may_clear);
    return {mark.reason, std::move(evidence), provisional};
  }
  if (std::string evidence = marks.relays(); !evidence.empty()) {
    return {Reason::kAttached, std::move(evidence)};
  }
  return marks.leak();
}

}  // namespace orphan

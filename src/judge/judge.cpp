// The signs of intent, and what cancels them. Each mark gives its grounds, or nothing.

#include <algorithm>
#include <array>
#include <csignal>

#include "marks.h"
#include "orphan/judge/use.h"
#include "orphan/sys/signals.h"

namespace orphan {
namespace {

bool in_other_sid(const Judged& it) {
  if (it.facts.sid_leader) return true;
  if (it.parent.ended()) return it.facts.sid != it.parent.sid;
  const auto& live_parent = it.session.members[it.member.parent].facts;
  return live_parent && it.facts.sid != live_parent->sid;
}

// The launcher detached it, not the program itself, and nobody is left to talk to it.
bool is_coprocess(const Judged& it) {
  return it.member.policy() != Policy::kCareful && it.process.has(ORPHAN_EXEC_OWN_SID) &&
         it.facts.in.dead() && it.facts.out.dead();
}

bool in_background(const Judged& it) {
  const Process& process = it.process;
  if (!it.parent.ended() || it.parent.signalled() || !process.has(ORPHAN_FROM_SHELL)) return false;
  if (!it.parent.ending().signal) return true;
  const bool ignored =
      process.has(ORPHAN_EXECED) ? process.has(ORPHAN_EXEC_IGNORED_INT) : it.facts.ignores_int;
  // bash restores SIGINT in `(cmd) &`. It still gives the job a /dev/null of its own to read, and
  // goes on to other commands.
  const bool detached = it.facts.in.kind == ORPHAN_FILE_NULL && it.parent.has(ORPHAN_SHELL) &&
                        it.facts.in.identity != it.parent.stdin_at_end &&
                        process.pid != it.parent.last_child;
  return (ignored || detached) && !process.has(ORPHAN_PARENT_IGNORED_INT);
}

bool has_parents_stdout(const Judged& it) {
  return it.process.parent_stdout != 0 && it.facts.out.identity == it.process.parent_stdout;
}

// Whoever deploys a server gives it somewhere else to write.
bool is_forgotten_server(const Judged& it) {
  return it.member.policy() != Policy::kCareful && it.member.summary.listener != 0 &&
         has_parents_stdout(it) && it.facts.out.kind != ORPHAN_FILE_NULL;
}

// A server upgrades itself by running its own command line again, and the new master forks workers.
bool is_new_master(const Judged& it) {
  const auto is_worker = [&](size_t child) {
    const Member& one = it.session.members[child];
    return one.facts && !one.process.has(ORPHAN_EXECED);
  };
  return it.process.has(ORPHAN_EXECED) && !it.parent.raw_command().empty() &&
         it.process.raw_command() == it.parent.raw_command() &&
         it.facts.find_descriptor(ORPHAN_FILE_TCP_LISTENER) != nullptr &&
         std::ranges::any_of(it.member.children, is_worker);
}

Grounds handed_off(const Judged& it) {
  if (!it.parent.signalled() && is_new_master(it)) return because(Ground::kNewMaster);
  if (!it.parent.ended() || it.parent.signalled() || it.parent.ending().failed()) return {};
  return because(Ground::kParentSucceeded);
}

Grounds nohup(const Judged& it) {
  const Process& process = it.process;
  if (process.has(ORPHAN_RAN_NOHUP)) return because(Ground::kRanNohup);
  if (process.has(ORPHAN_IGNORED_HUP) ||
      (it.facts.ignores_hup && !process.has(ORPHAN_PARENT_IGNORED_HUP))) {
    return because(Ground::kIgnoresHangUp);
  }
  // 129 alone is no hang-up: git exits with it after bad usage.
  const Ending ending = it.parent.ending();
  const bool hung_up =
      ending.signal == SIGHUP || (it.parent.hung_up != 0 && ending.exit_code == 128 + SIGHUP);
  return because_if(it.parent.failed() && hung_up, Ground::kOutlivedHangUp);
}

Grounds own_session(const Judged& it) {
  if (!in_other_sid(it) || is_coprocess(it)) return {};
  return it.facts.sid_leader ? because(Ground::kCalledSetsid) : because(Ground::kOtherSession);
}

Grounds shell_job(const Judged& it) {
  const Process& process = it.process;
  const bool own_group = process.has(ORPHAN_EXECED) ? process.has(ORPHAN_EXEC_OWN_GROUP)
                                                    : it.facts.pgid != process.parent_pgid;
  if (!process.has(ORPHAN_FROM_SHELL) || !own_group) return {};
  return because(Ground::kShellJob);
}

Grounds background_job(const Judged& it) {
  if (!in_background(it) || is_forgotten_server(it)) return {};
  return it.parent.ending().signal ? because(Ground::kStartedForBackground)
                                   : because(Ground::kShellDidNotWait);
}

Grounds ended_root(const Judged& it) {
  if (!it.parent.ended() || it.parent.signalled()) return {};
  // A root that catches the signal ends with a code of its own choosing.
  const int signal = it.parent.ending().signal.value_or(it.parent.told_signal);
  if (signal == 0 || signal >= 32 || (it.process.sent_to_parent >> signal & 1) == 0) return {};
  return because(Ground::kEndedLauncher, signal_name(signal));
}

Grounds other_cgroup(const Judged& it) {
  const auto& live_parent = it.session.members[it.member.parent].facts;
  // A parent that is on its way out shows no cgroup until it has ended.
  if (!it.parent.ended() && !live_parent) return {};
  const CgroupId parents = it.parent.ended() ? it.parent.cgroup_at_end() : live_parent->cgroup;
  return because_if(it.facts.cgroup.differs_from(parents), Ground::kOtherCgroup);
}

// The service's main process has ended if the line of ended processes reaches the one that systemd
// started. While a wrapper lives on, KillMode= has no say.
Grounds supervised(const Judged& it) {
  const bool in_service = it.facts.place && it.facts.place->in_service;
  if (!in_service || !it.parent.ended() || it.parent.signalled()) return {};
  const Process& root = it.session.root();
  bool found =
      it.parent.has(ORPHAN_FROM_SYSTEMD) || (root.ended() && root.has(ORPHAN_FROM_SYSTEMD));
  for (const auto& [ancestor, cgroup] : it.session.ancestors) {
    if (!root.ended() || !ancestor.ended() || cgroup.differs_from(it.facts.cgroup)) break;
    found = found || ancestor.has(ORPHAN_FROM_SYSTEMD);
  }
  return because_if(found, Ground::kLauncherIsService);
}

Grounds desktop(const Judged& it) {
  if (it.process.has(ORPHAN_VIA_OPENER) || it.process.has(ORPHAN_OPENER)) {
    return because(Ground::kOpened);
  }
  const Descriptor* display = it.facts.find_descriptor(std::mem_fn(&Descriptor::leads_to_display));
  return display == nullptr ? Grounds() : because(Ground::kOnDisplay, display->name);
}

Grounds mount(const Judged& it) {
  if (it.facts.find_descriptor(ORPHAN_FILE_FUSE) == nullptr) return {};
  return because(Ground::kHoldsFuse);
}

// Without KVM, as under emulation, only the program's name shows it.
Grounds virtual_machine(const Judged& it) {
  constexpr std::array<std::string_view, 7> kMonitors = {
      "qemu-system", "qemu-kvm",     "firecracker", "cloud-hypervisor",
      "crosvm",      "VBoxHeadless", "vmware-vmx"};
  // Under `thorough`, cancelled means stop.
  if (it.member.policy() == Policy::kThorough && was_cancelled(it.session, it.member)) return {};
  const bool named = std::ranges::any_of(
      kMonitors, [&](std::string_view name) { return it.facts.executable.starts_with(name); });
  const bool uses_kvm = it.facts.find_descriptor([](const Descriptor& file) {
    return file.kind == ORPHAN_FILE_DEVICE && file.name == "/dev/kvm";
  }) != nullptr;
  return because_if(named || uses_kvm, Ground::kRunsMachine);
}

Grounds attached(const Judged& it) {
  const Summary& summary = it.member.summary;
  if (summary.relays_to != 0) {
    return because(Ground::kAboveOneThatStays, it.pid_of(summary.relays_to));
  }
  if (summary.attached_to == 0) return {};
  return because(Ground::kTiedToSpared, it.pid_of(summary.attached_to));
}

constexpr Mark kSignsOfIntent[] = {
    {Reason::kHandedOff, handed_off},
    {Reason::kNohup, nohup},
    {Reason::kOwnSession, own_session},
    {Reason::kShellJob, shell_job},
    {Reason::kBackgroundJob, background_job},
    {Reason::kEndedRoot, ended_root},
    {Reason::kOtherCgroup, other_cgroup},
    {Reason::kSupervised, supervised},
    {Reason::kDesktop, desktop},
    {Reason::kMount, mount},
    {Reason::kVirtualMachine, virtual_machine},
    {Reason::kAttached, attached},
};

// A window or a virtual machine holds unsaved state, so only the operator can disregard those.
bool heeds(const Member& member, Reason mark) {
  if (ignores(member, mark)) return false;
  const bool holds_state = mark == Reason::kDesktop || mark == Reason::kVirtualMachine;
  return member.policy() != Policy::kEverything ||
         (holds_state && member.ruling.operators_policy <= Policy::kStandard);
}

// The marks that `thorough` can lift.
bool is_weak(const Member& member, Reason mark) {
  // Without its past, a daemon cannot be told from what merely looks like one.
  if (member.process.has(ORPHAN_ADOPTED)) return mark == Reason::kHandedOff;
  return mark == Reason::kHandedOff || mark == Reason::kOwnSession ||
         mark == Reason::kBackgroundJob ||
         (mark == Reason::kNohup && !member.process.has(ORPHAN_RAN_NOHUP));
}

// A real daemon points its stdout at /dev/null or a file.
bool lifts(const Judged& it, Reason mark) {
  if (it.member.policy() != Policy::kThorough || it.session.order || !is_weak(it.member, mark)) {
    return false;
  }
  return it.facts.out.dead() ||
         (in_background(it) && has_parents_stdout(it) && it.facts.out.is_terminal_or_pipe());
}

Verdict ordered(const Judged& it) {
  const Order& order = it.session.order.value();
  const Rule* rule = it.member.ruling.rule;
  if (it.session.by_hand()) {
    return {Reason::kByHand, because(Ground::kReapedByHand, order.uid)};
  }
  if (it.member.parent != 0) return {Reason::kMaxAge, because(Ground::kAncestorTooOld)};
  if (rule == nullptr || !rule->max_age) return {Reason::kMaxAge, because(Ground::kTooOld)};
  return {Reason::kMaxAge, because(Ground::kTooOldForRule, *rule->max_age, rule->name)};
}

Verdict unmarked(const Judged& it) {
  if (it.session.order) return ordered(it);
  if (it.member.policy() == Policy::kEverything) {
    return {Reason::kEverything, it.session.root().run != 0 ? because(Ground::kUnderRun)
                                                            : because(Ground::kUnderEverything)};
  }
  if (in_other_sid(it) && is_coprocess(it)) {
    return {Reason::kCoprocess, because(Ground::kDetachedOnPipes)};
  }
  if (in_background(it) && is_forgotten_server(it)) {
    const Facts& server = it.session.members[it.member.summary.listener].facts.value();
    return {Reason::kForgottenServer,
            because(Ground::kServesOnScriptsOutput,
                    server.find_descriptor(ORPHAN_FILE_TCP_LISTENER)->port)};
  }
  if (!it.facts.out.dead()) return {Reason::kLeak, because(Ground::kUnmarked)};
  if (it.facts.out.kind == ORPHAN_FILE_TERMINAL)
    return {Reason::kLeak, because(Ground::kTerminalHungUp)};
  return {Reason::kLeak,
          it.facts.in.dead() ? because(Ground::kStdioDead) : because(Ground::kStdoutDead)};
}

}  // namespace

bool ignores(const Member& member, Reason mark) {
  const std::vector<Reason>& ignored = member.ruling.ignored_marks;
  return member.policy() != Policy::kCareful &&
         std::find(ignored.begin(), ignored.end(), mark) != ignored.end();
}

bool verdict_stands(const Member& member) {
  const Reason earlier = member.process.reason();
  // A pipe that was live at the inner root's end may have died with the outer one.
  const bool lifted = member.policy() == Policy::kThorough && is_weak(member, earlier) &&
                      member.facts && member.facts->out.dead();
  return earlier != Reason::kNone && member.policy() != Policy::kEverything && !lifted;
}

bool meant_to_stay(const Session& session, size_t index) {
  if (!session.members[index].facts) return false;
  const Judged it(session, index);
  const auto holds = [&](Reason mark, const Grounds& grounds) {
    return !grounds.empty() && !ignores(it.member, mark) && !lifts(it, mark);
  };
  return it.facts.is_self || it.process.has(ORPHAN_ORPHAND) ||
         !opt_out_grounds(it.member).empty() || holds(Reason::kNohup, nohup(it)) ||
         holds(Reason::kMount, mount(it)) ||
         (heeds(it.member, Reason::kDesktop) && !desktop(it).empty()) ||
         (heeds(it.member, Reason::kVirtualMachine) && !virtual_machine(it).empty());
}

Verdict judge(const Session& session, size_t index) {
  const Judged it(session, index);
  if (std::optional<Verdict> verdict = respected_mark(it)) return std::move(*verdict);
  bool lifted = false;
  for (const Mark& mark : kSignsOfIntent) {
    Grounds grounds = heeds(it.member, mark.reason) ? mark.grounds(it) : Grounds();
    if (grounds.empty()) continue;
    if (!lifts(it, mark.reason)) return {mark.reason, std::move(grounds)};
    lifted = true;
  }
  if (std::optional<Verdict> verdict = relays_to_respected(it)) return std::move(*verdict);
  if (!lifted) return unmarked(it);
  return {Reason::kAbandoned, it.facts.out.dead() ? because(Ground::kNobodyReads)
                                                  : because(Ground::kHoldsScriptsOutput)};
}

}  // namespace orphan

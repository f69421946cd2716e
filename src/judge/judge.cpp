// The signs of intent, and what cancels them. Each mark gives its evidence, or nothing.

#include <fmt/format.h>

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

std::string handed_off(const Judged& it) {
  if (!it.parent.ended() || it.parent.signalled() || it.parent.ending().failed()) return {};
  return "its parent exited 0 and left it running";
}

std::string nohup(const Judged& it) {
  const Process& process = it.process;
  if (process.has(ORPHAN_RAN_NOHUP)) return "it was started through nohup";
  if (process.has(ORPHAN_IGNORED_HUP) ||
      (it.facts.ignores_hup && !process.has(ORPHAN_PARENT_IGNORED_HUP))) {
    return "it came to ignore SIGHUP, which its parent did not";
  }
  // 129 alone is no hang-up: git exits with it after bad usage.
  const Ending ending = it.parent.ending();
  const bool hung_up =
      ending.signal == SIGHUP || (it.parent.hung_up != 0 && ending.exit_code == 128 + SIGHUP);
  return it.parent.failed() && hung_up ? "it outlived the hang-up that ended the root" : "";
}

std::string own_session(const Judged& it) {
  if (!in_other_sid(it) || is_coprocess(it)) return {};
  return it.facts.sid_leader ? "it called setsid" : "it is not in its parent's POSIX session";
}

std::string shell_job(const Judged& it) {
  const Process& process = it.process;
  const bool own_group = process.has(ORPHAN_EXECED) ? process.has(ORPHAN_EXEC_OWN_GROUP)
                                                    : it.facts.pgid != process.parent_pgid;
  if (!process.has(ORPHAN_FROM_SHELL) || !own_group) return {};
  return "a shell started it as a job, in another process group";
}

std::string background_job(const Judged& it) {
  if (!in_background(it) || is_forgotten_server(it)) return {};
  return it.parent.ending().signal
             ? "a shell started it with SIGINT ignored or stdin on /dev/null, as shells do for `&`"
             : "the root is a shell that exited without waiting for it";
}

std::string ended_root(const Judged& it) {
  if (!it.parent.ended() || it.parent.signalled()) return {};
  // A root that catches the signal ends with a code of its own choosing.
  const int signal = it.parent.ending().signal.value_or(it.parent.told_signal);
  if (signal == 0 || signal >= 32 || (it.process.sent_to_parent >> signal & 1) == 0) return {};
  return fmt::format("it or a descendant sent the {} that ended the root", signal_name(signal));
}

std::string other_cgroup(const Judged& it) {
  const auto& live_parent = it.session.members[it.member.parent].facts;
  // A parent that is on its way out shows no cgroup until it has ended.
  if (!it.parent.ended() && !live_parent) return {};
  const CgroupId parents = it.parent.ended() ? it.parent.cgroup_at_end() : live_parent->cgroup;
  return it.facts.cgroup.differs_from(parents) ? "it is not in its parent's cgroup" : "";
}

// The service's main process has ended if the line of ended processes reaches the one that systemd
// started. While a wrapper lives on, KillMode= has no say.
std::string supervised(const Judged& it) {
  const bool in_service = it.facts.place && it.facts.place->in_service;
  if (!in_service || !it.parent.ended() || it.parent.signalled()) return {};
  const Process& root = it.session.root();
  bool found =
      it.parent.has(ORPHAN_FROM_SYSTEMD) || (root.ended() && root.has(ORPHAN_FROM_SYSTEMD));
  for (const auto& [ancestor, cgroup] : it.session.ancestors) {
    if (!root.ended() || !ancestor.ended() || cgroup.differs_from(it.facts.cgroup)) break;
    found = found || ancestor.has(ORPHAN_FROM_SYSTEMD);
  }
  return found ? "systemd started the root as a service, so the unit's KillMode= decides" : "";
}

std::string desktop(const Judged& it) {
  if (it.process.has(ORPHAN_VIA_OPENER) || it.process.has(ORPHAN_OPENER)) {
    return "it was opened through xdg-open or gio";
  }
  const Descriptor* display = it.facts.find_descriptor(std::mem_fn(&Descriptor::leads_to_display));
  return display == nullptr ? "" : "it is connected to the display at " + display->name;
}

std::string mount(const Judged& it) {
  if (it.facts.find_descriptor(ORPHAN_FILE_FUSE) == nullptr) return {};
  return "it holds /dev/fuse, so a mounted file system depends on it";
}

// Without KVM, as under emulation, only the program's name shows it.
std::string virtual_machine(const Judged& it) {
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
  return named || uses_kvm ? "it runs a virtual machine, whose memory is saved nowhere else" : "";
}

std::string attached(const Judged& it) {
  const Summary& summary = it.member.summary;
  if (summary.relays_to != 0) {
    return fmt::format("it could relay a signal to its descendant, pid {}, which is meant to stay",
                       it.pid_of(summary.relays_to));
  }
  if (summary.attached_to == 0) return {};
  return fmt::format("it has a live pipe or connection to pid {}, which is spared",
                     it.pid_of(summary.attached_to));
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
    return {Reason::kByHand, fmt::format("uid {} ran orphanctl reap", order.uid)};
  }
  if (it.member.parent != 0) return {Reason::kMaxAge, "an ancestor is older than max_age"};
  if (rule == nullptr || !rule->max_age) return {Reason::kMaxAge, "it is older than max_age"};
  return {Reason::kMaxAge, fmt::format("it is older than the {} that the rule \"{}\" allows",
                                       format_duration(*rule->max_age), rule->name)};
}

Verdict unmarked(const Judged& it) {
  if (it.session.order) return ordered(it);
  if (it.member.policy() == Policy::kEverything) {
    return {Reason::kEverything, it.session.root().run != 0
                                     ? "the root was started by orphanctl run"
                                     : "the policy is everything, so signs of intent do not count"};
  }
  if (in_other_sid(it) && is_coprocess(it)) {
    return {Reason::kCoprocess,
            "it was started detached, but stdin and stdout are pipes to the ended root"};
  }
  if (in_background(it) && is_forgotten_server(it)) {
    const Facts& server = it.session.members[it.member.summary.listener].facts.value();
    return {Reason::kForgottenServer,
            fmt::format("it is a background job that serves TCP port {} and still writes to the "
                        "script's own output",
                        server.find_descriptor(ORPHAN_FILE_TCP_LISTENER)->port)};
  }
  if (!it.facts.out.dead()) return {Reason::kLeak, std::string(reason_meaning(Reason::kLeak))};
  if (it.facts.out.kind == ORPHAN_FILE_TERMINAL) return {Reason::kLeak, "its terminal was hung up"};
  return {Reason::kLeak, it.facts.in.dead() ? "stdin and stdout are pipes to the ended root"
                                            : "stdout is a pipe to the ended root"};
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
  const auto holds = [&](Reason mark, const std::string& evidence) {
    return !evidence.empty() && !ignores(it.member, mark) && !lifts(it, mark);
  };
  return it.facts.is_self || it.process.has(ORPHAN_ORPHAND) ||
         !opt_out_evidence(it.member).empty() || holds(Reason::kNohup, nohup(it)) ||
         holds(Reason::kMount, mount(it)) ||
         (heeds(it.member, Reason::kDesktop) && !desktop(it).empty()) ||
         (heeds(it.member, Reason::kVirtualMachine) && !virtual_machine(it).empty());
}

Verdict judge(const Session& session, size_t index) {
  const Judged it(session, index);
  if (std::optional<Verdict> verdict = respected_mark(it)) return std::move(*verdict);
  bool lifted = false;
  for (const Mark& mark : kSignsOfIntent) {
    std::string evidence = heeds(it.member, mark.reason) ? mark.evidence(it) : "";
    if (evidence.empty()) continue;
    if (!lifts(it, mark.reason)) return {mark.reason, std::move(evidence)};
    lifted = true;
  }
  if (std::optional<Verdict> verdict = relays_to_respected(it)) return std::move(*verdict);
  if (!lifted) return unmarked(it);
  return {Reason::kAbandoned, it.facts.out.dead()
                                  ? "nobody is left to read its stdout"
                                  : "it is a background job that holds its ended script's output"};
}

}  // namespace orphan

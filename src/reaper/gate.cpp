#include "orphan/reaper/gate.h"

#include <csignal>

#include "orphan/sys/log.h"
#include "orphan/sys/pidfd.h"

namespace orphan {
namespace {

using Kind = Gate::Outcome::Kind;

// Whether all that the marks and the rules went by is as it was. Only an exec changes the command
// line or the environment as the kernel recorded them.
bool is_unchanged(const Member& judged, const Process& process, const Facts& facts) {
  const Facts& before = judged.facts.value();
  const bool same_place =
      facts.place && before.place ? *facts.place == *before.place : facts.place == before.place;
  return facts.missing.empty() && process.exec_count == judged.process.exec_count &&
         process.keep == judged.process.keep && facts.kept == before.kept &&
         process.verdict == judged.process.verdict && facts.uid == before.uid &&
         facts.euid == before.euid && facts.suid == before.suid &&
         facts.namespace_owner == before.namespace_owner &&
         facts.namespace_root == before.namespace_root && facts.cgroup == before.cgroup &&
         same_place;
}

}  // namespace

Result<> send_through_pidfd(pid_t pid, int signal, const std::function<bool()>& confirm) {
  const Result<PidFd> target = PidFd::open(pid, confirm);
  if (!target) return target.error();
  Result<> sent = target->send(signal);
  // A stopped process acts on nothing but SIGKILL. By now it may well have gone.
  if (sent && signal != SIGKILL && signal != SIGSTOP && signal != SIGCONT) {
    (void)target->send(SIGCONT);
  }
  return sent;
}

Gate::Outcome Gate::check(const Request& request) {
  const Session& session = request.session;
  const Member& member = session.members[request.member];
  const ProcessId id = member.process.id;
  if (session.config != config_.get() || !member.facts) return {Kind::kChanged};
  if (std::optional<Verdict> verdict = objection(session, request.member)) {
    return {verdict->provisional ? Kind::kChanged : Kind::kRefused, std::move(*verdict)};
  }
  if (!session.by_hand() && request.reason != Reason::kByHand) {
    Reason hold = held_by_rules(session, request.member);
    if (hold == Reason::kNone && restraints_.pause.covers(request.since)) hold = Reason::kPaused;
    if (hold != Reason::kNone) return {Kind::kRefused, {hold}};
  }

  const std::optional<Process> process = processes_.record(id);
  const std::optional<Facts> facts = process ? processes_.brief_facts(*process) : std::nullopt;
  if (!facts) return {Kind::kGone};
  if (!is_unchanged(member, *process, *facts)) return {Kind::kChanged};

  // The kernel side confirms the identity, and notes the signal for the next daemon.
  if (request.reason != Reason::kNone &&
      !processes_.apply(ORPHAN_OP_CONDEMN, id, static_cast<uint64_t>(request.reason),
                        process->exec_count)) {
    return {Kind::kChanged};
  }
  const bool stops = request.signal == SIGSTOP;
  if (stops && !processes_.apply(ORPHAN_OP_SET_STOPPED, id, 1)) return {Kind::kGone};
  return {stops || request.reason != Reason::kNone ? Kind::kSent : Kind::kChanged};
}

Gate::Outcome Gate::signal(const Request& request) {
  const auto pid = static_cast<pid_t>(request.session.members[request.member].process.pid);
  const std::lock_guard lock(mutex_);
  Outcome outcome;
  const Result<> sent = send_(pid, request.signal, [&] {
    outcome = check(request);
    return outcome.kind == Kind::kSent;
  });
  if (sent) return outcome;
  const int code = sent.error().code;
  if (code == ESRCH) return outcome.kind == Kind::kSent ? Outcome{Kind::kGone} : outcome;

  // The sender declined, as that of `orphand --user` does for what the system daemon is reaping.
  if (code == ECANCELED) {
    return {Kind::kRefused, {Reason::kUnknown, because(Ground::kQuoted, sent.error().message)}};
  }
  const bool denied = code == EPERM || code == EACCES;
  log::warning("cannot reap pid {}: {}{}", pid, sent.error().message,
               denied ? " (check that no security module confines orphand)" : "");
  if (!denied) return {Kind::kChanged};
  return {Kind::kRefused, {Reason::kNotPermitted, because(Ground::kSignalRefused)}};
}

void Gate::undo_stop(ProcessId id) {
  const std::optional<Process> process = processes_.record(id);
  if (!process || (process->stopped & ORPHAN_STOPPED) == 0) return;
  (void)send_(static_cast<pid_t>(process->pid), SIGCONT,
              [&] { return processes_.presence(id, process->handle) == ORPHAN_RUNNING; });
  processes_.apply(ORPHAN_OP_SET_STOPPED, id, 0);
}

bool Gate::keep(const std::function<bool()>& mark) {
  const std::lock_guard lock(mutex_);
  return mark();
}

}  // namespace orphan

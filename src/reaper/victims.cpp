#include "orphan/reaper/victims.h"

#include <csignal>

#include "orphan/sys/log.h"
#include "orphan/sys/pidfd.h"

namespace orphan {
namespace {

// Victims for each write to the history: the first need not wait until the last is recorded.
constexpr size_t kBatch = 64;

// How long a new parent has to wait for a victim before that is reported as a zombie.
constexpr Duration kZombieAfter = std::chrono::seconds(1);

// After SIGKILL, a process is stuck once it has shown no progress for this long,
constexpr Duration kStuckAfter = std::chrono::seconds(3);
// or is still there after this long, whatever it shows.
constexpr Duration kSlowestDeath = std::chrono::minutes(1);

void warn_unless_gone(const Finding& victim, const Error& error) {
  if (error.code == ESRCH) return;
  log::warning("cannot reap pid {}: {}{}", victim.who.pid, error.message,
               error.code == EPERM || error.code == EACCES
                   ? " (check that no security module confines orphand)"
                   : "");
}

}  // namespace

Result<> Victims::send_first(const Strike& strike, Reason reason) {
  const Process& process = *strike.process;
  auto target = PidFd::open(static_cast<pid_t>(process.pid),
                            [&] { return inspector_.condemn(process, reason); });
  if (!target) return target.error();
  if (strike.freeze) return target->send(SIGSTOP);
  auto sent = target->send(strike.signal);
  // A stopped process acts on nothing but SIGKILL. By now it may well have gone.
  if (sent && strike.signal != SIGKILL) (void)target->send(SIGCONT);
  return sent;
}

void Victims::strike(CaseKey owner, BootTime since, std::span<Strike> strikes,
                     const std::function<Finding(size_t)>& describe) {
  std::vector<Finding> findings;
  findings.reserve(strikes.size());
  std::vector<std::pair<BootTime, Result<>>> results;
  results.reserve(strikes.size());
  for (size_t first = 0; first < strikes.size(); first += kBatch) {
    const size_t end = std::min(first + kBatch, strikes.size());
    for (size_t i = first; i < end; ++i) {
      findings.push_back(describe(i));
      findings.back().signal = strikes[i].signal;
    }
    observer_.signalling(std::span(findings).subspan(first));
    for (size_t i = first; i < end; ++i) {
      Result<> result = send_first(strikes[i], findings[i].reason);
      results.emplace_back(BootClock::now(), std::move(result));
    }
  }

  for (size_t i = 0; i < strikes.size(); ++i) {
    Strike& strike = strikes[i];
    const auto& [time, result] = results[i];
    if (!result) {
      observer_.withdrawn(findings[i]);
      warn_unless_gone(findings[i], result.error());
      const int code = result.error().code;
      if (code == EPERM || code == EACCES) strike.outcome = Strike::Outcome::kRefused;
      continue;
    }
    strike.outcome = Strike::Outcome::kSent;
    ++signals_sent_;
    observer_.signalled(findings[i], time - since);
    notes_.note(findings[i]);
    Victim victim{std::move(findings[i]), strike.process->handle, owner, strike.countdown};
    if (strike.signal == SIGKILL && !strike.freeze) victim.killed_at = time;
    victims_.insert_or_assign(strike.process->id, std::move(victim));
  }
}

void Victims::resume(CaseKey owner, const Process& process, Countdown countdown, Finding finding) {
  notes_.note(finding);
  victims_.emplace(process.id, Victim{std::move(finding), process.handle, owner, countdown});
}

void Victims::kill(std::span<const ProcessId> ids) {
  std::vector<Victim*> due;
  std::vector<Finding> findings;
  for (const ProcessId id : ids) {
    const auto found = victims_.find(id);
    if (found == victims_.end() || found->second.killed_at) continue;
    Victim& victim = found->second;
    if (inspector_.presence(id, victim.handle) <= ORPHAN_ZOMBIE) continue;
    victim.finding.signal = SIGKILL;
    due.push_back(&victim);
    findings.push_back(victim.finding);
  }
  if (due.empty()) return;
  observer_.signalling(findings);
  for (Victim* victim : due) {
    const Who& who = victim->finding.who;
    auto target = PidFd::open(
        who.pid, [&] { return inspector_.presence(who.id, victim->handle) > ORPHAN_ZOMBIE; });
    const Result<> sent = target ? target->send(SIGKILL) : target.error();
    if (!sent) warn_unless_gone(victim->finding, sent.error());
    ++signals_sent_;
    victim->killed_at = BootClock::now();
    notes_.note(victim->finding);
  }
}

std::optional<Victims::Victim> Victims::abandon(ProcessId id) {
  auto node = victims_.extract(id);
  if (!node) return std::nullopt;
  return std::move(node.mapped());
}

bool Victims::has_gone(Victim& victim, BootTime now) {
  const orphan_presence presence = inspector_.presence(victim.finding.who.id, victim.handle);
  if (presence > ORPHAN_ZOMBIE) return false;
  if (!victim.ended_at) victim.ended_at = recent_ends_[victim.owner] = now;
  victim.finding.zombie = presence == ORPHAN_ZOMBIE && now - *victim.ended_at >= kZombieAfter;
  return presence == ORPHAN_GONE || victim.finding.zombie;
}

// To exit takes a CPU, and locks that a process shares with its siblings. So one that waits for a
// CPU is only slow, and so is one whose session is still emptying.
bool Victims::is_stuck(Victim& victim, BootTime now) {
  if (victim.ended_at || !victim.killed_at || now - *victim.killed_at < kStuckAfter / 3)
    return false;
  if (now - *victim.killed_at >= kSlowestDeath) return true;
  if (inspector_.runnable(victim.finding.who.id, victim.handle)) victim.ran_at = now;
  return now - std::max(*victim.killed_at, victim.ran_at) >= kStuckAfter &&
         !recent_ends_.contains(victim.owner);
}

void Victims::poll(const std::function<void(const Victim&, State)>& changed) {
  const BootTime now = BootClock::now();
  const auto report = [&](Victim& victim, State state) {
    const State before = std::exchange(victim.finding.state, state);
    observer_.settled(victim.finding);
    changed(victim, before);
  };
  std::erase_if(recent_ends_, [&](const auto& end) { return now - end.second >= kStuckAfter; });
  for (auto it = victims_.begin(); it != victims_.end();) {
    if (!has_gone(it->second, now)) {
      ++it;
      continue;
    }
    report(it->second, State::kReaped);
    notes_.erase(it->first);
    it = victims_.erase(it);
  }
  for (auto& [id, victim] : victims_) {
    if (victim.finding.state == State::kStuck || !is_stuck(victim, now)) continue;
    report(victim, State::kStuck);
    notes_.note(victim.finding);
  }
}

const Victims::Victim* Victims::find(ProcessId id) const {
  const auto found = victims_.find(id);
  return found == victims_.end() ? nullptr : &found->second;
}

}  // namespace orphan

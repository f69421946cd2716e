#include "orphan/reaper/orphans.h"

#include <algorithm>
#include <csignal>
#include <unordered_set>

#include "orphan/judge/use.h"
#include "orphan/model/describe.h"
#include "orphan/reaper/session_observer.h"
#include "orphan/view/grounds.h"
#include "watches.h"

namespace orphan {
namespace {

// Victims for each write to the history: the first need not wait until the last is recorded.
constexpr size_t kBatch = 64;
constexpr size_t kMaxOutcomes = 32768;

template <typename One>
bool is(const life::State& state) {
  return std::holds_alternative<One>(state);
}

bool is_one_users(const Session& session, size_t top) {
  const uid_t owner = session.members[top].facts.value().uid;
  return std::ranges::all_of(watched_with(session, top), [&](size_t i) {
    return permitted(owner, session.members[i].facts.value());
  });
}

Finding describe(const ReaperContext& context, const Session& session, const Step& step,
                 State state) {
  const Member& member = session.members[step.member];
  Finding finding = make_finding(member.process, member.facts ? &*member.facts : nullptr,
                                 root_of(session.root()));
  // A wait for a missing fact reads as what it would become.
  finding.state = step.verdict.provisional ? State::kSpared : state;
  finding.reason = step.verdict.reason;
  finding.cause = step.cause;
  finding.evidence = in_words(step.verdict.grounds, step.verdict.reason);
  // The words for one that leads can name the files and ports of its whole subtree.
  const bool leads = !member.branch.countdown && member.branch.reported == Reason::kNone;
  if (leads && member.facts && member.facts->uid != 0 && state != State::kSpared) {
    finding.privileged = !is_one_users(session, step.member);
  }
  const bool by_rule = !spares(finding.reason) || finding.reason == Reason::kRule;
  if (member.ruling.rule != nullptr && by_rule) finding.rule = member.ruling.rule->name;
  if (context.observer != nullptr && state != State::kPending) {
    finding.holds = context.observer->holds_of(member);
  }
  return finding;
}

}  // namespace

Memory Orphans::recall(ProcessId id) const {
  Memory memory;
  const auto owner = context_.owners.find(id);
  memory.foreign = owner != context_.owners.end() && owner->second != key_;
  const auto found = orphans_.find(id);
  if (found == orphans_.end()) return memory;
  const life::State& state = found->second.state;
  memory.left_alone = is<life::LeftAlone>(state);
  memory.usage = life::usage_of(state);
  if (const life::Victim* victim = life::as_victim(state)) {
    memory.countdown = victim->countdown;
    memory.killed = !is<life::Signalled>(state);
  }
  return memory;
}

// Every change of state comes through here.
void Orphans::enter(ProcessId id, Orphan& orphan, life::State next) {
  const life::State before = std::exchange(orphan.state, std::move(next));
  const life::State& after = orphan.state;
  followed_ += life::is_followed(after) - life::is_followed(before);
  stuck_ += is<life::Stuck>(after) - is<life::Stuck>(before);
  const bool was_watched = life::usage_of(before) != nullptr;
  const bool watched = life::usage_of(after) != nullptr;
  if (watched && !was_watched) context_.looks.add(account_);
  if (was_watched && !watched) {
    context_.looks.remove(account_);
    if (context_.watches != nullptr) context_.watches->unwatch(id);
  }
  if (life::is_followed(after)) {
    context_.owners[id] = key_;
  } else if (life::is_followed(before)) {
    context_.owners.erase(id);
  }
}

std::optional<Reason> Orphans::resume_watches(const Session& session, BootTime now) {
  std::optional<Reason> hold;
  for (const Member& member : session.members) {
    const ProcessId id = member.process.id;
    const bool leads = member.facts && session.members[member.parent].process.ended();
    const auto saved = leads && context_.watches ? context_.watches->saved(id) : std::nullopt;
    if (!saved) continue;
    enter(id, orphans_[id], life::Watched{std::make_shared<Usage>(resumed_usage(*saved, now))});
    hold = static_cast<Reason>(saved->hold);
  }
  return hold;
}

void Orphans::note_port_wanted(ProcessId id) {
  const auto found = orphans_.find(id);
  if (found == orphans_.end()) return;
  if (auto* watched = std::get_if<life::Watched>(&found->second.state)) {
    watched->usage->port_wanted = true;
  }
}

Orphans::Result Orphans::carry_out(Session& session, std::span<Step> steps,
                                   const Progress& progress, Freeze freeze, BootTime now) {
  // Another session may have begun to reap it since the plan was made.
  bool overtaken = false;
  const auto is_ours = [&](const Step& step) {
    const bool foreign = recall(session.members[step.member].process.id).foreign;
    overtaken = overtaken || foreign;
    return !foreign;
  };
  std::vector<Strike> strikes;
  strikes.reserve(steps.size());
  for (const Step& step : steps) {
    if (step.kind != Step::Kind::kReap || !is_ours(step)) continue;
    const Member& member = session.members[step.member];
    const Process& process = member.process;
    Orphan& orphan = orphans_[process.id];
    const bool first = life::as_victim(orphan.state) == nullptr;
    const life::Reap event{step.countdown,
                           member.ruling.treatment.signal,
                           process.delivered != 0,
                           !member.facts,
                           freeze == Freeze::kAll || (first && freeze != Freeze::kNobody),
                           step.usage};
    if (step.usage && context_.watches != nullptr) {
      context_.watches->watch(process.id, watch_for(session, step.member));
    }
    life::Transition transition = life::advance(orphan.state, event, now);
    if (first && life::is_followed(transition.next)) {
      orphan.handle = process.handle;
      if (!transition.send) context_.notes.note(describe_victim(session, step));
    }
    if (transition.send) {
      strikes.push_back({&step, event, *transition.send});
    } else {
      enter(process.id, orphan, std::move(transition.next));
    }
  }
  Result result = strike(session, strikes, progress.since, now);
  for (Step& step : steps) {
    if (step.kind == Step::Kind::kLeave) leave(session, step, now);
    if (step.kind == Step::Kind::kWait && is_ours(step)) wait(session, step, progress, now);
  }
  result.missed = result.missed || overtaken;
  return result;
}

Finding Orphans::describe_victim(const Session& session, const Step& step) const {
  const Member& member = session.members[step.member];
  const Process& process = member.process;
  if (life::is_followed(orphans_.at(process.id).state)) return context_.notes.victim(process.id);
  Finding finding = describe(context_, session, step, State::kReaping);
  finding.signal = member.ruling.treatment.signal;
  if (process.signalled()) finding.time = to_wall_time(process.signalled_at());
  return finding;
}

// Records, then signals. All else waits until the last signal of the turn is out.
Orphans::Result Orphans::strike(Session& session, std::vector<Strike>& strikes, BootTime since,
                                BootTime now) {
  const auto process_of = [&](const Strike& one) -> Process& {
    return session.members[one.step->member].process;
  };
  std::vector<Finding> findings;
  findings.reserve(strikes.size());
  for (const Strike& one : strikes) {
    findings.push_back(describe_victim(session, *one.step));
    findings.back().signal = one.signal == SIGSTOP ? SIGKILL : one.signal;
  }
  std::vector<BootTime> times;
  for (size_t first = 0; first < strikes.size(); first += kBatch) {
    const std::span some(&strikes[first], std::min(kBatch, strikes.size() - first));
    context_.events.signalling(std::span(findings).subspan(first, some.size()));
    for (Strike& one : some) {
      const Step& step = *one.step;
      const bool may_go = !step.follows_parent || session.parent_of(step.member).delivered != 0;
      one.outcome =
          may_go
              ? context_.gate.signal({session, step.member, one.signal, step.verdict.reason, since})
              : Gate::Outcome{Gate::Outcome::Kind::kChanged};
      if (one.outcome.kind == Gate::Outcome::Kind::kSent) process_of(one).delivered = 1;
      times.push_back(context_.processes.now());
    }
  }

  Result result;
  for (size_t i = 0; i < strikes.size(); ++i) {
    Strike& one = strikes[i];
    Process& process = process_of(one);
    Orphan& orphan = orphans_.at(process.id);
    if (one.outcome.kind != Gate::Outcome::Kind::kSent) {
      context_.events.withdrawn(findings[i]);
      const bool refused = one.outcome.kind == Gate::Outcome::Kind::kRefused;
      if (refused) leave(session, {Step::Kind::kLeave, one.step->member, one.outcome.why_not}, now);
      result.missed = result.missed || !refused;
      continue;
    }
    ++result.signals;
    const Finding& finding = findings[i];
    if (!life::is_followed(orphan.state)) {
      context_.events.signalled(finding, times[i] - since);
      process.verdict = static_cast<uint8_t>(one.step->verdict.reason);
      process.signalled_ns = one.step->countdown.start.time_since_epoch().count();
    }
    context_.notes.note(finding);
    enter(process.id, orphan, life::advance(orphan.state, one.event, now).next);
  }
  return result;
}

void Orphans::wait(const Session& session, Step& step, const Progress& progress, BootTime now) {
  const ProcessId id = session.members[step.member].process.id;
  if (!step.verdict.grounds.empty()) {
    Finding finding = describe(context_, session, step, State::kPending);
    if (step.usage) finding.activity = step.usage->activity;
    context_.notes.note(finding);
  }
  if (step.usage && context_.watches != nullptr) {
    context_.watches->watch(id, watch_for(session, step.member));
    if (step.usage->activity) context_.watches->save(id, saved_form(*step.usage, progress.hold));
  }
  Orphan& orphan = orphans_[id];
  enter(id, orphan, life::advance(orphan.state, life::Wait{std::move(step.usage)}, now).next);
}

void Orphans::leave(Session& session, const Step& step, BootTime now) {
  Process& process = session.members[step.member].process;
  const Reason reason = step.verdict.reason;
  if (recall(process.id).foreign) return;
  Orphan& orphan = orphans_[process.id];
  enter(process.id, orphan, life::advance(orphan.state, life::Leave{}, now).next);
  if (!is<life::LeftAlone>(orphan.state)) return;  // It has had SIGKILL.

  const bool was_signalled = std::exchange(process.signalled_ns, 0) != 0;
  // The target of an order is no orphan, so it keeps its turn to be judged.
  if (!was_signalled && key_ == SessionKey{process.id, true} && spares(reason)) return;
  process.verdict = static_cast<uint8_t>(reason);
  if (was_signalled) context_.gate.undo_stop(process.id);
  if (!context_.processes.apply(ORPHAN_OP_SET_VERDICT, process.id, process.verdict)) return;

  Finding finding =
      describe(context_, session, step, spares(reason) ? State::kSpared : State::kWouldReap);
  if (was_signalled) context_.events.reprieved(finding);
  conclude(finding, finding.state);
}

void Orphans::conclude(Finding& finding, State state) {
  finding.state = state;
  state == State::kReaped ? context_.notes.erase(finding.who.id) : context_.notes.note(finding);
  context_.events.settled(finding);
  const bool outcome = state == State::kReaped || state == State::kWouldReap;
  if (outcome && finding.workload && outcomes_.size() < kMaxOutcomes)
    outcomes_.push_back(std::move(finding));
}

void Orphans::drop_others(const Session& session, const Plan& plan) {
  std::unordered_set<ProcessId> planned;
  for (const Step& step : plan.steps) planned.insert(session.members[step.member].process.id);
  for (auto entry = orphans_.begin(); entry != orphans_.end();) {
    auto& [id, orphan] = *entry;
    const bool waits = is<life::Waiting>(orphan.state) || is<life::Watched>(orphan.state);
    if (life::is_followed(orphan.state) ||
        (waits ? planned.contains(id) : session.index.contains(id))) {
      ++entry;
      continue;
    }
    if (waits) context_.notes.erase_pending(id, key_.id);
    enter(id, orphan, life::Waiting{});
    entry = orphans_.erase(entry);
  }
}

std::vector<ProcessId> Orphans::victims() const {
  std::vector<ProcessId> all;
  for (const auto& [id, orphan] : orphans_) {
    if (life::is_followed(orphan.state)) all.push_back(id);
  }
  return all;
}

bool Orphans::check(std::span<const ProcessId> victims, BootTime now) {
  bool any_ended = false;
  std::vector<life::Seen> seen;
  for (const ProcessId id : victims) {
    const Orphan& orphan = orphans_.at(id);
    const orphan_presence presence = context_.processes.presence(id, orphan.handle);
    const bool ended = presence <= ORPHAN_ZOMBIE;
    any_ended = any_ended || (ended && !is<life::Exited>(orphan.state));
    seen.push_back({presence, !ended && is<life::Killed>(orphan.state) &&
                                  context_.processes.runnable(id, orphan.handle)});
  }
  if (any_ended) last_end_ = now;

  for (size_t i = 0; i < victims.size(); ++i) {
    Orphan& orphan = orphans_.at(victims[i]);
    seen[i].last_end = last_end_;
    life::State next = life::advance(orphan.state, seen[i], now).next;
    if (const auto* end = std::get_if<life::Gone>(&next)) {
      Finding finding = context_.notes.victim(victims[i]);
      finding.zombie = end->zombie;
      conclude(finding, State::kReaped);
    } else if (is<life::Stuck>(next) && !is<life::Stuck>(orphan.state)) {
      Finding finding = context_.notes.victim(victims[i]);
      conclude(finding, State::kStuck);
    }
    enter(victims[i], orphan, std::move(next));
  }
  return any_ended;
}

bool Orphans::all_overdue(BootTime now) const {
  return std::all_of(orphans_.begin(), orphans_.end(), [&](const auto& entry) {
    const life::Victim* victim = life::as_victim(entry.second.state);
    return victim == nullptr || now >= victim->countdown.end();
  });
}

void Orphans::report_outcomes() {
  if (!outcomes_.empty()) context_.events.session_closed(std::exchange(outcomes_, {}));
}

}  // namespace orphan

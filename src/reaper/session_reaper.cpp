#include "orphan/reaper/session_reaper.h"

#include <algorithm>
#include <csignal>
#include <numeric>

#include "orphan/model/describe.h"
#include "orphan/reaper/fork_stopper.h"

namespace orphan {
namespace {

using namespace std::chrono_literals;

// While a chain is reaped link by link, only the next link is read again. The rest of the survey is
// trusted for this long, or for so many times what it cost, which keeps the work linear.
constexpr Duration kSurveyLife = 100ms;
constexpr int kSurveyLifeInCosts = 20;

// A session that refills as fast as it is killed is stopped first, since a stopped process keeps
// its pid from the others. It is killed when a round finds nothing new, or after this many.
constexpr unsigned kRoundsBeforeFreezing = 2;
constexpr unsigned kRoundsFrozen = 256;

// After this many sweeps in a row that the session outran, it is snared or left for later.
constexpr unsigned kSweepsOutrun = 8;

// To walk down all that a growing chain has added since the last survey.
constexpr Duration kSnareCatchUp = 500ms;

constexpr size_t kMaxOutcomes = 32768;

uint64_t digest_of(const Session& session) {
  uint64_t digest = 0;
  for (const Member& member : session.members) {
    const Process& process = member.process;
    digest += process.id ^ process.end_ns;
    // Children that were too quick to be listed still show here.
    if (process.ended())
      digest =
          std::accumulate(std::begin(process.child_hints), std::end(process.child_hints), digest);
  }
  return digest;
}

// Whether orphans came or went while it was surveyed.
bool is_blurred(const Session& session) {
  const auto vanishing = [&](const Member& member) {
    const bool seen = member.facts && !member.facts->may_clear;
    return !seen && !member.process.ended() && !member.process.being_reaped() &&
           session.members[member.parent].process.ended();
  };
  return !session.complete ||
         std::any_of(session.members.begin() + 1, session.members.end(), vanishing);
}

bool has_ended_members(const Session& session) {
  return std::any_of(session.members.begin() + 1, session.members.end(),
                     [](const Member& member) { return member.process.ended(); });
}

bool has_step(const Plan& plan, Step::Kind kind) {
  return std::any_of(plan.steps.begin(), plan.steps.end(),
                     [&](const Step& step) { return step.kind == kind; });
}

}  // namespace

SessionReaper::SessionReaper(CaseKey key, std::optional<Order> order, BootTime since, Reason hold,
                             double splay_share)
    : key_(key), order_(std::move(order)), since_(since) {
  progress_.hold = hold;
  progress_.splay_share = splay_share;
}

std::optional<BootTime> SessionReaper::advance(CaseContext& context) {
  const BootTime now = BootClock::now();
  if (progress_.hold == Reason::kNone && context.pause.covers(since_)) {
    progress_.hold = Reason::kPaused;
  }
  if (!follow_departures(context, now)) {
    // At most half of the time goes to surveying any one session.
    look_again(session_ ? std::max(now, surveyed_at_ + survey_cost_) : now);
    if (*sweep_at_ <= now) sweep(context);
  }
  departed_.clear();
  if (active_ == 0 && outrun_ == 0) session_.reset();
  if (!sweep_at_ && active_ == 0 && !outcomes_.empty()) {
    context.observer.session_closed(std::exchange(outcomes_, {}));
  }
  return sweep_at_;
}

void SessionReaper::keep_dry_runs_of(const std::shared_ptr<const Config>& config) {
  const auto dry = [](const Rule& rule) {
    return rule.dry_run.value_or(false) || rule.action == Action::kReport;
  };
  if (config->defaults.dry_run || std::any_of(config->rules.begin(), config->rules.end(), dry)) {
    if (!earlier_config_) earlier_config_ = config;
  }
}

BootTime SessionReaper::on_victim_ended(ProcessId id) {
  departed_.push_back(id);
  return BootClock::now();
}

BootTime SessionReaper::on_victim_changed(const Victims::Victim& victim, State before) {
  --(before == State::kStuck ? stuck_ : active_);
  if (victim.finding.state == State::kStuck) {
    ++stuck_;
  } else {
    remember(victim.finding);
  }
  if (active_ == 0) look_again(BootClock::now());  // To confirm that nothing is left.
  return on_victim_ended(victim.finding.who.id);
}

// Returns false if that is not enough, and the whole session must be looked at.
bool SessionReaper::follow_departures(CaseContext& context, BootTime now) {
  if (!session_ || departed_.empty() || (sweep_at_ && *sweep_at_ <= now)) return false;
  const bool fresh = now < surveyed_at_ + std::max(kSurveyLife, survey_cost_ * kSurveyLifeInCosts);
  for (const ProcessId id : departed_) {
    const auto index = session_->index.find(id);
    const auto countdown = progress_.countdowns.find(id);
    if (index == session_->index.end() || countdown == progress_.countdowns.end()) continue;
    if (session_->members[index->second].process.ended()) continue;
    if (!context.surveyor.resurvey_children(*session_, index->second, *config_)) return false;
    if (session_->members[index->second].children.empty()) continue;
    if (!fresh || now >= countdown->second.start + countdown->second.grace / 2) return false;
    carry_out(context, make_plan(context, now, index->second));
  }
  return true;
}

void SessionReaper::sweep(CaseContext& context) {
  const BootTime start = BootClock::now();
  std::optional<ForkStopper> snare;
  if (outrun_ >= kSweepsOutrun && session_ && worth_snaring(context)) {
    snare.emplace(context.table, context.inspector, context.observer, *session_,
                  ForkStopper::Below::kEnded, Duration(0));
  } else if (session_ && time_is_up(context, start)) {
    snare.emplace(context.table, context.inspector, context.observer, *session_,
                  ForkStopper::Below::kVictims, kSnareCatchUp);
  }
  if (snare) context.surveyor.forget();
  sweep_at_.reset();
  session_.reset();
  config_ = context.config;
  session_ = order_ ? context.surveyor.survey(*order_, *config_)
                    : context.surveyor.survey(key_.id, *config_);
  surveyed_at_ = BootClock::now();
  survey_cost_ = surveyed_at_ - start;
  if (!session_) return;
  progress_.give_up_at = since_ + config_->stale_after;
  recall_victims(context);
  missed_ = false;
  carry_out(context, make_plan(context, surveyed_at_, 0));

  const uint64_t membership = digest_of(*session_);
  const bool moved = std::exchange(membership_, membership) != membership;
  // A survey can miss a process that moves up a chain of ended ones, so such a session is closed
  // only once it has been seen to stand still.
  const bool closing = !sweep_at_ && active_ == 0 && has_ended_members(*session_);
  outrun_ = moved && (closing || missed_ || is_blurred(*session_)) ? outrun_ + 1 : 0;
  if (outrun_ > 0 && (outrun_ < kSweepsOutrun || worth_snaring(context))) {
    look_again(BootClock::now() + survey_cost_);
  }
}

// Whether all that has been signalled is due for SIGKILL, and so is whatever it forks.
bool SessionReaper::time_is_up(const CaseContext& context, BootTime now) const {
  const auto overdue = [&](const auto& entry) {
    return now >= entry.second.start + entry.second.grace;
  };
  const bool held = progress_.hold != Reason::kNone || context.config != config_;
  return !held && active_ > 0 && progress_.foreign.empty() &&
         std::all_of(progress_.countdowns.begin(), progress_.countdowns.end(), overdue);
}

bool SessionReaper::worth_snaring(CaseContext& context) const {
  const Session& session = session_.value();
  const Ruling ruling = context.surveyor.rule_on_record(session, session.members.back(), *config_);
  const Treatment& treatment = ruling.treatment;
  if (order_ && order_->reason == Reason::kByHand) return ruling.action != Action::kKeep;
  return ruling.triggered && ruling.action == Action::kReap && !treatment.dry_run &&
         treatment.policy == Policy::kEverything && progress_.hold == Reason::kNone &&
         BootClock::now() >= since_ + treatment.linger + treatment.splay;
}

// Forgets the members that have gone, and learns of those that another case has signalled.
void SessionReaper::recall_victims(const CaseContext& context) {
  const auto gone = [&](ProcessId id) { return !session_->index.contains(id); };
  std::erase_if(progress_.judged, gone);
  std::erase_if(progress_.killed, gone);
  std::erase_if(progress_.countdowns, [&](const auto& entry) { return gone(entry.first); });
  progress_.foreign.clear();
  for (const Member& member : session_->members) {
    if (!member.process.being_reaped()) continue;
    // This failure was learnt of in time, by an earlier daemon.
    const bool ours = member.parent == 0 && !by_order(member.process.reason());
    if (progress_.hold == Reason::kStale && ours) progress_.hold = Reason::kNone;
    const Victims::Victim* victim = context.victims.find(member.process.id);
    if (victim == nullptr) continue;
    if (victim->owner != key_) {
      progress_.foreign.insert(member.process.id);
    } else {
      progress_.countdowns[member.process.id] = victim->countdown;
    }
  }
}

Plan SessionReaper::make_plan(CaseContext& context, BootTime now, size_t from) {
  if (earlier_config_) carry_over_dry_runs(*session_, *earlier_config_);
  Plan result = plan(*session_, progress_, now, from);
  const bool by_hand = order_ && order_->reason == Reason::kByHand;
  if (admitted_ || by_hand || has_step(result, Step::Kind::kResume)) admitted_ = true;
  if (admitted_ || !has_step(result, Step::Kind::kSignal)) return result;

  admitted_ =
      context.rate_limit.admit(session_->root().uid, key_.id, config_->max_reaps_per_minute, now);
  if (admitted_) return result;
  progress_.hold = Reason::kRateLimit;
  return plan(*session_, progress_, now, from);
}

void SessionReaper::carry_out(CaseContext& context, const Plan& plan) {
  if (plan.look_again) look_again(*plan.look_again);
  if (plan.steps.empty()) return;
  const Root root = root_of(session_->root());
  std::vector<const Step*> strikes;
  std::vector<ProcessId> kills;
  bool refilled = false;
  for (const Step& step : plan.steps) {
    if (step.kind == Step::Kind::kSignal) {
      strikes.push_back(&step);
      refilled = refilled || step.overdue;
    }
    if (step.kind == Step::Kind::kKill) kills.push_back(session_->members[step.member].process.id);
    if (step.kind == Step::Kind::kResume) resume(context, step, root);
  }

  if (refilled) ++kill_rounds_;
  const bool freezing = refilled && kill_rounds_ > kRoundsBeforeFreezing;
  if (!freezing || kill_rounds_ % kRoundsFrozen == 0) {
    context.victims.kill(kills);
    progress_.killed.insert(kills.begin(), kills.end());
  }
  strike(context, strikes, root);
  if (refilled) look_again(BootClock::now());

  for (const Step& step : plan.steps) {
    if (step.kind == Step::Kind::kSettle) settle(context, step, root);
    if (step.kind == Step::Kind::kWait) context.notes.note(describe(step, root, State::kPending));
  }
}

void SessionReaper::strike(CaseContext& context, const std::vector<const Step*>& steps,
                           const Root& root) {
  std::vector<Victims::Strike> strikes;
  strikes.reserve(steps.size());
  for (const Step* step : steps) {
    const Member& member = session_->members[step->member];
    const bool kill = step->overdue && step->kind == Step::Kind::kSignal;
    strikes.push_back({&member.process, step->countdown,
                       kill ? SIGKILL : member.ruling.treatment.signal,
                       kill && kill_rounds_ > kRoundsBeforeFreezing});
  }
  context.victims.strike(key_, since_, strikes,
                         [&](size_t i) { return describe(*steps[i], root, State::kReaping); });

  for (size_t i = 0; i < steps.size(); ++i) {
    const Step& step = *steps[i];
    Process& process = session_->members[step.member].process;
    if (strikes[i].outcome == Victims::Strike::Outcome::kMissed) {
      missed_ = true;
      look_again(BootClock::now() + survey_cost_);
    } else if (strikes[i].outcome == Victims::Strike::Outcome::kRefused) {
      const Verdict verdict{Reason::kNotPermitted, "the kernel refused orphand's signal"};
      settle(context, {Step::Kind::kSettle, step.member, verdict, {}, false}, root);
    } else {
      ++active_;
      process.verdict = static_cast<uint8_t>(step.verdict.reason);
      process.signalled_ns = step.countdown.start.time_since_epoch().count();
      progress_.countdowns[process.id] = step.countdown;
      if (strikes[i].signal == SIGKILL && !strikes[i].freeze) progress_.killed.insert(process.id);
      if (!progress_.first_signal) progress_.first_signal = step.countdown.start;
    }
  }
}

void SessionReaper::resume(CaseContext& context, const Step& step, const Root& root) {
  const Member& member = session_->members[step.member];
  const Process& process = member.process;
  // Another case has signalled it since our last survey.
  if (context.victims.find(process.id) != nullptr) return look_again(BootClock::now());
  progress_.countdowns[process.id] = step.countdown;
  progress_.first_signal =
      std::min(step.countdown.start, progress_.first_signal.value_or(BootTime::max()));
  // The earlier daemon may have died between noting the signal and sending it.
  if (process.delivered == 0 && member.facts && !step.overdue) {
    strike(context, {&step}, root);
    if (context.victims.find(process.id) == nullptr) progress_.countdowns.erase(process.id);
    return;
  }
  Finding finding = describe(step, root, State::kReaping);
  finding.time = to_wall_time(process.signalled_at());
  finding.signal = member.ruling.treatment.signal;
  context.victims.resume(key_, process, step.countdown, std::move(finding));
  ++active_;
}

void SessionReaper::settle(CaseContext& context, const Step& step, const Root& root) {
  Process& process = session_->members[step.member].process;
  const Reason reason = step.verdict.reason;
  const Victims::Victim* known = context.victims.find(process.id);
  if (known != nullptr && known->owner != key_) return look_again(BootClock::now());
  progress_.judged.insert(process.id);
  if (const auto victim = context.victims.abandon(process.id)) {
    --(victim->finding.state == State::kStuck ? stuck_ : active_);
    progress_.countdowns.erase(process.id);
  } else if (order_ && order_->target == process.id && spares(reason)) {
    return;  // It is no orphan, so it keeps its turn to be judged.
  }
  process.verdict = static_cast<uint8_t>(reason);
  const bool was_signalled = std::exchange(process.signalled_ns, 0) != 0;
  // It may have been stopped, to be killed with the others.
  if (was_signalled) continue_process(context.inspector, process);
  if (!context.inspector.set_verdict(process.id, reason)) return;
  const Finding finding = describe(step, root, spares(reason) ? State::kSpared : State::kWouldReap);
  if (was_signalled) context.observer.reprieved(finding);
  context.notes.note(finding);
  context.observer.settled(finding);
  if (!spares(reason)) remember(finding);
}

Finding SessionReaper::describe(const Step& step, const Root& root, State state) const {
  const Member& member = session_->members[step.member];
  Finding finding = make_finding(member.process, member.facts ? &*member.facts : nullptr, root);
  finding.state = state;
  finding.reason = step.verdict.reason;
  finding.evidence = step.verdict.evidence;
  // A wait for a missing fact reads as what it would become.
  if (step.verdict.provisional) finding.state = State::kSpared;
  const bool by_rule = !spares(finding.reason) || finding.reason == Reason::kRule;
  if (member.ruling.rule != nullptr && by_rule) finding.rule = member.ruling.rule->name;
  return finding;
}

void SessionReaper::remember(const Finding& finding) {
  if (outcomes_.empty()) outcomes_.reserve(std::min(active_ + 1, kMaxOutcomes));
  if (outcomes_.size() < kMaxOutcomes) outcomes_.push_back(finding);
}

void SessionReaper::look_again(BootTime time) {
  sweep_at_ = std::min(time, sweep_at_.value_or(BootTime::max()));
}

}  // namespace orphan

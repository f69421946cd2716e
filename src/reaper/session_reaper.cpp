#include "orphan/reaper/session_reaper.h"

#include <algorithm>
#include <atomic>

#include "orphan/evidence/collector.h"

namespace orphan {
namespace {

using namespace std::chrono_literals;

// While a chain is reaped link by link, only the next link is read again. The rest of the evidence
// is trusted for this long, or for so many times what it cost, which keeps the work linear.
constexpr Duration kEvidenceLife = 100ms;
constexpr int kEvidenceLifeInCosts = 20;

// A session whose evidence takes longer than this is collected off the event loop.
constexpr Duration kInlineLimit = 10ms;

// A session that refills as fast as it is killed is stopped first, since a stopped process keeps
// its pid from the others. It is killed when a round finds nothing new, or after this many.
constexpr unsigned kRoundsBeforeFreezing = 2;
constexpr unsigned kRoundsFrozen = 256;

// Most victims die of their signal at once, and thousands of them would each wake the daemon. So
// they are looked at once, and only those that are still running then ring the doorbell.
constexpr Duration kFirstPoll = 10ms;
// Recording the first ends of a large session would take the CPU that the others need to exit.
constexpr Duration kFirstPollPerVictim = 50us;
constexpr Duration kSlowestPoll = 500ms;

// The interval between looks grows to this, or further for a session whose looks cost much.
constexpr Duration kLongestInterval = 10s;
constexpr int kLookInCosts = 200;

// Long command lines and lists of descriptors have served their purpose once the plan is made.
void slim_down(Session& session) {
  for (Member& member : session.members) {
    if (!member.facts) continue;
    member.facts->others = {};
    Command& command = member.facts->command;
    command = command.empty() ? Command() : Command{command[0].substr(0, ORPHAN_COMMAND_BYTES)};
  }
}

}  // namespace

struct SessionReaper::Collection {
  void run(EvidenceSource& source) {
    const BootTime start = source.now();
    std::optional<Evidence> evidence =
        order ? collect(source, *config, *order) : collect(source, *config, root);
    cost = source.now() - start;
    session.reset();
    if (evidence) session = make_session(std::move(*evidence), *config);
  }

  std::shared_ptr<const Config> config;
  ProcessId root = 0;
  std::optional<Order> order;
  std::optional<Session> session;
  Duration cost{0};
  std::atomic<bool> done = false;
};

SessionReaper::SessionReaper(ReaperContext& context, SessionKey key, Account account,
                             std::optional<Order> order, Progress progress, bool inherited)
    : context_(context),
      key_(key),
      account_(account),
      order_(std::move(order)),
      suspended_before_(context.processes.suspended()),
      progress_(std::move(progress)),
      orphans_(context, key, account),
      inherited_(inherited),
      sweep_at_(progress_.since) {
  progress_.recall = [this](ProcessId id) { return orphans_.recall(id); };
}

std::optional<BootTime> SessionReaper::advance() {
  if (progress_.hold == Reason::kNone && context_.restraints.pause.covers(progress_.since)) {
    progress_.hold = Reason::kPaused;
  }
  if (execution_) continue_plan();
  if (!has_work_in_hand() && poll_at_ && *poll_at_ <= now()) begin_poll();
  if (round_) continue_poll();
  if (!has_work_in_hand() && !departed_.empty() && !follow_departures()) {
    // At most half of the time goes to sweeping any one session.
    sweep_by(last_ ? last_->at + sweep_cost_ : now());
    departed_.clear();
  }
  if (has_work_in_hand() || !departed_.empty()) return context_.processes.now();
  if (!collection_ && sweep_at_ && *sweep_at_ <= now()) sweep();
  if (collection_ && collection_->done) finish_sweep();
  if (has_work_in_hand()) return context_.processes.now();

  if (orphans_.awaited() == 0) {
    if (!outrun_.any()) last_.reset();
    orphans_.report_outcomes();
  }
  if (!orphans_.needs_polling()) {
    poll_at_ = poll_by_ = std::nullopt;
  } else if (!poll_at_) {
    poll_at_ = now() + (poll_interval_ = kFirstPoll);
  }
  if (collection_) return poll_at_ ? *poll_at_ + slept() : BootTime::max();
  if (!sweep_at_ && !poll_at_) return has_victims() ? std::optional(BootTime::max()) : std::nullopt;
  return std::min(sweep_at_.value_or(BootTime::max()), poll_at_.value_or(BootTime::max())) +
         slept();
}

void SessionReaper::victim_ended(ProcessId id, bool left_something) {
  orphans_.note_end(id);
  if (left_something) departed_.push_back(id);
}

void SessionReaper::port_wanted(ProcessId watched) {
  orphans_.note_port_wanted(watched);
  sweep_by(now());
}

void SessionReaper::invalidate() {
  if (execution_) {
    execution_->invalidated = true;  // Its remaining steps still refer to `last_`.
  } else {
    last_.reset();
  }
  sweep_by(now());
}

void SessionReaper::begin_poll() {
  round_ = PollRound{orphans_.to_poll(), now(), orphans_.awaited() > 0};
}

void SessionReaper::continue_poll() {
  PollRound& round = round_.value();
  const size_t count = std::min(kOrphansPerTurn, round.waiting.size());
  const std::vector<ProcessId> gone = orphans_.poll(std::span(round.waiting).last(count), now());
  round.waiting.resize(round.waiting.size() - count);
  round.eventful = round.eventful || !gone.empty();
  departed_.insert(departed_.end(), gone.begin(), gone.end());
  if (!round.waiting.empty()) return;

  // To confirm that nothing is left.
  if (orphans_.awaited() == 0 && round.eventful) sweep_by(round.start);
  const Duration cost = now() - round.start;
  round_.reset();
  poll_interval_ = std::min(poll_interval_ * 2, kSlowestPoll);
  poll_at_ = now() + std::max(poll_interval_, cost);
  poll_by_ = now() + std::max(kSlowestPoll, cost);
}

// Takes a turn's worth off `departed_`. Returns false if that is not enough, and the whole session
// must be looked at.
bool SessionReaper::follow_departures() {
  const BootTime start = now();
  if (!last_ || (sweep_at_ && *sweep_at_ <= start)) return false;
  Session& session = last_->session;
  const bool fresh =
      start < last_->at + std::max(kEvidenceLife, sweep_cost_ * kEvidenceLifeInCosts);
  for (size_t taken = 0; taken < kOrphansPerTurn && !departed_.empty() && !execution_; ++taken) {
    const ProcessId id = departed_.front();
    departed_.pop_front();
    const auto index = session.index.find(id);
    const std::optional<Countdown> countdown = orphans_.recall(id).countdown;
    if (index == session.index.end() || !countdown) continue;
    if (session.members[index->second].process.ended()) continue;
    if (!recollect_children(context_.processes, session, index->second)) return false;
    if (session.members[index->second].children.empty()) continue;
    if (!fresh || start >= countdown->start + countdown->grace / 2) return false;
    const BootTime at = now();
    begin_plan(make_plan(index->second, at), at, false);
  }
  return true;
}

void SessionReaper::sweep() {
  EvidenceSource& processes = context_.processes;
  if (const std::optional<ForkStopper::Below> below = what_to_stop()) {
    stopper_.emplace(context_, last_->session, *below, progress_.since);
    processes.forget();
  }
  sweep_at_.reset();
  last_.reset();
  collection_ = std::make_shared<Collection>();
  collection_->config = context_.config;
  collection_->root = key_.id;
  collection_->order = order_;

  BackgroundCollector* background = context_.background;
  if (background == nullptr || (sweep_cost_ < kInlineLimit && !background->has_jobs_of(account_))) {
    const BootTime deadline =
        background == nullptr ? BootTime::max() : processes.now() + kInlineLimit;
    processes.set_deadline(deadline);
    collection_->run(processes);
    processes.set_deadline(BootTime::max());
    collection_->done = processes.now() < deadline;
    if (collection_->done) return;
  }
  background->submit(account_, [collection = collection_, key = key_,
                                tell = context_.on_collected](EvidenceSource& source) {
    collection->run(source);
    collection->done = true;
    tell(key);
  });
}

void SessionReaper::finish_sweep() {
  const std::shared_ptr<Collection> found = std::move(collection_);
  sweep_cost_ = found->cost;
  if (found->config != context_.config) return sweep_by(now());
  if (!found->session) {
    stopper_.reset();
    return orphans_.drop_others({}, {});
  }
  last_ = std::make_unique<Sweep>(Sweep{found->config, std::move(*found->session), now()});
  for (Member& member : last_->session.members) {
    if (member.facts && context_.watches)
      context_.watches->add_counts(member.process.id, *member.facts);
  }
  if (std::exchange(inherited_, false)) take_over();

  const BootTime at = now();
  Plan plan = make_plan(0, at);
  if (context_.observer != nullptr) {
    context_.observer->planned({last_->session, progress_, plan, at}, trail_);
  }
  orphans_.drop_others(last_->session, plan);
  begin_plan(std::move(plan), at, true);
}

std::optional<ForkStopper::Below> SessionReaper::what_to_stop() const {
  if (!last_ || last_->config != context_.config) return std::nullopt;
  if (outrun_.hopeless() && may_stop_hoppers()) return ForkStopper::Below::kEnded;
  // All that has been signalled is due for SIGKILL, and so is whatever it forks.
  const auto foreign = [&](const Member& one) { return orphans_.recall(one.process.id).foreign; };
  const std::vector<Member>& members = last_->session.members;
  const bool time_is_up = progress_.hold == Reason::kNone && orphans_.awaited() > 0 &&
                          orphans_.all_overdue(now()) &&
                          std::none_of(members.begin(), members.end(), foreign);
  return time_is_up ? std::optional(ForkStopper::Below::kVictims) : std::nullopt;
}

bool SessionReaper::may_stop_hoppers() const {
  const Session& session = last_->session;
  const Ruling ruling = rule_on_record(session, session.members.back());
  const Treatment& treatment = ruling.treatment;
  if (session.by_hand()) return ruling.action != Action::kKeep;
  return ruling.triggered && ruling.action == Action::kReap && !treatment.dry_run &&
         treatment.policy == Policy::kEverything && progress_.hold == Reason::kNone &&
         !context_.restraints.has_backlog(progress_.since, session.members.back().process.uid) &&
         now() >= progress_.since + treatment.linger + treatment.splay;
}

// A failure that an earlier daemon watched or began to reap was learnt of in time.
void SessionReaper::take_over() {
  const Session& session = last_->session;
  Reason earlier_hold = progress_.hold;
  if (!order_) earlier_hold = orphans_.resume_watches(session, now()).value_or(earlier_hold);
  for (const Member& member : session.members) {
    if (!member.process.being_reaped()) continue;
    admitted_ = true;
    if (member.parent == 0 && !by_order(member.process.reason())) earlier_hold = Reason::kNone;
  }
  const bool open = progress_.hold == Reason::kNone || progress_.hold == Reason::kStale;
  if (open) progress_.hold = earlier_hold;
}

Plan SessionReaper::make_plan(size_t from, BootTime at) {
  Session& session = last_->session;
  context_.restraints.hold_backlog(session, progress_.since);
  progress_.shortest_look = context_.looks.shortest_interval(account_);
  progress_.longest_look =
      std::max({kLongestInterval, progress_.shortest_look, sweep_cost_ * kLookInCosts});
  Plan result = plan(session, progress_, at, from);
  const auto reaps = [](const Step& step) { return step.kind == Step::Kind::kReap; };
  if (admitted_ || session.by_hand() ||
      std::none_of(result.steps.begin(), result.steps.end(), reaps)) {
    return result;
  }
  admitted_ = context_.restraints.rate_limit.admit(
      session.root().uid, key_.id, session.config->max_reaps_per_minute, context_.processes.now());
  if (admitted_) return result;
  progress_.hold = Reason::kRateLimit;
  return plan(session, progress_, at, from);
}

void SessionReaper::begin_plan(Plan plan, BootTime at, bool of_sweep) {
  const BootTime start = now();
  if (plan.look_again) sweep_by(*plan.look_again);
  bool refilled = false;
  for (const Step& step : plan.steps) {
    if (step.kind != Step::Kind::kReap) continue;
    if (!progress_.first_signal) progress_.first_signal = step.countdown.start;
    const bool newcomer = !last_->session.members[step.member].process.signalled();
    refilled = refilled || (newcomer && start >= step.countdown.end());
  }
  auto freeze = Orphans::Freeze::kNobody;
  if (refilled && ++kill_rounds_ > kRoundsBeforeFreezing) {
    freeze =
        kill_rounds_ % kRoundsFrozen == 0 ? Orphans::Freeze::kNewcomers : Orphans::Freeze::kAll;
  }

  execution_ = Execution{PlanTurns(std::move(plan), at), start, of_sweep, refilled, freeze};
  continue_plan();
}

void SessionReaper::continue_plan() {
  Execution& execution = execution_.value();
  const Orphans::Result turn = orphans_.carry_out(last_->session, execution.turns.next(now()),
                                                  progress_, execution.freeze, execution.start);
  execution.result.signals += turn.signals;
  execution.result.missed = execution.result.missed || turn.missed;
  if (execution.turns.finished()) finish_plan();
}

void SessionReaper::finish_plan() {
  const Execution done = std::exchange(execution_, std::nullopt).value();
  const Orphans::Result& result = done.result;
  if (result.missed) sweep_by(now() + sweep_cost_);
  if (done.refilled) sweep_by(now());
  if (result.signals > 0) {
    // While signals follow one another, as down a chain, recording the ends can wait.
    poll_interval_ =
        std::min<Duration>(kFirstPoll + kFirstPollPerVictim * result.signals, kSlowestPoll);
    if (!poll_by_) poll_by_ = now() + kSlowestPoll;
    poll_at_ = std::min(now() + poll_interval_, *poll_by_);
  }
  if (done.of_sweep) {
    outrun_.note(last_->session, result.missed, !sweep_at_ && orphans_.awaited() == 0);
    stopper_.reset();
    slim_down(last_->session);
    const bool chases = outrun_.any() && (!outrun_.hopeless() || may_stop_hoppers());
    if (chases) sweep_by(now() + sweep_cost_);
  }
  if (done.invalidated) last_.reset();
}

void SessionReaper::sweep_by(BootTime time) {
  sweep_at_ = std::min(time, sweep_at_.value_or(BootTime::max()));
}

}  // namespace orphan

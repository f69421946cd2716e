#include "orphan/reaper/session_reaper.h"

#include <algorithm>
#include <atomic>

#include "orphan/evidence/collector.h"

namespace orphan {
namespace {

using namespace std::chrono_literals;

constexpr BootTime kNever = BootTime::max();

// A session whose evidence takes longer than this is collected off the event loop.
constexpr Duration kInlineLimit = 10ms;

// A session that refills as fast as it is killed is stopped first, since a stopped process keeps
// its pid from the others. It is killed when a round finds nothing new, or after this many.
constexpr unsigned kRoundsBeforeFreezing = 2;
constexpr unsigned kRoundsFrozen = 256;

// Most victims die of their signal at once, so the checks on them begin soon and then slow down.
constexpr Duration kFirstCheck = 10ms;
constexpr Duration kSlowestCheck = 500ms;
// Recording the first ends of a large session would take the CPU that the others need to exit.
constexpr Duration kFirstCheckPerVictim = 50us;

// The interval between looks grows to this, or further for a session whose looks cost much.
constexpr Duration kLongestInterval = 10s;
constexpr int kLookInCosts = 200;

bool is_reap(const Step& step) {
  return step.kind == Step::Kind::kReap;
}

// The next turn's share of `all`, of which `done` have had theirs.
template <typename T>
std::span<T> next_turn(std::vector<T>& all, size_t done) {
  return std::span(all).subspan(done, std::min(kOrphansPerTurn, all.size() - done));
}

}  // namespace

struct SessionReaper::Round {
  // This part may run on another thread.
  void collect_from(EvidenceSource& source) {
    const BootTime start = source.now();
    std::optional<Evidence> evidence =
        order ? orphan::collect(source, *config, *order) : orphan::collect(source, *config, root);
    cost = source.now() - start;
    session.reset();
    if (evidence) session = make_session(std::move(*evidence), *config);
  }

  std::shared_ptr<const Config> config;
  ProcessId root = 0;
  std::optional<Order> order;
  std::optional<Session> session;  // Empty if nothing is left of it.
  Duration cost{0};
  std::atomic<bool> collected = false;

  // However long a step waits for its turn, it is taken as of `at`, so that a late one is no
  // harsher, and the gate checks its signal against the present.
  std::vector<Step> steps;
  BootTime at;
  size_t steps_taken = 0;
  bool refilled = false;
  Orphans::Freeze freeze = Orphans::Freeze::kNobody;
  Orphans::Result result;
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
      round_at_(progress_.since),
      routine_(run()) {
  progress_.recall = [this](ProcessId id) { return orphans_.recall(id); };
}

std::optional<BootTime> SessionReaper::take_turn() {
  if (progress_.hold == Reason::kNone && context_.restraints.pause.covers(progress_.since)) {
    progress_.hold = Reason::kPaused;
  }
  const std::optional<BootTime> next = routine_.resume();
  return next && *next != kNever ? *next + slept() : next;
}

// `co_yield now()` lets the other sessions have a turn.
Routine SessionReaper::run() {
  while (true) {
    if (check_at_ <= now()) {
      std::vector<ProcessId> victims = orphans_.victims();
      const BootTime start = now();
      for (size_t done = 0; done < victims.size(); done += kOrphansPerTurn) {
        if (done > 0) co_yield now();
        check_victims(next_turn(victims, done));
      }
      const Duration interval = std::clamp((now() - signalled_at_) / 2, kFirstCheck, kSlowestCheck);
      check_at_ = now() + std::max(interval, now() - start);
    }

    if (round_at_ <= now()) {
      round_at_ = kNever;
      const std::shared_ptr<Round> round = collect();
      while (!round->collected) co_yield kNever;
      if (make_plan(*round)) {
        for (act(*round); round->steps_taken < round->steps.size(); act(*round)) co_yield now();
        finish(*round);
      }
    }
    while (stopper_ && stopper_->stop_newcomers()) co_yield now();

    if (orphans_.awaited() == 0) orphans_.report_outcomes();
    if (!has_victims()) {
      if (round_at_ == kNever) co_return;
      check_at_ = kNever;
    }
    co_yield std::min(round_at_, check_at_);
  }
}

void SessionReaper::port_wanted(ProcessId watched) {
  orphans_.note_port_wanted(watched);
  review();
}

void SessionReaper::check_victims(std::span<const ProcessId> victims) {
  // The children of one that has ended are due now, and the last round confirms that none is left.
  if (orphans_.check(victims, now())) round_by(rested_at_);
}

std::shared_ptr<SessionReaper::Round> SessionReaper::collect() {
  auto round = std::make_shared<Round>();
  round->config = context_.config;
  round->root = key_.id;
  round->order = order_;

  EvidenceSource& processes = context_.processes;
  if (stopper_) processes.forget();
  BackgroundCollector* background = context_.background;
  if (background == nullptr || (round_cost_ < kInlineLimit && !background->has_jobs_of(account_))) {
    const BootTime deadline = background == nullptr ? kNever : processes.now() + kInlineLimit;
    processes.set_deadline(deadline);
    round->collect_from(processes);
    processes.set_deadline(kNever);
    round->collected = processes.now() < deadline;
    if (round->collected) return round;
  }
  background->submit(account_,
                     [round, key = key_, tell = context_.on_collected](EvidenceSource& source) {
                       round->collect_from(source);
                       round->collected = true;
                       tell(key);
                     });
  return round;
}

// Returns whether there is a plan to act on.
bool SessionReaper::make_plan(Round& round) {
  round_cost_ = round.cost;
  if (round.config != context_.config) {
    review();
    return false;
  }
  if (!round.session) {
    stopper_.reset();
    orphans_.drop_others({}, {});
    return false;
  }
  Session& session = *round.session;
  for (Member& member : session.members) {
    if (member.facts && context_.watches != nullptr) {
      context_.watches->add_counts(member.process.id, *member.facts);
    }
  }
  if (std::exchange(inherited_, false)) take_over(session);
  context_.restraints.hold_backlog(session, progress_.since);
  progress_.shortest_look = context_.looks.shortest_interval(account_);
  progress_.longest_look =
      std::max({kLongestInterval, progress_.shortest_look, round_cost_ * kLookInCosts});

  round.at = now();
  Plan made = plan(session, progress_, round.at);
  if (!admitted_ && !session.by_hand() && std::ranges::any_of(made.steps, is_reap)) {
    admitted_ = context_.restraints.rate_limit.admit(session.root().uid, key_.id,
                                                     session.config->max_reaps_per_minute,
                                                     context_.processes.now());
    if (!admitted_) {
      progress_.hold = Reason::kRateLimit;
      made = plan(session, progress_, round.at);
    }
  }
  if (context_.observer != nullptr) {
    context_.observer->planned({session, progress_, made, round.at}, trail_);
  }
  orphans_.drop_others(session, made);
  round_by(made.look_again.value_or(kNever));

  // The signals go first. Partitioning takes a buffer as large as its range, so that is kept short.
  round.steps = std::move(made.steps);
  const auto others = std::stable_partition(std::ranges::find_if_not(round.steps, is_reap),
                                            round.steps.end(), is_reap);
  for (const Step& step : std::span(round.steps.begin(), others)) {
    if (!progress_.first_signal) progress_.first_signal = step.countdown.start;
    const bool newcomer = !session.members[step.member].process.signalled();
    round.refilled = round.refilled || (newcomer && round.at >= step.countdown.end());
  }
  if (round.refilled && ++refills_ > kRoundsBeforeFreezing) {
    round.freeze =
        refills_ % kRoundsFrozen == 0 ? Orphans::Freeze::kNewcomers : Orphans::Freeze::kAll;
  }
  return true;
}

// A failure that an earlier daemon watched or began to reap was learnt of in time.
void SessionReaper::take_over(const Session& session) {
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

void SessionReaper::act(Round& round) {
  const std::span<Step> turn = next_turn(round.steps, round.steps_taken);
  for (Step& step : turn) {
    // Waiting for its turn uses up none of a victim's grace.
    const bool begins = step.countdown.start == round.at && step.countdown.grace > 0s;
    if (round.steps_taken > 0 && begins) step.countdown.start = now();
  }
  round.steps_taken += turn.size();
  const Orphans::Result result =
      orphans_.carry_out(*round.session, turn, progress_, round.freeze, round.at);
  round.result.signals += result.signals;
  round.result.missed = round.result.missed || result.missed;
}

void SessionReaper::finish(Round& round) {
  const Session& session = *round.session;
  const Orphans::Result& result = round.result;
  rested_at_ = now() + round_cost_;  // At most half of the time goes to any one session.
  if (result.missed) round_by(rested_at_);
  if (result.signals > 0) signalled_at_ = now();
  if (has_victims() && (result.signals > 0 || check_at_ == kNever)) {
    const Duration wait = kFirstCheck + kFirstCheckPerVictim * result.signals;
    check_at_ = std::min(check_at_, now() + std::min(wait, kSlowestCheck));
  }

  stopper_.reset();
  outrun_.note(session, result.missed, round_at_ == kNever && orphans_.awaited() == 0);
  const auto foreign = [&](const Member& one) { return orphans_.recall(one.process.id).foreign; };
  if (outrun_.hopeless() && may_stop_hoppers(session)) {
    stopper_.emplace(context_, session, ForkStopper::Below::kEnded, progress_.since);
  } else if (round.refilled && progress_.hold == Reason::kNone && orphans_.all_overdue(now()) &&
             std::ranges::none_of(session.members, foreign)) {
    // All that has been signalled is due for SIGKILL, and so is whatever it forks.
    stopper_.emplace(context_, session, ForkStopper::Below::kVictims, progress_.since);
  }
  if (stopper_ || round.refilled) review();
  if (outrun_.any() && !outrun_.hopeless()) round_by(rested_at_);
}

bool SessionReaper::may_stop_hoppers(const Session& session) const {
  const Ruling ruling = rule_on_record(session, session.members.back());
  const Treatment& treatment = ruling.treatment;
  if (session.by_hand()) return ruling.action != Action::kKeep;
  return ruling.triggered && ruling.action == Action::kReap && !treatment.dry_run &&
         treatment.policy == Policy::kEverything && progress_.hold == Reason::kNone &&
         !context_.restraints.has_backlog(progress_.since, session.members.back().process.uid) &&
         now() >= progress_.since + treatment.linger + treatment.splay;
}

void SessionReaper::round_by(BootTime time) {
  round_at_ = std::min(round_at_, time);
}

}  // namespace orphan

#include "orphan/reaper/reaper.h"

#include <algorithm>

namespace orphan {
namespace {

using namespace std::chrono_literals;

// After a slice of work the loop gets a moment for the socket and everything else.
constexpr Duration kSlice = 20ms;
constexpr Duration kBreather = 1ms;

// A victim that leaves nothing rings no doorbell; thousands of them would each wake the daemon.
constexpr Duration kFirstPoll = 10ms;
// Recording the first ends of a large session would take the CPU that the others need to exit.
constexpr Duration kFirstPollPerVictim = 50us;
constexpr Duration kSlowestPoll = 500ms;

constexpr size_t kCasesBeforeDropping = 4096;

}  // namespace

Reaper::Reaper(const Parts& parts, const std::shared_ptr<const Config>& config)
    : parts_(parts),
      surveyor_(parts.table, parts.inspector, parts.finder),
      victims_(parts.inspector, parts.observer, parts.notes),
      context_{parts.table,    parts.inspector, surveyor_,        victims_, parts.notes,
               parts.observer, parts.pause,     parts.rate_limit, config},
      drop_at_(kCasesBeforeDropping) {}

Result<std::unique_ptr<Reaper>> Reaper::start(EventLoop& loop, const Parts& parts,
                                              std::shared_ptr<const Config> config,
                                              BootTime dry_run_until) {
  std::unique_ptr<Reaper> reaper(new Reaper(parts, config));
  auto timer = loop.timer(Urgency::kReaping, [self = reaper.get()] { self->run(); });
  if (!timer) return timer.error();
  reaper->timer_ = std::move(*timer);
  auto poll_timer = loop.timer(Urgency::kNormal, [self = reaper.get()] { self->poll_victims(); });
  if (!poll_timer) return poll_timer.error();
  reaper->poll_timer_ = std::move(*poll_timer);
  reaper->reconfigure(std::move(config), dry_run_until);
  return reaper;
}

void Reaper::reconfigure(std::shared_ptr<const Config> config, BootTime dry_run_until) {
  dry_run_until_ = dry_run_until;
  for (auto& [key, entry] : cases_) entry.work.keep_dry_runs_of(context_.config);
  context_.config = std::move(config);
  shortest_linger_ = context_.config->defaults.linger;
  for (const Rule& rule : context_.config->rules) {
    shortest_linger_ = std::min(shortest_linger_, rule.linger.value_or(Duration::max()));
  }
  review();
}

Reason Reaper::hold_for(const Process& root) {
  if (root.ended_at() < dry_run_until_) return Reason::kDryRun;
  const bool stale = BootClock::now() - root.ended_at() > context_.config->stale_after;
  return stale ? Reason::kStale : Reason::kNone;
}

void Reaper::notice(const Process& ended) {
  if (const Victims::Victim* victim = victims_.find(ended.id)) {
    schedule(victim->owner, cases_.at(victim->owner).work.on_victim_ended(ended.id));
  }
  const CaseKey key{ended.id, false};
  if (!ended.awaits_judgement() || cases_.contains(key)) return;
  add(key, std::nullopt, ended.ended_at(), hold_for(ended));
  schedule(key, ended.ended_at() + shortest_linger_);
}

void Reaper::open(const Order& order) {
  const CaseKey key{order.target, true};
  if (const auto open = cases_.find(key); open != cases_.end()) {
    if (open->second.work.has_victims() || order.reason != Reason::kByHand) return;
    // A request by hand takes the place of an order that is still waiting.
    if (open->second.due) agenda_.erase({*open->second.due, key});
    cases_.erase(open);
  }
  add(key, order, BootClock::now(), Reason::kNone);
  schedule(key, BootClock::now());
}

void Reaper::add(CaseKey key, const std::optional<Order>& order, BootTime since, Reason hold) {
  if (cases_.size() >= drop_at_) drop_vanished_cases();
  const double share = std::uniform_real_distribution<double>(0, 1)(random_);
  cases_.emplace(key, Entry{SessionReaper(key, order, since, hold, share)});
}

// Under a long linger, roots whose children soon end by themselves would pile up.
void Reaper::drop_vanished_cases() {
  std::erase_if(cases_, [&](const auto& item) {
    const auto& [key, entry] = item;
    if (!entry.work.untouched() || parts_.table.find(key.id)) return false;
    if (entry.due) agenda_.erase({*entry.due, key});
    return true;
  });
  drop_at_ = 2 * cases_.size() + kCasesBeforeDropping;
}

void Reaper::review() {
  const BootTime now = BootClock::now();
  for (auto& [key, entry] : cases_) {
    entry.work.invalidate();
    schedule(key, std::max(now, key.order ? now : entry.work.since() + shortest_linger_));
  }
}

void Reaper::schedule(CaseKey key, BootTime time) {
  Entry& entry = cases_.at(key);
  if (entry.due && *entry.due <= time) return;
  if (entry.due) agenda_.erase({*entry.due, key});
  entry.due = time;
  const auto added = agenda_.emplace(time, key).first;
  if (added == agenda_.begin()) timer_->fire_at(time);
}

void Reaper::run() {
  const BootTime start = BootClock::now();
  BootTime now = start;
  for (; !agenda_.empty() && agenda_.begin()->first <= now && now < start + kSlice;
       now = BootClock::now()) {
    const auto [due, key] = *agenda_.begin();
    agenda_.erase(agenda_.begin());
    // A case that comes round again in this slice must not see the same scan.
    if (due > start) surveyor_.forget();
    advance(key);
  }
  surveyor_.forget();
  if (agenda_.empty()) return timer_->cancel();
  const BootTime next = agenda_.begin()->first;
  timer_->fire_at(now < start + kSlice ? next : std::max(next, now + kBreather));
}

void Reaper::advance(CaseKey key) {
  Entry& entry = cases_.at(key);
  entry.due.reset();
  const uint64_t signals = victims_.signals_sent();
  const std::optional<BootTime> next = entry.work.advance(context_);
  if (victims_.signals_sent() != signals || (!poll_by_ && !victims_.empty())) {
    poll_interval_ = std::min<Duration>(
        kFirstPoll + kFirstPollPerVictim * (victims_.signals_sent() - signals), kSlowestPoll);
    // While signals follow one another, as down a chain, recording the ends can wait.
    const BootTime now = BootClock::now();
    if (!poll_by_) poll_by_ = now + kSlowestPoll;
    poll_timer_->fire_at(std::min(now + poll_interval_, *poll_by_));
  }
  if (next) return schedule(key, *next);
  if (entry.work.has_victims()) return;
  // The target of an order that was not signalled can still fail later.
  if (!key.order || parts_.table.find(key.id).value_or(Process{}).signalled()) {
    parts_.inspector.apply(ORPHAN_OP_SETTLE, key.id);
  }
  cases_.erase(key);
}

void Reaper::poll_victims() {
  const BootTime start = BootClock::now();
  victims_.poll([&](const Victims::Victim& victim, State before) {
    schedule(victim.owner, cases_.at(victim.owner).work.on_victim_changed(victim, before));
  });
  poll_by_.reset();
  if (victims_.empty()) return;
  const BootTime now = BootClock::now();
  poll_interval_ = std::min(poll_interval_ * 2, kSlowestPoll);
  poll_by_ = now + std::max(kSlowestPoll, now - start);
  poll_timer_->fire_at(now + std::max(poll_interval_, now - start));
}

}  // namespace orphan

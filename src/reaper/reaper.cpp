#include "orphan/reaper/reaper.h"

#include <algorithm>

namespace orphan {
namespace {

using namespace std::chrono_literals;

// After a slice of work the loop gets a moment for the socket and everything else.
constexpr Duration kSlice = 20ms;
constexpr Duration kBreather = 1ms;
constexpr Duration kLull = 2s;
constexpr size_t kSessionsBeforeReview = 4096;

}  // namespace

Reaper::Reaper(ReaperContext context, std::function<void(BootTime)> wake_at)
    : context_(std::move(context)),
      wake_at_(std::move(wake_at)),
      started_at_(context_.processes.now()),
      review_at_size_(kSessionsBeforeReview) {}

void Reaper::notice(const Process& ended) {
  const BootTime now = context_.processes.now();
  if (const auto owner = context_.owners.find(ended.id); owner != context_.owners.end()) {
    sessions_.at(owner->second).session->review();
    schedule(owner->second, now);
  }
  const SessionKey key{ended.id, false};
  if (!ended.awaits_judgement() || sessions_.contains(key)) return;
  const Reason hold = context_.restraints.all_dry(ended.ended_at())           ? Reason::kDryRun
                      : now - ended.ended_at() > context_.config->stale_after ? Reason::kStale
                                                                              : Reason::kNone;
  add(key, ended.payer(), std::nullopt, ended.ended_at(), hold);
}

void Reaper::notice_port_wanted(uint64_t address) {
  if (context_.watches == nullptr) return;
  for (const auto& [watched, root] : context_.watches->listening_at(address)) {
    const auto open = sessions_.find({root, false});
    if (open == sessions_.end()) continue;
    open->second.session->port_wanted(watched);
    schedule(open->first, context_.processes.now());
  }
}

void Reaper::open(const Order& order) {
  const SessionKey key{order.target, true};
  if (const auto open = sessions_.find(key); open != sessions_.end()) {
    if (open->second.session->has_victims() || order.reason != Reason::kByHand) return;
    // A request by hand takes the place of an order that is still waiting.
    unschedule(key);
    sessions_.erase(open);
  }
  const Account account = context_.processes.record(order.target).value_or(Process{}).payer();
  add(key, account, order, context_.processes.now(), Reason::kNone);
}

void Reaper::collected(SessionKey key) {
  if (sessions_.contains(key)) schedule(key, context_.processes.now());
}

void Reaper::add(SessionKey key, Account account, const std::optional<Order>& order, BootTime since,
                 Reason hold) {
  // Under a long linger, roots whose children soon end by themselves would pile up.
  if (sessions_.size() >= review_at_size_) {
    review_if([&](SessionKey open, auto&) { return !context_.processes.record(open.id); });
    review_at_size_ = 2 * sessions_.size();
  }
  review_at_size_ = std::min(review_at_size_, 2 * sessions_.size() + kSessionsBeforeReview);
  Progress progress;
  progress.since = since;
  progress.hold = hold;
  progress.splay_share = std::uniform_real_distribution<double>(0, 1)(random_);
  const bool inherited = order || since < started_at_;
  sessions_[key].session = std::make_unique<SessionReaper>(context_, key, account, order,
                                                           std::move(progress), inherited);
  schedule(key, context_.processes.now());
}

void Reaper::review() {
  review_if([](SessionKey, const SessionReaper&) { return true; });
}

void Reaper::review_victims() {
  review_if([](SessionKey, const SessionReaper& session) { return session.has_victims(); });
}

void Reaper::review_if(const std::function<bool(SessionKey, const SessionReaper&)>& wanted) {
  const BootTime now = context_.processes.now();
  for (auto& [key, entry] : sessions_) {
    if (!wanted(key, *entry.session)) continue;
    entry.session->review();
    schedule(key, now);
  }
}

void Reaper::schedule(SessionKey key, BootTime time) {
  Entry& entry = sessions_.at(key);
  if (entry.due && *entry.due <= time) return;
  unschedule(key);
  entry.due = time;
  agendas_[entry.session->account()].emplace(time, key);
  if (time < wake_) wake_at_(wake_ = time);
}

void Reaper::unschedule(SessionKey key) {
  Entry& entry = sessions_.at(key);
  if (!entry.due) return;
  const auto agenda = agendas_.find(entry.session->account());
  agenda->second.erase({*entry.due, key});
  if (agenda->second.empty()) agendas_.erase(agenda);
  entry.due.reset();
}

std::optional<SessionKey> Reaper::next_due(BootTime now) {
  auto agenda = agendas_.upper_bound(served_last_);
  for (size_t tried = 0; tried < agendas_.size(); ++tried, ++agenda) {
    if (agenda == agendas_.end()) agenda = agendas_.begin();
    if (agenda->second.begin()->first > now) continue;
    served_last_ = agenda->first;
    return agenda->second.begin()->second;
  }
  return std::nullopt;
}

void Reaper::run() {
  EvidenceSource& processes = context_.processes;
  const BootTime start = processes.now();
  BootTime now = start;
  for (std::optional<SessionKey> key; now < start + kSlice && (key = next_due(now));
       now = processes.now()) {
    // A session that comes round again in this slice must not see the same scan.
    if (sessions_.at(*key).due > start) processes.forget();
    advance(*key);
    if (context_.looks.any_watched() && context_.watches != nullptr) rest_at_ = BootTime::max();
  }
  processes.forget();

  if (rest_at_ == BootTime::max() && !context_.looks.any_watched()) rest_at_ = now + kLull;
  if (rest_at_ && *rest_at_ <= now) {
    context_.watches->rest();
    rest_at_.reset();
  }
  wake_ = rest_at_.value_or(BootTime::max());
  for (const auto& [account, agenda] : agendas_) wake_ = std::min(wake_, agenda.begin()->first);
  if (now >= start + kSlice) wake_ = std::max(wake_, now + kBreather);
  if (wake_ != BootTime::max()) wake_at_(wake_);
}

void Reaper::advance(SessionKey key) {
  unschedule(key);
  if (const std::optional<BootTime> next = sessions_.at(key).session->take_turn())
    return schedule(key, *next);
  // The target of an order that was not signalled can still fail later.
  if (!key.order || context_.processes.record(key.id).value_or(Process{}).signalled()) {
    context_.processes.apply(ORPHAN_OP_SETTLE, key.id);
  }
  sessions_.erase(key);
}

}  // namespace orphan

#include "orphan/reaper/outcome_tracker.h"

#include <algorithm>

#include "orphan/evidence/collector.h"
#include "orphan/judge/use.h"
#include "orphan/rules/privacy.h"
#include "orphan/sys/signals.h"
#include "orphan/view/grounds.h"
#include "watches.h"

namespace orphan {
namespace {

using namespace std::chrono_literals;

// The intervals grow from the one to the other, and stretch with the work.
constexpr Duration kShortestInterval = 1s;
constexpr Duration kLongestOutcomeInterval = 30s;
constexpr Duration kIntervalPerFollowed = 25ms;
constexpr int kOutcomeLookInCosts = 200;
constexpr int kAncestorsFollowed = 256;

bool was_killed(const Watches::ReportedEnd& end) {
  return end.told_signal != 0 || end.ending.by_signal();
}

}  // namespace

// What a worker found of one group.
struct OutcomeTracker::GroupLook {
  void collect_from(EvidenceSource& source, SessionKey key) {
    at = source.now();
    std::optional<Evidence> evidence =
        key.order ? collect(source, *config, Order{Reason::kMaxAge, key.id})
                  : collect(source, *config, key.id);
    if (evidence) session = make_session(std::move(*evidence), *config);
    for (auto& [id, record] : records) record = source.record(id);
    cost = source.now() - at;
  }

  std::shared_ptr<const Config> config;
  std::map<ProcessId, std::optional<Process>> records;
  Session session;
  std::optional<SessionSockets> sockets;
  BootTime at;
  Duration cost{0};
};

OutcomeTracker::OutcomeTracker(Parts parts)
    : parts_(std::move(parts)),
      timer_(parts_.loop, Urgency::kBackground, [this] { look_at_due(); }) {}

void OutcomeTracker::settled(const Finding& finding) {
  if (finding.state != State::kWouldReap || finding.object) return;
  const bool by_root = finding.root.ended() && !by_order(finding.cause);
  const SessionKey key =
      by_root ? SessionKey{finding.root.who.id} : SessionKey{finding.who.id, true};
  if (follow(finding.who.id, key, finding.account)) {
    parts_.record(finding.who.id, finding.account, {Outcome::kRunning});
  }
}

void OutcomeTracker::resume(const Process& process, const EvidenceSource& source) {
  SessionKey key{process.id, true};
  std::optional<Process> above = source.record(process.parent);
  for (int step = 0; above && step < kAncestorsFollowed; ++step) {
    if (above->ended()) key = {above->id};
    if (above->ended() || !only_reports(above->reason())) break;
    above = source.record(above->parent);
  }
  follow(process.id, key, process.payer());
}

void OutcomeTracker::signalled(const Finding& victim, Duration /*latency*/) {
  if (!victim.object) forget(victim.who.id);
}

bool OutcomeTracker::follow(ProcessId id, SessionKey key, Account account) {
  const auto known = groups_.find(key);
  if (known != groups_.end()) account = known->second.account;
  if (group_of_.contains(id) || group_of_.size() >= kMaxFollowed ||
      of_account_[account] >= kMaxOfAccount ||
      (known != groups_.end() && known->second.followed.size() >= kMaxOfSession)) {
    return false;
  }
  Group& group = groups_.try_emplace(key, Group{account}).first->second;
  group.followed[id] = {};
  group_of_[id] = key;
  ++of_account_[account];
  timer_.fire_by(BootClock::now());
  return true;
}

// An empty group stays until its next look.
void OutcomeTracker::forget(ProcessId id) {
  const auto entry = group_of_.extract(id);
  if (!entry) return;
  Group& group = groups_.at(entry.mapped());
  group.followed.erase(id);
  --of_account_[group.account];
  parts_.watches.unwatch(id);
}

void OutcomeTracker::look_at_due() {
  std::erase_if(groups_, [](const auto& entry) {
    return entry.second.followed.empty() && entry.second.due != BootTime::max();
  });
  if (groups_.empty()) return parts_.watches.rest();
  const BootTime now = BootClock::now();
  for (auto& [key, group] : groups_) {
    if (group.due == BootTime::max()) continue;
    if (group.due > now) {
      timer_.fire_by(group.due);
      continue;
    }
    group.due = BootTime::max();
    auto seen = std::make_shared<GroupLook>();
    seen->config = parts_.config;
    for (const auto& [id, followed] : group.followed) seen->records[id];
    parts_.workers.submit(group.account, [this, key = key, seen](EvidenceSource& source) {
      seen->collect_from(source, key);
      parts_.loop.post([this, key, seen] { take(key, *seen); });
    });
  }
}

void OutcomeTracker::take(SessionKey key, GroupLook& seen) {
  Group& group = groups_.at(key);
  for (Member& member : seen.session.members) {
    if (member.facts) parts_.watches.add_counts(member.process.id, *member.facts);
  }
  seen.sockets.emplace(seen.session);
  for (const auto& [id, record] : seen.records) {
    if (record) group.parents.emplace(id, record->parent);
    if (const auto end = end_of(id, seen); end && was_killed(*end)) group.killed.insert(id);
  }
  // Sleeps go first, so that a parent which has ended too finds them among its naps.
  for (const bool sleeps : {true, false}) {
    for (const auto& [id, record] : seen.records) {
      const auto followed = group.followed.find(id);
      if (followed == group.followed.end() || followed->second.only_sleeps != sleeps) continue;
      if (const auto end = end_of(id, seen)) {
        conclude(id, group, outcome_of_end(id, *end, group));
      } else if (const auto outcome = outcome_of_look(id, followed->second, seen)) {
        conclude(id, group, *outcome);
      }
    }
  }
  group.interval = std::clamp(group.interval * 3 / 2, kShortestInterval, kLongestOutcomeInterval);
  group.due =
      BootClock::now() + std::max<Duration>({group.interval, seen.cost * kOutcomeLookInCosts,
                                             kIntervalPerFollowed * group_of_.size()});
  timer_.fire_by(group.due);
}

// A sleep that a script went on from was part of that script's job.
void OutcomeTracker::conclude(ProcessId id, Group& group, const Outcome& outcome) {
  const Followed& followed = group.followed.at(id);
  parts_.record(id, group.account, outcome);
  if (outcome.name == Outcome::kUsed) {
    for (const ProcessId nap : followed.naps) {
      parts_.record(nap, group.account, {Outcome::kUsed, outcome.at, "its parent went on"});
    }
  }
  const auto parent = group.followed.find(group.parents.contains(id) ? group.parents.at(id) : 0);
  if (followed.only_sleeps && !group.killed.contains(id) && parent != group.followed.end()) {
    parent->second.naps.push_back(id);
  }
  forget(id);
}

// Empty while it runs. The ending is blank if it was missed.
std::optional<Watches::ReportedEnd> OutcomeTracker::end_of(ProcessId id,
                                                           const GroupLook& seen) const {
  const std::optional<Process>& record = seen.records.at(id);
  if (record && !record->ended()) return std::nullopt;
  if (const auto end = parts_.watches.end_of(id)) return end;
  if (!record) return Watches::ReportedEnd{seen.at, {}};
  return Watches::ReportedEnd{record->ended_at(), record->ending(), record->told_signal};
}

Outcome OutcomeTracker::outcome_of_end(ProcessId id, const Watches::ReportedEnd& end,
                                       const Group& group) {
  const WallTime at = to_wall_time(end.at);
  if (!end.ending.exit_code && !end.ending.signal) return {Outcome::kEnded, at};
  const std::string how = end.ending.describe();
  if (end.told_signal != 0 && !end.ending.signal) {
    return {Outcome::kEnded, at, how + ", after it was sent " + signal_name(end.told_signal)};
  }
  if (was_killed(end) || group.followed.at(id).only_sleeps) return {Outcome::kEnded, at, how};
  // A worker leaves by itself when its parent's pipe closes.
  for (auto link = group.parents.find(id); link != group.parents.end();
       link = group.parents.find(link->second)) {
    if (group.killed.contains(link->second)) {
      return {Outcome::kEnded, at, how + ", after its parent was killed"};
    }
  }
  return {Outcome::kUsed, at, "it went on to finish (" + how + ')'};
}

std::optional<Outcome> OutcomeTracker::outcome_of_look(ProcessId id, Followed& followed,
                                                       GroupLook& seen) {
  Usage& usage = followed.usage;
  const Session& session = seen.session;
  const auto index = session.index.find(id);
  if (index == session.index.end() || !session.members[index->second].facts) return std::nullopt;
  followed.only_sleeps = only_sleeps(session, index->second);
  Watches::Watch watch = watch_for(session, index->second);
  watch.addresses.clear();  // Who wants its port decides nothing any more.
  parts_.watches.watch(id, std::move(watch));
  usage = look(session, *seen.sockets, index->second, std::move(usage), seen.at);
  if (usage.activity != Activity::kWorking) return std::nullopt;
  // Its owner reads this, and may not learn the files of a descendant that has other rights.
  const uid_t owner = session.members[index->second].facts.value().uid;
  const bool own_work = std::ranges::all_of(watched_with(session, index->second), [&](size_t i) {
    return permitted(owner, session.members[i].facts.value());
  });
  return Outcome{Outcome::kUsed, to_wall_time(seen.at),
                 own_work && parts_.config->record_arguments
                     ? mask_file_names(in_words(usage.last_work))
                     : ""};
}

}  // namespace orphan

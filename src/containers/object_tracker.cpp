#include "orphan/containers/object_tracker.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "orphan/model/describe.h"

namespace orphan::docker {
namespace {

constexpr size_t kIdDigits = 16;

State state_for(Reason reason) {
  if (reaps(reason)) return State::kReaping;
  if (only_reports(reason)) return State::kWouldReap;
  return reason == Reason::kNone ? State::kPending : State::kSpared;
}

void set_grounds(Finding& finding, Grounds grounds) {
  finding.state = state_for(grounds.reason);
  finding.reason = grounds.reason;
  finding.evidence = std::move(grounds.evidence);
  finding.rule = std::move(grounds.rule);
}

uint64_t nanoseconds(BootTime time) {
  return time.time_since_epoch().count();
}

}  // namespace

bool ObjectTracker::Object::within(ProcessId root) const {
  return std::find(lineage.begin(), lineage.end(), root) != lineage.end();
}

ObjectTracker::ObjectTracker(Parts parts, std::shared_ptr<const Config> config, Limits limits)
    : parts_(parts),
      config_(std::move(config)),
      limits_(limits),
      calls_(parts.loop, config_->docker_socket),
      events_(parts.loop, config_->docker_socket) {}

Result<std::unique_ptr<ObjectTracker>> ObjectTracker::create(Parts parts,
                                                             std::shared_ptr<const Config> config,
                                                             Limits limits) {
  std::unique_ptr<ObjectTracker> ledger(new ObjectTracker(parts, std::move(config), limits));
  auto timer = parts.loop.timer(Urgency::kNormal, [self = ledger.get()] { self->advance(); });
  if (!timer) return timer.error();
  ledger->timer_ = std::move(*timer);
  return ledger;
}

ObjectTracker::~ObjectTracker() {
  parts_.listing.clear();
}

// Ends that the old rules passed over are closed first, so that a new rule removes no backlog.
void ObjectTracker::reconfigure(std::shared_ptr<const Config> config) {
  for (auto& [key, object] : objects_) {
    if (object.request.created()) reconsider(object);
    object.changed = true;
  }
  config_ = std::move(config);
  wake_at(BootClock::now());
}

void ObjectTracker::take(const Request& request) {
  const auto [found, fresh] = objects_.try_emplace(request.key);
  Object& object = found->second;
  if (object.request.created()) return;
  object.request = request;
  object.changed = true;
  wake_at(BootClock::now());
  if (request.outcome == ORPHAN_DOCKER_FAILED) return drop(request.key);
  if (!fresh) return;
  const std::vector<Process> lineage = parts_.kernel.lineage(request.client);
  if (lineage.empty()) return drop(request.key);
  object.cgroups = parts_.kernel.cgroups(lineage.front());
  for (const Process& process : lineage) {
    object.lineage.push_back(process.id);
    ++watched_[process.id];
  }
}

void ObjectTracker::rang(ProcessId id) {
  if (!watched_.contains(id)) return;
  for (auto& [key, object] : objects_) object.changed = object.changed || object.within(id);
  wake_at(BootClock::now());
}

void ObjectTracker::reconsider_all() {
  for (auto& [key, object] : objects_) object.changed = true;
  wake_at(BootClock::now());
}

Result<Finding> ObjectTracker::reap(std::string_view id_or_name, uid_t asker) {
  const auto entry = parts_.listing.find(id_or_name, asker);
  if (!entry) return entry.error();
  Object& object = objects_.at(entry->key);
  reconsider(object);
  const auto refuse = [&](std::string_view why) {
    return Error{
        fmt::format("orphand will not remove {}: {} (use docker {}rm)", printable(id_or_name), why,
                    object.request.is_network() ? "network " : ""),
        EPERM};
  };
  if (!object.finding.root.ended_at) return refuse("its client is still running");
  if (const auto grounds = object.details ? protection(*object.details) : std::nullopt) {
    return refuse(grounds->evidence);
  }
  const Reason reason = object.pending ? object.pending->grounds.reason : object.request.reason();
  if (reason == Reason::kOptOut) return refuse("its client asked for it to be kept");
  if (reason == Reason::kRule) return refuse("a keep rule matches");

  if (!object.doomed()) {
    object.request.root = object.finding.root.who.id;
    object.request.judged_through_ns = nanoseconds(BootClock::now());
    object.pending.reset();
  }
  give_verdict(object, {Reason::kByHand, std::string(reason_meaning(Reason::kByHand))});
  engine_retry_at_ = {};
  return object.finding;
}

void ObjectTracker::wake_at(BootTime time) {
  if (time >= next_wake_) return;
  next_wake_ = time;
  timer_->fire_at(time);
}

ObjectTracker::Object* ObjectTracker::find(uint64_t key) {
  const auto found = objects_.find(key);
  return found == objects_.end() ? nullptr : &found->second;
}

void ObjectTracker::advance() {
  next_wake_ = BootTime::max();
  const BootTime now = BootClock::now();
  std::vector<uint64_t> expired;
  for (auto& [key, object] : objects_) {
    if (!judge(object, now)) expired.push_back(key);
  }
  for (const uint64_t key : expired) drop(key);
  drop_oldest();
  start_calls(now);
  follow_events(now);
}

// Returns false if the request is to be given up.
bool ObjectTracker::judge(Object& object, BootTime now) {
  Request& request = object.request;
  if (!request.created()) {
    const BootTime deadline = request.asked_at() + limits_.reply_wait;
    if (now < deadline) wake_at(deadline);
    return now < deadline;
  }
  const auto due = [&] { return object.pending && object.pending->due <= now; };
  if ((object.changed || due()) && !reconsider(object)) return false;
  if (object.pending && object.pending->due <= now) {
    const Decision decision = *object.pending;
    object.pending.reset();
    request.root = decision.root;
    request.judged_through_ns = decision.judged_through_ns;
    object.grace = decision.grace;
    object.changed = true;  // A session further out may have ended too.
    give_verdict(object, hold_back(decision, now));
  } else if (object.pending) {
    wake_at(object.pending->due);
  }
  if (object.doomed() && !object.busy) {
    if (auto grounds = reprieve(object)) give_verdict(object, std::move(*grounds));
  }
  announce(object);
  return true;
}

// Returns false if the client has no record.
bool ObjectTracker::reconsider(Object& object) {
  Request& request = object.request;
  const std::vector<Process> lineage = parts_.kernel.lineage(request.client);
  object.changed = false;
  if (lineage.empty()) return false;
  object.in_declared_session = std::any_of(lineage.begin(), lineage.end(), [](const Process& one) {
    return one.run != 0 && !one.ended();
  });
  Origin origin{lineage, request.uid, object.cgroups};

  if (object.finding.reason == Reason::kNone && !object.pending && request.verdict != 0) {
    // An earlier daemon's verdict stands. Its words are found again if the rules still agree.
    const auto again = decide(*config_, origin);
    const bool agrees = again && again->grounds.reason == request.reason();
    object.grace = again ? again->grace : config_->defaults.grace;
    set_grounds(object.finding,
                agrees ? again->grounds
                       : Grounds{request.reason(), std::string(reason_meaning(request.reason()))});
  }

  origin.judged_through_ns = request.judged_through_ns;
  object.pending = object.doomed() ? std::nullopt : decide(*config_, origin);
  if (object.pending) {
    object.grace = object.pending->grace;
  } else if (request.verdict != 0) {
    for (const Process& process : lineage) {
      request.judged_through_ns = std::max(request.judged_through_ns, process.end_ns);
    }
    if (request.judged_through_ns != origin.judged_through_ns) parts_.kernel.save(request);
  }
  describe(object, lineage);
  publish(object);
  return true;
}

Grounds ObjectTracker::hold_back(const Decision& decision, BootTime now) {
  const Grounds& grounds = decision.grounds;
  if (!reaps(grounds.reason)) return grounds;
  if (decision.ended_at < parts_.restraints.dry_run_until) {
    return {Reason::kDryRun, "it was left during a dry run", grounds.rule};
  }
  if (parts_.restraints.pause.covers(decision.ended_at)) {
    return {Reason::kPaused, "it was left while reaping was paused", grounds.rule};
  }
  if (now - decision.due > config_->stale_after) {
    return {Reason::kStale, "the failure was learnt of later than stale_after", grounds.rule};
  }
  if (!parts_.restraints.rate_limit.admit(decision.root_uid, decision.root,
                                          config_->max_reaps_per_minute, now)) {
    return {Reason::kRateLimit, std::string(reason_meaning(Reason::kRateLimit)), grounds.rule};
  }
  return grounds;
}

void ObjectTracker::give_verdict(Object& object, Grounds grounds) {
  Finding& finding = object.finding;
  const bool begun = object.written_ahead();
  if (begun && !reaps(grounds.reason)) {
    // The removal is called off. If the container was stopped, the history must keep that.
    finding.state = State::kStuck;
    if (finding.signal) {
      parts_.observer.settled(finding);
    } else {
      parts_.observer.withdrawn(finding);
    }
  }
  const BootTime now = BootClock::now();
  object.request.verdict = static_cast<uint8_t>(grounds.reason);
  object.request.announced = begun && reaps(grounds.reason) ? 1 : 0;
  object.request.judged_ns = nanoseconds(now);
  object.retry_at = {};
  object.failures = 0;
  finding.time = to_wall_time(now);
  set_grounds(finding, std::move(grounds));
  parts_.kernel.save(object.request);
  publish(object);
  wake_at(now);
}

// Tells of a verdict that removes nothing, once the Engine has said what the object is.
void ObjectTracker::announce(Object& object) {
  Request& request = object.request;
  const Reason reason = request.reason();
  if (request.announced != 0 || !object.details || reason == Reason::kNone || reaps(reason)) return;
  if (auto grounds = protection(*object.details); grounds && only_reports(reason)) {
    give_verdict(object, std::move(*grounds));
  }
  request.announced = 1;
  parts_.kernel.save(request);
  if (reason != Reason::kRootSucceeded) parts_.observer.settled(object.finding);
}

void ObjectTracker::describe(Object& object, const std::vector<Process>& lineage) {
  const Request& request = object.request;
  const Process& client = lineage.front();
  const ProcessId root = object.pending ? object.pending->root : request.root;
  const auto found = std::find_if(lineage.begin(), lineage.end(),
                                  [&](const Process& process) { return process.id == root; });
  Finding& finding = object.finding;
  finding.root = root_of(found == lineage.end() ? client : *found);
  std::from_chars(request.id, request.id + kIdDigits, finding.who.id, 16);
  finding.who.uid = request.uid;
  finding.who.pid_namespace = client.pid_namespace;
  finding.started_at = to_wall_time(request.answered_at());
  finding.time = request.verdict == 0 ? finding.root.ended_at.value_or(finding.started_at)
                                      : to_wall_time(request.judged_at());
}

void ObjectTracker::publish(Object& object) {
  const Request& request = object.request;
  Details details = object.details.value_or(Details());
  if (!object.details)
    details.name.assign(request.name, ::strnlen(request.name, sizeof(request.name)));
  object.finding.object = {request.is_network() ? "network" : "container",
                           std::string(request.object_id()), details.name, details.image};
  if (request.confirmed == 0) return;

  Listing::Entry entry{request.key, object.finding, Listing::Shown::kAlways};
  const Reason reason = object.pending ? object.pending->grounds.reason : request.reason();
  if (reason == Reason::kNone) {
    entry.shown = Listing::Shown::kOnRequest;
    entry.finding.state = State::kRunning;
    entry.finding.evidence = "its client is still running";
  } else if (reason == Reason::kRootSucceeded) {
    entry.shown = Listing::Shown::kWithAll;
  } else if (object.pending) {
    set_grounds(entry.finding, {Reason::kNone, "it is judged once linger has passed"});
  }
  parts_.listing.put(std::move(entry));
}

void ObjectTracker::drop(uint64_t key) {
  const Object& object = objects_.at(key);
  for (const ProcessId id : object.lineage) {
    if (--watched_.at(id) == 0) watched_.erase(id);
  }
  parts_.kernel.forget(object.request);
  parts_.listing.erase(key);
  objects_.erase(key);
  wake_at(BootClock::now());
}

// Each object keeps its client's record, and those of the client's ancestors, in the kernel.
void ObjectTracker::drop_oldest() {
  std::vector<std::pair<uint64_t, uint64_t>> succeeded;
  std::vector<std::pair<uint64_t, uint64_t>> others;
  for (const auto& [key, object] : objects_) {
    const Reason reason = object.request.reason();
    if (reason == Reason::kNone || object.doomed() || object.pending || object.in_declared_session)
      continue;
    (reason == Reason::kRootSucceeded ? succeeded : others)
        .emplace_back(object.request.asked_ns, key);
  }
  const auto trim = [this](auto& ages, size_t limit) {
    if (ages.size() <= limit) return;
    std::sort(ages.begin(), ages.end());
    for (size_t i = 0; i < ages.size() - limit; ++i) drop(ages[i].second);
  };
  trim(succeeded, limits_.kept_succeeded);
  trim(others, limits_.kept_failed);
}

}  // namespace orphan::docker

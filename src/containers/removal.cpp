// The ledger's dealings with the Engine.
//
// systemd starts a stopped Engine at the first connection. So once the Engine has gone, only a
// removal that is due tries again unprompted; all else waits for a sign that it is back.

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "orphan/containers/object_tracker.h"
#include "orphan/sys/log.h"

namespace orphan::docker {
namespace {

// Between the Engine's time of creation and the kernel's times of the request and the reply.
constexpr auto kClockTolerance = std::chrono::seconds(2);
constexpr int kMaxDoublings = 20;

}  // namespace

void ObjectTracker::engine_is_up() {
  engine_down_ = false;
  engine_retry_at_ = std::min(engine_retry_at_, BootClock::now() + limits_.first_retry);
  wake_at(BootClock::now());
}

void ObjectTracker::start_calls(BootTime now) {
  for (const bool removals : {true, false}) {
    for (auto& [key, object] : objects_) {
      if (!object.request.created() || object.busy || (removals && !object.doomed())) continue;
      if (!removals && (!object.unchecked || engine_down_)) continue;
      if (removals && object.request.is_network() && awaits_containers(object, now)) continue;
      if (calls_.running() >= (engine_failures_ > 0 ? 1 : limits_.calls)) return;
      const BootTime ready = std::max(object.retry_at, engine_retry_at_);
      if (ready > now) {
        wake_at(ready);
      } else {
        inspect(object, removals);
      }
    }
  }
}

// Those without a verdict are of a client that is about to end, or still await their reply.
bool ObjectTracker::awaits_containers(const Object& network, BootTime now) {
  const BootTime patience = network.request.judged_at() + limits_.sibling_wait;
  bool unjudged = false;
  for (const auto& [key, other] : objects_) {
    if (other.request.is_network() || !other.within(network.request.root)) continue;
    if (other.doomed()) return true;
    unjudged = unjudged || other.request.verdict == 0 || other.pending;
  }
  if (!unjudged || now >= patience) return false;
  wake_at(patience);
  return true;
}

void ObjectTracker::inspect(Object& object, bool for_removal) {
  const auto started = calls_.start([this, request = object.request, for_removal](Engine& engine) {
    const std::string id(request.object_id());
    Inspection inspection{request.is_network() ? engine.inspect_network(id)
                                               : engine.inspect_container(id)};
    if (inspection.details && request.is_network() && for_removal) {
      auto users = engine.users_of(id, inspection.details->name);
      if (users) {
        inspection.users = std::move(*users);
      } else {
        inspection.details = users.error();
      }
    }
    return [this, key = request.key, inspection, for_removal] {
      wake_at(BootClock::now());
      if (Object* found = find(key)) inspected(*found, inspection, for_removal);
    };
  });
  if (!started) return failed(object, started.error());
  object.busy = true;
  object.unchecked = false;
}

void ObjectTracker::inspected(Object& object, const Inspection& inspection, bool for_removal) {
  object.busy = false;
  if (!inspection.details) return failed(object, inspection.details.error());
  engine_answered();
  if (!confirm(object, *inspection.details)) return;
  object.details = *inspection.details;
  publish(object);
  if (!for_removal || !object.doomed()) return;

  auto grounds = protection(*inspection.details);
  if (!grounds && !inspection.users.empty()) {
    grounds = {Reason::kAttached, fmt::format("the container {} uses it", inspection.users[0])};
  }
  if (!grounds) grounds = reprieve(object);
  if (!grounds) grounds = second_opinion(object);
  if (grounds) return give_verdict(object, std::move(*grounds));
  remove(object);
}

// Drops the object unless it can only have come from this request.
bool ObjectTracker::confirm(Object& object, const Details& details) {
  Request& request = object.request;
  if (request.confirmed != 0) return true;
  std::vector<uint64_t> claims;
  for (const auto& [key, other] : objects_) {
    if (other.request.object_id() == request.object_id()) claims.push_back(key);
  }
  const bool in_time = details.created >= to_wall_time(request.asked_at()) - kClockTolerance &&
                       details.created <= to_wall_time(request.answered_at()) + kClockTolerance;
  if (in_time && claims.size() == 1) {
    request.confirmed = 1;
    details.name.copy(request.name, sizeof(request.name));
    parts_.kernel.save(request);
    return true;
  }
  log::warning("leaving the Docker object {} alone: {}", request.object_id(),
               in_time ? "two requests claim it" : "it was not created when its client asked");
  if (!in_time) claims = {request.key};
  for (const uint64_t key : claims) drop(key);
  return false;
}

// What has come up since the verdict.
std::optional<Grounds> ObjectTracker::reprieve(const Object& object) const {
  const Request& request = object.request;
  const std::string& rule = object.finding.rule;
  if (BootClock::now() - request.judged_at() > limits_.give_up) {
    return Grounds{Reason::kStale,
                   "the Engine did not remove it in " + format_duration(limits_.give_up), rule};
  }
  if (request.reason() == Reason::kByHand) return std::nullopt;
  if (parts_.restraints.pause.covers(request.judged_at())) {
    return Grounds{Reason::kPaused, "reaping was paused before it could be removed", rule};
  }
  return std::nullopt;
}

// The rules may have changed since the verdict.
std::optional<Grounds> ObjectTracker::second_opinion(const Object& object) const {
  const Request& request = object.request;
  if (request.reason() == Reason::kByHand) return std::nullopt;
  const std::vector<Process> lineage = parts_.kernel.lineage(request.client);
  const auto now = decide(*config_, {lineage, request.uid, object.cgroups});
  if (now && now->root == request.root && !reaps(now->grounds.reason)) return now->grounds;
  return std::nullopt;
}

void ObjectTracker::remove(Object& object) {
  const Request& request = object.request;
  if (!object.written_ahead()) {
    Finding victim = object.finding;
    if (!request.is_network()) victim.signal = SIGTERM;
    parts_.observer.signalling({&victim, 1});
    parts_.observer.signalled(victim, victim.time - victim.root.ended_at.value_or(victim.time));
    object.request.announced = 1;
    parts_.kernel.save(request);
  }
  const auto started = calls_.start([this, request, grace = object.grace](Engine& engine) {
    const std::string id(request.object_id());
    Result<> result =
        request.is_network() ? engine.remove_network(id) : engine.stop_container(id, grace);
    const bool stopped = result && !request.is_network();
    if (stopped) result = engine.remove_container(id);
    return [this, key = request.key, result, stopped] {
      wake_at(BootClock::now());
      Object* found = find(key);
      if (found == nullptr) return;
      found->busy = false;
      if (stopped) found->finding.signal = SIGTERM;
      if (!result) return failed(*found, result.error());
      engine_answered();
      gone(*found);
    };
  });
  if (!started) return failed(object, started.error());
  object.busy = true;
}

void ObjectTracker::gone(Object& object) {
  if (object.written_ahead()) {
    if (!object.request.is_network()) object.finding.signal = SIGTERM;
    object.finding.state = State::kReaped;
    parts_.observer.settled(object.finding);
  }
  drop(object.request.key);
}

void ObjectTracker::failed(Object& object, const Error& error) {
  if (error.code == ENOENT) {
    engine_answered();
    return gone(object);
  }
  object.unchecked = true;
  if (error.code == ENOTCONN) return engine_failed(error);
  problem_ = error.message;
  if (object.failures == 0 && object.doomed()) log::warning("{}; trying again", error.message);
  object.retry_at = BootClock::now() + backoff(object.failures++);
  wake_at(object.retry_at);
}

void ObjectTracker::engine_answered() {
  problem_.clear();
  engine_down_ = false;
  engine_failures_ = 0;
  engine_retry_at_ = {};
}

void ObjectTracker::engine_failed(const Error& error) {
  const BootTime now = BootClock::now();
  problem_ = error.message;
  engine_down_ = true;
  if (engine_retry_at_ <= now) engine_retry_at_ = now + backoff(engine_failures_++);
  parts_.kernel.await_engine();
  wake_at(now);
}

Duration ObjectTracker::backoff(int failures) const {
  return std::min(limits_.first_retry * (1 << std::min(failures, kMaxDoublings)),
                  limits_.longest_retry);
}

// The stream is open only while there are objects to hear about.
void ObjectTracker::follow_events(BootTime now) {
  if (objects_.empty()) {
    problem_.clear();
    return events_.cancel();
  }
  const bool any = std::any_of(objects_.begin(), objects_.end(),
                               [](const auto& entry) { return entry.second.details.has_value(); });
  if (!any || engine_down_ || events_.running() != 0) return;
  const BootTime ready = std::max(events_retry_at_, engine_retry_at_);
  if (ready > now) return wake_at(ready);

  const auto opened = [this] {
    engine_answered();
    for (auto& [key, object] : objects_) object.unchecked = true;
    wake_at(BootClock::now());
  };
  const auto destroyed = [this](const std::string& id) {
    const auto found = std::find_if(objects_.begin(), objects_.end(), [&](const auto& entry) {
      return entry.second.request.object_id() == id;
    });
    if (found != objects_.end()) gone(found->second);
  };
  const auto broke = [this](const Error& error) {
    if (error.code == ENOTCONN) return engine_failed(error);
    problem_ = error.message;
    events_retry_at_ = BootClock::now() + limits_.longest_retry;
    wake_at(events_retry_at_);
    for (auto& [key, object] : objects_) object.unchecked = true;
  };
  const auto started = events_.start([=, this](Engine& engine) {
    const Error error =
        engine.watch([&] { events_.post(opened); },
                     [&](const std::string& id) { events_.post([=] { destroyed(id); }); });
    return [=] { broke(error); };
  });
  if (!started) broke(started.error());
}

}  // namespace orphan::docker

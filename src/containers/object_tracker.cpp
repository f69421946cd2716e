#include "orphan/containers/object_tracker.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "orphan/sys/log.h"

namespace orphan::docker {
namespace {

// Between the Engine's time of creation and the kernel's times of the request and the reply.
constexpr auto kClockTolerance = std::chrono::seconds(2);
constexpr int kMaxDoublings = 20;

}  // namespace

ObjectTracker::ObjectTracker(EventLoop& loop, Surroundings surroundings)
    : loop_(loop),
      around_(std::move(surroundings)),
      timer_(loop, Urgency::kNormal, [this] { advance(); }) {}

// Ends that the old rules passed over are closed first, so that a new rule removes no backlog.
void ObjectTracker::reconfigure(std::shared_ptr<const Config> config) {
  for (auto& [key, object] : objects_) object.reconsider();
  around_.config = std::move(config);
  reconsider_all();
}

void ObjectTracker::take(const Request& request) {
  const auto [found, fresh] = objects_.try_emplace(request.key, around_, request);
  if (fresh) {
    for (const ProcessId id : found->second.lineage()) ++watched_[id];
  }
  found->second.update(request);
  wake();
}

void ObjectTracker::process_changed(ProcessId id) {
  if (!watched_.contains(id)) return;
  for (auto& [key, object] : objects_) {
    if (object.within(id)) object.lineage_changed();
  }
  wake();
}

void ObjectTracker::reconsider_all() {
  for (auto& [key, object] : objects_) object.lineage_changed();
  wake();
}

Result<Finding> ObjectTracker::reap(std::string_view id_or_name, uid_t asker) {
  const auto listed = around_.listing.find(id_or_name, asker);
  if (!listed) return listed.error();
  Entry& entry = objects_.at(listed->key);
  wake();
  auto begun = entry.reap(asker);
  if (!begun) {
    return Error{
        fmt::format("orphand will not remove {}: {}", printable(id_or_name), begun.error().message),
        begun.error().code};
  }
  entry.retry = {};
  engine_retry_.at = {};
  return begun;
}

void ObjectTracker::advance() {
  const BootTime now = BootClock::now();
  std::vector<uint64_t> gone;
  for (auto& [key, object] : objects_) {
    timer_.fire_by(object.advance(now));
    if (object.stage() == Stage::kGone) gone.push_back(key);
  }
  for (const uint64_t key : gone) drop(key);
  drop_oldest();
  start_calls(now);
  follow_events(now);
}

void ObjectTracker::drop(uint64_t key) {
  const Entry& object = objects_.at(key);
  for (const ProcessId id : object.lineage()) {
    if (--watched_.at(id) == 0) watched_.erase(id);
  }
  around_.kernel.forget(object.request());
  around_.listing.erase(key);
  objects_.erase(key);
  wake();
}

// Each object keeps its client's record, and those of the client's ancestors, in the kernel.
void ObjectTracker::drop_oldest() {
  for (const bool succeeded : {true, false}) {
    std::vector<std::pair<uint64_t, uint64_t>> ages;
    for (const auto& [key, object] : objects_) {
      if (object.settled() && (object.request().reason() == Reason::kRootSucceeded) == succeeded) {
        ages.emplace_back(object.request().asked_ns, key);
      }
    }
    const size_t limit = succeeded ? around_.limits.kept_succeeded : around_.limits.kept_failed;
    if (ages.size() <= limit) continue;
    std::sort(ages.begin(), ages.end());
    for (size_t i = 0; i < ages.size() - limit; ++i) drop(ages[i].second);
  }
}

void ObjectTracker::Retry::put_off(const Limits& limits) {
  const Duration wait = limits.first_retry * (1 << std::min(failures++, kMaxDoublings));
  at = BootClock::now() + std::min(wait, limits.longest_retry);
}

// Removals go first.
void ObjectTracker::start_calls(BootTime now) {
  const size_t limit = engine_retry_.failures > 0 ? 1 : around_.limits.calls;
  size_t running = std::count_if(objects_.begin(), objects_.end(),
                                 [](const auto& pair) { return pair.second.call != nullptr; });
  for (const bool removals : {true, false}) {
    for (auto& [key, entry] : objects_) {
      if (running >= limit) return;
      if (entry.call || entry.stage() == Stage::kRequested) continue;
      const bool wanted = removals
                              ? entry.stage() == Stage::kCondemned && !awaits_containers(entry, now)
                              : entry.inspection_due && !engine_down_;
      if (!wanted) continue;
      if (const BootTime ready = std::max(entry.retry.at, engine_retry_.at); ready > now) {
        timer_.fire_by(ready);
        continue;
      }
      if (removals) entry.begin_removal();
      entry.call = std::make_unique<Engine>(loop_, around_.config->docker_socket);
      ++running;
      inspect(entry);
    }
  }
}

// Those without a verdict are of a client that is about to end, or still await their reply.
bool ObjectTracker::awaits_containers(const Entry& network, BootTime now) {
  if (!network.request().is_network()) return false;
  const BootTime patience = network.request().judged_at() + around_.limits.sibling_wait;
  bool unjudged = false;
  for (const auto& [key, other] : objects_) {
    if (other.request().is_network() || !other.within(network.request().root)) continue;
    if (being_removed(other.stage())) return true;
    unjudged = unjudged || other.stage() != Stage::kLeftAlone;
  }
  if (!unjudged || now >= patience) return false;
  timer_.fire_by(patience);
  return true;
}

// An entry owns its call, so no callback outlives it.
void ObjectTracker::inspect(Entry& entry) {
  entry.inspection_due = false;
  const std::string id(entry.request().object_id());
  const auto done = [this, &entry](const Result<ObjectDetails>& details) {
    if (succeeded(entry, details ? nullptr : &details.error())) inspected(entry, *details);
  };
  if (!entry.request().is_network()) return entry.call->inspect_container(id, done);
  entry.call->inspect_network(id, entry.stage() == Stage::kCheckingRemoval, done);
}

// The only place from which anything is stopped or removed. take_details() has just asked the gate.
void ObjectTracker::inspected(Entry& entry, const ObjectDetails& details) {
  if (entry.request().confirmed == 0 && !confirm(entry, details)) return;
  entry.take_details(details);
  const auto done = [this, &entry](const Result<>& result) {
    if (!succeeded(entry, result ? nullptr : &result.error())) return;
    entry.engine_obeyed();
    if (entry.stage() == Stage::kCheckingRemoval) return inspect(entry);
    drop(entry.request().key);
  };
  if (entry.stage() == Stage::kStopping) {
    entry.call->stop_container(details.id, entry.grace(), done);
  } else if (entry.stage() != Stage::kRemoving) {
    entry.call.reset();
    entry.retry = {};
  } else if (entry.request().is_network()) {
    entry.call->remove_network(details.id, done);
  } else {
    entry.call->remove_container(details.id, done);
  }
}

// Drops the object unless it can only have come from this request.
bool ObjectTracker::confirm(Entry& entry, const ObjectDetails& details) {
  const Request& request = entry.request();
  std::vector<uint64_t> claims;
  for (const auto& [key, other] : objects_) {
    if (other.request().object_id() == request.object_id()) claims.push_back(key);
  }
  const bool in_time = details.created >= to_wall_time(request.asked_at()) - kClockTolerance &&
                       details.created <= to_wall_time(request.answered_at()) + kClockTolerance;
  if (in_time && claims.size() == 1) {
    entry.confirm(details);
    return true;
  }
  log::warning("leaving the Docker object {} alone: {}", request.object_id(),
               in_time ? "two requests claim it" : "it was not created when its client asked");
  if (!in_time) claims = {request.key};
  for (const uint64_t key : claims) drop(key);
  return false;
}

// Takes the outcome of any call. If it returns false, the entry may have been dropped.
bool ObjectTracker::succeeded(Entry& entry, const Error* error) {
  wake();
  if (error == nullptr || error->code == ENOENT) engine_answered();
  if (error == nullptr) return true;
  if (error->code == ENOENT) {
    entry.vanished();
    drop(entry.request().key);
    return false;
  }
  entry.call.reset();
  entry.inspection_due = true;
  entry.engine_failed();
  if (error->code == ENOTCONN) {
    engine_is_down(*error);
    return false;
  }
  problem_ = error->message;
  if (entry.retry.failures == 0 && being_removed(entry.stage())) {
    log::warning("{}; trying again", problem_);
  }
  entry.retry.put_off(around_.limits);
  return false;
}

void ObjectTracker::engine_answered() {
  problem_.clear();
  engine_down_ = false;
  engine_retry_ = {};
}

// systemd starts a stopped Engine at the first connection. So once the Engine has gone, only a
// removal that is due tries again unprompted; all else waits for a sign that it is back.
void ObjectTracker::engine_is_down(const Error& error) {
  problem_ = error.message;
  engine_down_ = true;
  if (engine_retry_.at <= BootClock::now()) engine_retry_.put_off(around_.limits);
  around_.kernel.await_engine();
  wake();
}

void ObjectTracker::engine_is_up() {
  engine_down_ = false;
  engine_retry_.at = std::min(engine_retry_.at, BootClock::now() + around_.limits.first_retry);
  wake();
}

// The stream is open only while there are objects to hear about.
void ObjectTracker::follow_events(BootTime now) {
  if (objects_.empty()) {
    problem_.clear();
    return events_.reset();
  }
  const bool any = std::any_of(objects_.begin(), objects_.end(),
                               [](const auto& pair) { return pair.second.described(); });
  if (!any || engine_down_ || events_) return;
  const BootTime ready = std::max(events_retry_at_, engine_retry_.at);
  if (ready > now) return timer_.fire_by(ready);

  const auto opened = [this] {
    engine_answered();
    inspect_all_again();
  };
  const auto destroyed = [this](const std::string& id) {
    for (auto& [key, entry] : objects_) {
      if (entry.request().object_id() != id) continue;
      entry.vanished();
      return drop(key);
    }
  };
  const auto broke = [this](const Error& error) {
    events_.reset();
    if (error.code == ENOTCONN) return engine_is_down(error);
    problem_ = error.message;
    events_retry_at_ = BootClock::now() + around_.limits.longest_retry;
    inspect_all_again();
  };
  events_.emplace(loop_, around_.config->docker_socket).watch(opened, destroyed, broke);
}

// Finds the objects that were destroyed while no stream was open.
void ObjectTracker::inspect_all_again() {
  for (auto& [key, entry] : objects_) entry.inspection_due = true;
  wake();
}

}  // namespace orphan::docker

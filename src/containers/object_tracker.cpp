#include "orphan/containers/object_tracker.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

namespace orphan::docker {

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

}  // namespace orphan::docker

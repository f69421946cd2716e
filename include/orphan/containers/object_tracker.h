// Holds all tracked objects, wakes them when something changes, and makes their calls to the
// Engine. For the event loop's thread.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "orphan/containers/engine.h"
#include "orphan/containers/tracked_object.h"

namespace orphan::docker {

class ObjectTracker {
 public:
  ObjectTracker(EventLoop& loop, Surroundings surroundings);
  ~ObjectTracker() { around_.listing.clear(); }

  void reconfigure(std::shared_ptr<const Config> config);
  // A request is new, or has got its outcome. Repeats do no harm.
  void take(const Request& request);
  void process_changed(ProcessId id);
  void reconsider_all();
  // The Engine has shown that it runs, so a connection will not be what starts it.
  void engine_is_up();
  Result<Finding> reap(std::string_view id_or_name, uid_t asker);

  // Why the last call to the Engine failed; empty if it did not.
  const std::string& problem() const { return problem_; }

 private:
  struct Retry {
    void put_off(const Limits& limits);
    BootTime at;
    int failures = 0;
  };
  struct Entry : TrackedObject {
    using TrackedObject::TrackedObject;
    std::unique_ptr<Engine> call;  // While one is under way.
    bool inspection_due = true;
    Retry retry;
  };

  void wake() { timer_.fire_by(BootClock::now()); }
  void advance();
  void drop(uint64_t key);
  void drop_oldest();

  void start_calls(BootTime now);
  bool awaits_containers(const Entry& network, BootTime now);
  void inspect(Entry& entry);
  void inspected(Entry& entry, const ObjectDetails& details);
  bool confirm(Entry& entry, const ObjectDetails& details);
  bool succeeded(Entry& entry, const Error* error);
  void engine_answered();
  void engine_is_down(const Error& error);
  void follow_events(BootTime now);
  void inspect_all_again();

  EventLoop& loop_;
  Surroundings around_;
  Timer timer_;
  std::map<uint64_t, Entry> objects_;
  std::unordered_map<ProcessId, size_t> watched_;  // The number of lineages that each is in.

  std::string problem_;
  bool engine_down_ = false;
  Retry engine_retry_;
  BootTime events_retry_at_;
  std::optional<Engine> events_;
};

}  // namespace orphan::docker

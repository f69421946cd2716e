// Takes each request to create a container or network from its attribution to the object's end.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "orphan/containers/attributions.h"
#include "orphan/containers/calls.h"
#include "orphan/containers/decision.h"
#include "orphan/containers/listing.h"
#include "orphan/model/event_sink.h"
#include "orphan/reaper/restraints.h"

namespace orphan::docker {

struct Limits {
  Duration reply_wait = std::chrono::minutes(10);   // For the Engine to answer a client.
  Duration sibling_wait = std::chrono::minutes(1);  // Of a network, for unjudged containers.
  Duration first_retry = std::chrono::milliseconds(500);
  Duration longest_retry = std::chrono::seconds(30);
  Duration give_up = std::chrono::hours(1);
  size_t calls = 16;            // At once.
  size_t kept_succeeded = 512;  // Past these, the oldest are forgotten.
  size_t kept_failed = 1024;
};

// For the event loop's thread.
class ObjectTracker {
 public:
  struct Parts {
    EventLoop& loop;
    Attributions& kernel;
    Listing& listing;
    EventSink& observer;
    Restraints& restraints;
  };

  static Result<std::unique_ptr<ObjectTracker>> create(Parts parts,
                                                       std::shared_ptr<const Config> config,
                                                       Limits limits = {});
  ObjectTracker(const ObjectTracker&) = delete;
  ObjectTracker& operator=(const ObjectTracker&) = delete;
  ~ObjectTracker();

  void reconfigure(std::shared_ptr<const Config> config);
  // A request is new, or has got its outcome. Repeats do no harm.
  void take(const Request& request);
  void rang(ProcessId id);
  void reconsider_all();
  // The Engine has shown that it runs, so a connection will not be what starts it.
  void engine_is_up();
  Result<Finding> reap(std::string_view id_or_name, uid_t asker);

  // Why the last call to the Engine failed; empty if it did not.
  const std::string& problem() const { return problem_; }

 private:
  struct Object {
    Request request{};
    std::vector<ProcessId> lineage;
    std::vector<std::string> cgroups;
    std::optional<Details> details;
    std::optional<Decision> pending;
    Finding finding;  // `state` and `signal` aside, describe() derives it from the rest.
    Duration grace{0};
    bool changed = true;    // Its lineage has to be read again.
    bool unchecked = true;  // The Engine has to be asked about it.
    bool busy = false;
    bool in_declared_session = false;  // One that has yet to end.
    BootTime retry_at;
    int failures = 0;

    bool doomed() const { return reaps(request.reason()); }
    bool written_ahead() const { return doomed() && request.announced != 0; }
    bool within(ProcessId root) const;
  };
  struct Inspection {
    Result<Details> details;
    std::vector<std::string> users = {};
  };

  ObjectTracker(Parts parts, std::shared_ptr<const Config> config, Limits limits);

  // ledger.cpp: the verdicts.
  void advance();
  void wake_at(BootTime time);
  Object* find(uint64_t key);
  bool judge(Object& object, BootTime now);
  bool reconsider(Object& object);
  Grounds hold_back(const Decision& decision, BootTime now);
  void give_verdict(Object& object, Grounds grounds);
  void announce(Object& object);
  void describe(Object& object, const std::vector<Process>& lineage);
  void publish(Object& object);
  void drop(uint64_t key);
  void drop_oldest();

  // removal.cpp: the Engine.
  void start_calls(BootTime now);
  bool awaits_containers(const Object& network, BootTime now);
  void inspect(Object& object, bool for_removal);
  void inspected(Object& object, const Inspection& inspection, bool for_removal);
  bool confirm(Object& object, const Details& details);
  std::optional<Grounds> reprieve(const Object& object) const;
  std::optional<Grounds> second_opinion(const Object& object) const;
  void remove(Object& object);
  void gone(Object& object);
  void failed(Object& object, const Error& error);
  void engine_answered();
  void engine_failed(const Error& error);
  Duration backoff(int failures) const;
  void follow_events(BootTime now);

  Parts parts_;
  std::shared_ptr<const Config> config_;
  Limits limits_;
  std::map<uint64_t, Object> objects_;
  std::unordered_map<ProcessId, size_t> watched_;  // The number of lineages that each is in.
  Subscription timer_;
  BootTime next_wake_ = BootTime::max();

  std::string problem_;
  bool engine_down_ = false;
  int engine_failures_ = 0;
  BootTime engine_retry_at_;
  BootTime events_retry_at_;
  Calls calls_;
  Calls events_;
};

}  // namespace orphan::docker

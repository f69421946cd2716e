// One container or network: gathers its evidence, moves it through its stages, and keeps the pinned
// notes, the listing and the history in step. It makes no call to the Engine.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "orphan/containers/hook.h"
#include "orphan/containers/listing.h"
#include "orphan/judge/object_judge.h"
#include "orphan/model/event_sink.h"
#include "orphan/reaper/restraints.h"

namespace orphan::docker {

enum class Stage {
  kRequested,        // The Engine has yet to answer the client.
  kInUse,            // The client lives.
  kLingering,        // A root has ended, and the verdict is not due yet.
  kLeftAlone,        // Spared or only reported. The end of a session further out may change that.
  kCondemned,        // Waits for its turn, for a retry or, if it is a network, for its containers.
  kCheckingStop,     // The Engine is describing it for the gate.
  kStopping,         // The request to stop it is under way.
  kCheckingRemoval,  // The Engine is describing it for the gate, after the stop if there was one.
  kRemoving,         // The request to remove it is under way.
  kGone,             // Removed by anybody, or never created, or no longer followed.
};

enum class Change {
  kCreated,
  kRootEnded,
  kSpared,     // By the verdict or by the gate.
  kCondemned,  // By the verdict or by hand.
  kTurnCame,
  kPassedGate,
  kEngineObeyed,
  kEngineFailed,
  kVanished,
};

// Pure. A change that means nothing in a stage leaves it as it is.
Stage next_stage(Stage stage, Change change, bool is_network);

// From the verdict to the removal.
constexpr bool being_removed(Stage stage) {
  return stage >= Stage::kCondemned && stage <= Stage::kRemoving;
}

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

// What all objects share.
struct Surroundings {
  Attributions& kernel;
  Listing& listing;
  EventSink& events;
  Restraints& restraints;
  std::shared_ptr<const Config> config;
  Limits limits = {};
};

class TrackedObject {
 public:
  TrackedObject(const Surroundings& surroundings, const Request& request);

  Stage stage() const { return stage_; }
  const Request& request() const { return request_; }
  const std::vector<ProcessId>& lineage() const { return lineage_; }
  bool within(ProcessId root) const;
  bool described() const { return details_.has_value(); }
  Duration grace() const { return grace_; }
  // Nothing that is known of can still change its verdict.
  bool settled() const { return stage_ == Stage::kLeftAlone && !in_declared_session_; }

  // The request may have got its outcome. Repeats do no harm.
  void update(const Request& request);
  void lineage_changed() { lineage_changed_ = true; }
  // Reads the lineage now, and works out the verdict that is to come.
  void reconsider();
  // Gives the verdict if it is due. Returns when to call this again, if nothing else happens.
  BootTime advance(BootTime now);
  Result<Finding> reap(uid_t asker);

  // The Engine made it while its request was open, and no other request claims it.
  void confirm(const ObjectDetails& details);
  void begin_removal() { apply(Change::kTurnCame); }
  // During a removal this asks the gate. If that lets it pass, the stage names the request to send.
  void take_details(const ObjectDetails& details);
  void engine_obeyed();
  void engine_failed() { apply(Change::kEngineFailed); }
  void vanished();

 private:
  void apply(Change change) { stage_ = next_stage(stage_, change, request_.is_network()); }
  ObjectOrigin origin(std::span<const Process> lineage) const;
  void restore_verdict(std::span<const Process> lineage);
  ObjectVerdict hold_back(BootTime now) const;
  std::optional<ObjectVerdict> reprieve(BootTime now) const;
  void give_verdict(ObjectVerdict verdict);
  const ObjectDetails& add_cleanup(ObjectDetails& details);
  void announce_verdict();
  void announce_removal();
  void describe(std::span<const Process> lineage);
  void publish();

  const Surroundings& around_;
  Stage stage_ = Stage::kRequested;
  Request request_;
  ObjectDecision decision_;  // While it lingers.
  Duration grace_{0};
  uid_t asker_ = request_.uid;  // Of an order by hand. A restart forgets it.
  Finding finding_;

  // The evidence.
  std::vector<ProcessId> lineage_;
  std::vector<std::string> cgroups_;
  std::optional<ObjectDetails> details_;
  RenderReader::Reading render_;
  BootTime root_ended_at_;
  bool in_declared_session_ = false;  // One that has yet to end.
  bool lineage_changed_ = true;
};

}  // namespace orphan::docker

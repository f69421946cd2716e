// Decides what becomes of an object that a process had another service create, such as a container
// or a network. The evidence is the lineage of that process, the object's client. Pure.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "orphan/model/grounds.h"
#include "orphan/model/process.h"
#include "orphan/rules/rules.h"

namespace orphan {

struct ObjectOrigin {
  std::span<const Process> lineage;  // The client and then its ancestors.
  uid_t uid = 0;
  std::span<const std::string> cgroups;  // The client's; empty if it ended too soon to be read.
  uint64_t judged_through_ns = 0;        // Ends up to this time have had their say.
};

// What a client had been told to do with an object once it was done. The numbers are stored.
enum class Cleanup : uint8_t { kUnknown = 0, kRemove = 1, kStop = 2, kOrphan = 3 };

// What the service that holds the object says about it.
struct ObjectDetails {
  std::string id = {};
  std::string name = {};
  std::string image = {};
  WallTime created = {};
  std::map<std::string, std::string> labels = {};
  std::string restart_policy = {};      // Empty if it has none.
  std::vector<std::string> users = {};  // The containers on a network.
  bool is_network = false;
  Command command = {};                 // A container's.
  Cleanup cleanup = Cleanup::kUnknown;  // The daemon adds this, from the client's own inputs.
};

struct ObjectVerdict {
  Reason reason = Reason::kNone;
  Grounds grounds = {};
  std::string rule = {};
};

struct ObjectDecision {
  ObjectVerdict verdict;
  ProcessId root = 0;
  uid_t root_uid = 0;
  BootTime ended_at;  // The root's end.
  BootTime due;       // When the decision takes effect.
  Duration grace{0};
  uint64_t judged_through_ns = 0;
};

// The client's own end decides first. After it, only a session that claims everything inside it
// looks again: `orphanctl run`, or a rule with policy = "everything" and containers = "remove".
// Empty while the client lives, and when no new end changes anything.
std::optional<ObjectDecision> judge_object(const Config& config, const ObjectOrigin& origin);

// Lends `use` what rules are matched against at the end of `origin.lineage[index]`.
void with_subject(const ObjectOrigin& origin, size_t index,
                  const std::function<void(const Subject&)>& use);

// The verdict that the end of `origin.lineage[index]` gets under this configuration.
ObjectVerdict judge_object_at(const Config& config, const ObjectOrigin& origin, size_t index);

// A verdict that only lists the object, if the end of `origin.lineage[index]` asks for its removal
// but its client was not going to remove it, or shares it with others.
std::optional<ObjectVerdict> meant_to_outlive(const Config& config, const ObjectOrigin& origin,
                                              size_t index, const ObjectDetails& details);

// Nothing overrides these two, not even an order by hand: an opt-out or a keep rule,
std::optional<ObjectVerdict> wish_to_keep(const Config& config, const ObjectOrigin& origin,
                                          size_t index);
// and what the object itself says against its removal.
std::optional<ObjectVerdict> protection(const ObjectDetails& details);

}  // namespace orphan

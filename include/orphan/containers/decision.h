// Decides, from the lineage of its client, what becomes of a container or network. Pure.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "orphan/containers/engine.h"
#include "orphan/model/process.h"
#include "orphan/rules/config.h"

namespace orphan::docker {

struct Origin {
  std::span<const Process> lineage;  // The client and then its ancestors.
  uid_t uid = 0;
  std::span<const std::string> cgroups;  // The client's; empty if it ended too soon to be read.
  uint64_t judged_through_ns = 0;        // Ends up to this time have had their say.
};

struct Grounds {
  Reason reason = Reason::kNone;
  std::string evidence;
  std::string rule = {};
};

struct Decision {
  Grounds grounds;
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
std::optional<Decision> decide(const Config& config, const Origin& origin);

// What the object itself says against its removal, which nothing overrides.
std::optional<Grounds> protection(const Details& details);

}  // namespace orphan::docker

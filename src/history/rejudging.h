// What one snapshot says of each of its members under another configuration.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <unordered_map>

#include "orphan/history/snapshot.h"

namespace orphan {

struct Decision {
  enum class Kind {
    kOpen,       // It waits, as it did, and a later snapshot may decide.
    kAsBefore,   // Nothing that bears on it has changed.
    kElsewhere,  // It is left to another root's session, of which there may be no snapshot.
    kDoubted,    // It waits, and may have been reaped before the next snapshot.
    kUndecidable,
    kSpared,
    kWouldReap,
    kReaped,
  };

  Kind kind = Kind::kOpen;
  Verdict verdict{};
  Reason cause = Reason::kNone;
  std::string rule{};
  ProcessId root = 0;
  // How to show it, should it turn out to have no record.
  std::shared_ptr<const Finding> stand_in{};
  // Below a reap, one with no record has ended with its parent, unless an ancestor was spared.
  bool below_a_reap = false;
  bool was_spared = false;
  ProcessId live_parent = 0;

  bool follows_the_record() const { return kind <= Kind::kAsBefore; }
};

using Decisions = std::unordered_map<ProcessId, Decision>;

struct Rejudging {
  const Config& config;
  RulesDigest rules;
  // Is told of each snapshot that reaps, and says whether the rate limit is sure to allow that.
  std::function<bool(const Snapshot&)> admit;
};

// Why it is not known which of the session's rules match this live member. Empty if it is known.
std::string doubt_about_rules(const Snapshot& snapshot, const Session& session,
                              const RulesDigest& rules, size_t member);

// Brings `decisions`, which the earlier snapshots of the same boot have left, up to date.
void rejudge(const Rejudging& how, const Snapshot& snapshot, Decisions& decisions);

}  // namespace orphan

// Evidence together with what a configuration makes of it. Judging and planning read nothing else.
#pragma once

#include <deque>
#include <optional>
#include <unordered_map>
#include <vector>

#include "orphan/model/evidence.h"
#include "orphan/rules/rules.h"

namespace orphan {

// The time that a subtree has left, from its first signal.
struct Countdown {
  BootTime start;
  Duration grace{0};
  bool firm = false;  // Otherwise `start` moves on while the subtree saves its state.

  BootTime end() const { return start + grace; }
};

// What a member's descendants and neighbours mean for it. See summarise(). Members are named by
// their index in the session; 0, the root's, means none.
struct Summary {
  size_t relays_to = 0;    // A live descendant that is meant_to_stay().
  size_t shelters = 0;     // A live descendant that no policy may signal.
  size_t listener = 0;     // Itself or a descendant, listening on TCP.
  size_t told = 0;         // Of itself and its descendants, the one last told to stop.
  size_t attached_to = 0;  // A spared member at the other end of one of its pipes or connections.
  size_t drains = 0;  // A member, itself perhaps, that is finishing and whose output reaches it.
  CountedUse counted_use = CountedUse::kAll;  // The least that it or an ancestor has by its rules.
  bool cleans_up = false;  // It ignores SIGTERM, and waits on a pipe that other members hold.
  Duration wind_down{0};
  Duration grace{0};
};

// What the way down from the root means for a member. The planner fills it in.
struct Branch {
  bool below_failure = false;  // An ancestor under the root failed by itself.
  Reason reported = Reason::kNone;
  std::optional<Countdown> countdown;
  bool parent_dies = false;  // Of the signal that this plan gives it.
  bool looked_at = false;    // A live ancestor is a victim whose looks cover it.
};

struct Member : MemberEvidence {
  Ruling ruling;   // For the pair of the root and this member.
  size_t top = 0;  // The root's child that it descends from.
  std::vector<size_t> children;
  Summary summary;
  Branch branch;

  Policy policy() const { return ruling.treatment.policy; }
};

struct Session {
  const Config* config = nullptr;  // The rulings point into it.
  std::deque<Member> members;      // In the order of the evidence.
  std::unordered_map<ProcessId, size_t> index;
  std::vector<Ancestor> ancestors;
  std::optional<Order> order;
  bool complete = true;
  bool linked = false;  // A pipe or connection runs between two members.

  const Process& root() const { return members.front().process; }
  const Process& parent_of(size_t member) const { return members[members[member].parent].process; }
  bool by_hand() const { return order && order->reason == Reason::kByHand; }

  // The first call adds the root. Returns the new member's index.
  size_t add(MemberEvidence evidence);
  // The live members from this one down, parents first.
  std::vector<size_t> live_subtree(size_t member) const;
};

// Applies the rules to each member and summarises. `config` must outlive the session.
Session make_session(Evidence evidence, const Config& config);

// The ruling on a member, if it had these facts.
Ruling rule_on(const Session& session, const Member& member, const Facts& facts);
// The same as far as its record shows, for one that cannot be looked at.
Ruling rule_on_record(const Session& session, const Member& member);

// Fills in each member's summary, in time linear in the size of the session.
void summarise(Session& session);

}  // namespace orphan

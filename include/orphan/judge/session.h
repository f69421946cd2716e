// A root with all that it launched, as plain data. Judging and planning read nothing else.
#pragma once

#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "orphan/model/facts.h"
#include "orphan/model/process.h"
#include "orphan/rules/rules.h"

namespace orphan {

// A reap that is not the answer to a root's end. It covers one child of the root and its subtree.
struct Order {
  Reason reason = Reason::kByHand;  // Or kMaxAge.
  ProcessId target = 0;
  uid_t uid = 0;                       // Who asked, for kByHand.
  std::shared_ptr<const Rule> rule{};  // For kMaxAge, unless an earlier daemon began it.
};

// The time that a subtree has left, from its first signal.
struct Countdown {
  BootTime start;
  Duration grace{0};
};

// What a member's descendants and neighbours mean for it. See summarise(). Members are named by
// their index in the session; 0, the root's, means none.
struct Summary {
  size_t relays_to = 0;  // A live descendant that is marked nohup or opt-out.
  size_t shelters = 0;   // A live descendant that no policy may signal.
  size_t listener = 0;   // Itself or a descendant, listening on TCP.
  size_t told = 0;       // Of itself and its descendants, the one last told to stop.
  size_t fed_by = 0;     // A spared member that writes to its stdin.
  size_t drains = 0;     // A member, itself perhaps, that is finishing and whose output reaches it.
  Duration wind_down{0};
  Duration grace{0};
};

// What the way down from the root means for a member. The planner fills it in.
struct Branch {
  bool below_failure = false;  // An ancestor under the root failed by itself.
  Reason reported = Reason::kNone;
  std::optional<Countdown> countdown;
};

struct Member {
  Process process{};
  std::optional<Facts> facts;  // Only while it runs.
  bool released = true;        // If it has ended: its descriptors are closed.
  Ruling ruling;               // For the pair of the root and this member.

  size_t parent = 0;
  size_t top = 0;  // The root's child that it descends from.
  std::vector<size_t> children;

  Summary summary;
  Branch branch;
};

struct Session {
  std::vector<Member> members;  // The root first, and each parent before its children.
  std::unordered_map<ProcessId, size_t> index;
  std::optional<Order> order;
  bool complete = true;  // False if members came or went too fast to be listed.

  const Process& root() const { return members.front().process; }
  const Process& parent_of(size_t member) const { return members[members[member].parent].process; }

  // The first call adds the root. Returns the new member's index.
  size_t add(const Process& process, size_t parent) {
    const size_t at = members.size();
    Member& member = members.emplace_back();
    member.process = process;
    member.parent = parent;
    member.top = parent == 0 ? at : members[parent].top;
    if (at != 0) members[parent].children.push_back(at);
    index[process.id] = at;
    return at;
  }
};

// Fills in each member's summary, in time linear in the size of the session.
void summarise(Session& session);

}  // namespace orphan

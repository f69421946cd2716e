// All that was learnt about one session: a root, and what it launched. This is a plain value that
// can be stored as JSON and judged again, under any configuration.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "orphan/model/facts.h"
#include "orphan/model/process.h"

namespace orphan {

class JsonFields;

// A reap that is not the answer to a root's end. It covers one child of the root and its subtree.
struct Order {
  Reason reason = Reason::kByHand;  // Or kMaxAge.
  ProcessId target = 0;
  uid_t uid = 0;       // Who asked, for kByHand.
  std::string rule{};  // The rule's name for kMaxAge, unless an earlier daemon began it.
};

struct MemberEvidence {
  Process process{};
  size_t parent = 0;             // By its index among the members.
  std::optional<Facts> facts{};  // Only while it runs.
  bool released = true;          // If it has ended: its descriptors are closed.
};

struct Ancestor {
  Process process{};  // Blank if the line goes on further than was followed.
  CgroupId cgroup;
};

struct Evidence {
  // The root first, and each parent before its children. A deque, so that a huge session is not
  // held twice while it grows or while it is judged.
  std::deque<MemberEvidence> members;
  // The root's, innermost first: those that have ended, or all if a rule could ask about them.
  std::vector<Ancestor> ancestors;
  std::optional<Order> order;
  bool complete = true;  // False if members came or went too fast to be listed.
};

void json_fields(JsonFields& field, Evidence& evidence);

}  // namespace orphan

// The live pipes and connections that run between the members of a session.
#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "orphan/judge/session.h"

namespace orphan {

// Whether it has connected to a socket on which one of its descendants listens.
bool is_client_of_descendant(const Session& session, size_t member);

class Links {
 public:
  enum class Along { kStdin, kBothWays };
  // Gets a member and the one that led to it. Returns the member whose subtree to go on from.
  using Reached = std::function<size_t(size_t member, size_t from)>;

  explicit Links(const Session& session, Along along = Along::kBothWays);

  bool empty() const { return readers_.empty(); }
  // Whether it reads from a pipe that other members hold, and writes to none of them.
  bool only_receives(const Facts& facts) const;
  // Goes from each seed down its subtree and along the links there. Each link is followed once.
  void follow(std::vector<size_t> seeds, const Reached& reached) &&;

 private:
  using Holders = std::unordered_map<uint64_t, std::vector<size_t>>;

  const Session& session_;
  Holders readers_;
  Holders writers_;
};

}  // namespace orphan

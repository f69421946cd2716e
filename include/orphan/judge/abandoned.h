// What `orphanctl clean` takes. It asks the judge and the looks, as `thorough` does, but cannot
// wait to see what happens next. Pure.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "orphan/judge/preview.h"
#include "orphan/judge/use.h"

namespace orphan {

// Whether `thorough` could lift this mark.
bool may_be_lifted(Reason mark);

struct Taken {
  size_t member = 0;
  Verdict verdict;
};

// As far as marks go: the member if it is abandoned, and then the descendants that go with it.
std::vector<Taken> take_if_abandoned(const Session& session, size_t member);

// The top of a tree that marks would let go, and what has been seen of its use.
struct Glimpse {
  size_t member = 0;
  Usage usage{};
  // When a file or socket of its subtree says that it was last used.
  std::optional<BootTime> last_used{};
  bool watched_before = false;  // The daemon has watched it for as long as the rules ask.
};

// Why each of those that must stay has to, by the root's child that it descends from.
std::map<size_t, std::string> find_in_use(const Session& session,
                                          std::span<const Glimpse> glimpses);

}  // namespace orphan

// What survey.cpp and forgotten.cpp share.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "orphan/evidence/survey.h"

namespace orphan {

// A process and its descendants, during the second for which they are watched.
struct WatchedTree {
  ProcessId top = 0;
  // The next two are as of the last look. The trees of one launcher share their session.
  std::shared_ptr<Session> session{};
  size_t index = 0;
  Usage usage{};
  Counters first{};  // At the first look.

  const Member& member() const { return session->members[index]; }
  // When a file or socket of the tree says that it was last used.
  std::optional<BootTime> last_used(ProcTable& table) const;
};

// Finds the leftovers that look intended, and that only their owner can judge.
class ForgottenFinder {
 public:
  // Chooses, from the table alone, the processes that could be at the top of one.
  explicit ForgottenFinder(ProcSource& source);

  const std::set<ProcessId>& candidates() const { return candidates_; }
  // Whether no rule, service or desktop accounts for any of the tree. It changes the session's
  // rulings, so that the weak marks no longer count.
  bool is_unaccounted(const WatchedTree& tree) const;
  // Those of the trees that are forgotten, oldest first.
  std::vector<ListedTree> choose(const std::vector<const WatchedTree*>& trees) const;

 private:
  void add_copies(const ProcTable::Entry& parent);
  bool is_idle(const WatchedTree& tree) const;
  std::string evidence_for(const WatchedTree& tree, const std::set<ProcessId>& idle) const;

  ProcSource& source_;
  std::set<ProcessId> candidates_;
  std::set<ProcessId> in_deleted_folder_;
  // For each copy of a command, all the copies under its parent, oldest first.
  std::map<ProcessId, std::shared_ptr<std::vector<ProcessId>>> copies_;
};

}  // namespace orphan

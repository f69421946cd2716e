#include "orphan/kernel/child_finder.h"

#include <algorithm>

namespace orphan {

void ChildFinder::collect(const Process& parent, ProcessId candidate, Children& children) const {
  const std::optional<Process> child = table_.find(candidate);
  if (child && child->parent == parent.id) children.records.push_back(*child);
}

ChildFinder::Children ChildFinder::children_of(Process& parent) {
  Children children;
  const auto enough = [&] { return children.records.size() >= parent.child_count(); };
  const auto reread = [&] {
    const std::optional<Process> fresh = table_.find(parent.id);
    if (fresh) parent = *fresh;
    return fresh.has_value();
  };

  constexpr int kTries = 3;
  for (int i = 0; i < kTries; ++i) {
    std::vector<ProcessId> candidates(std::begin(parent.child_hints), std::end(parent.child_hints));
    std::erase(candidates, 0);
    if (candidates.size() < parent.child_count()) {
      const std::vector<ProcessId> linked = table_.linked_children(parent.id);
      candidates.insert(candidates.end(), linked.begin(), linked.end());
    }
    std::sort(candidates.begin(), candidates.end());
    candidates.erase(std::unique(candidates.begin(), candidates.end()), candidates.end());
    children.records.reserve(candidates.size());
    children.records.clear();
    for (const ProcessId id : candidates) {
      if (BootClock::now() >= deadline_) return {{}, false};
      collect(parent, id, children);
    }
    if (enough()) return children;
    if (!reread()) return {{}, false};
  }

  if (!scan_) {
    auto& pairs = scan_.emplace();
    // A scan that fails finds too few, which the caller is told.
    (void)table_.for_each([&](const Process& one) { pairs.emplace_back(one.parent, one.id); });
    std::sort(pairs.begin(), pairs.end());
  }
  children.records.clear();
  children.records.reserve(std::min<size_t>(parent.child_count(), scan_->size()));
  for (auto it = std::lower_bound(scan_->begin(), scan_->end(),
                                  std::pair<ProcessId, ProcessId>(parent.id, 0));
       it != scan_->end() && it->first == parent.id; ++it) {
    collect(parent, it->second, children);
  }
  children.complete = enough();
  return children;
}

}  // namespace orphan

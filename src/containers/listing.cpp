#include "orphan/containers/listing.h"

#include <fmt/format.h>

#include <algorithm>

namespace orphan::docker {
namespace {

// 0 if it does not match.
int closeness(const std::optional<ExternalObject>& object, std::string_view wanted) {
  if (!object || wanted.empty()) return 0;
  if (object->id == wanted) return 3;
  if (object->name == wanted) return 2;
  return object->id.starts_with(wanted) ? 1 : 0;
}

}  // namespace

void Listing::put(Entry entry) {
  const std::lock_guard lock(mutex_);
  const uint64_t key = entry.key;
  entries_.insert_or_assign(key, std::move(entry));
}

void Listing::erase(uint64_t key) {
  const std::lock_guard lock(mutex_);
  entries_.erase(key);
}

void Listing::clear() {
  const std::lock_guard lock(mutex_);
  entries_.clear();
}

std::vector<Finding> Listing::findings(bool all) const {
  std::vector<Finding> found;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [key, entry] : entries_) {
      if (entry.shown >= (all ? Shown::kWithAll : Shown::kAlways)) found.push_back(entry.finding);
    }
  }
  std::sort(found.begin(), found.end(),
            [](const Finding& a, const Finding& b) { return a.started_at < b.started_at; });
  return found;
}

Result<Listing::Entry> Listing::find(std::string_view id_or_name, uid_t asker) const {
  const std::lock_guard lock(mutex_);
  const Entry* best = nullptr;
  int best_closeness = 0;
  size_t ties = 0;
  for (const auto& [key, entry] : entries_) {
    if (asker != 0 && entry.finding.who.uid != asker) continue;
    const int how_close = closeness(entry.finding.object, id_or_name);
    if (how_close == best_closeness) ++ties;
    if (how_close <= best_closeness) continue;
    best = &entry;
    best_closeness = how_close;
    ties = 1;
  }
  if (best == nullptr) {
    return Error{fmt::format("no Docker container or network '{}' is known{} (see orphanctl list "
                             "--all)",
                             printable(id_or_name), asker == 0 ? "" : " to be yours"),
                 ENOENT};
  }
  if (ties == 1) return *best;
  return Error{
      fmt::format("'{}' matches {} Docker objects (give a longer id)", printable(id_or_name), ties),
      EINVAL};
}

}  // namespace orphan::docker

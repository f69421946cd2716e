#include "links.h"

#include <algorithm>
#include <unordered_set>

namespace orphan {
namespace {

// Calls visit(descriptor) for each that could be a link. A pipe of which the process holds both
// ends is none: it wakes itself through that, or shares it with everybody, as make's jobs do.
template <typename Visit>
void for_each_link(const Facts& facts, const Visit& visit) {
  std::unordered_set<uint64_t> reads;
  std::unordered_set<uint64_t> writes;
  for (const Descriptor& file : facts.others) {
    if (file.kind != ORPHAN_FILE_PIPE) continue;
    if (file.reads_from != 0) reads.insert(file.reads_from);
    if (file.writes_to != 0) writes.insert(file.writes_to);
  }
  facts.for_each_descriptor([&](const Descriptor& file) {
    if (file.has_peer() && !writes.contains(file.reads_from) && !reads.contains(file.writes_to)) {
      visit(file);
    }
  });
}

}  // namespace

bool is_client_of_descendant(const Session& session, size_t member) {
  const std::optional<Facts>& facts = session.members[member].facts;
  if (!facts) return false;
  std::unordered_set<uint64_t> peers;
  facts->for_each_descriptor([&](const Descriptor& file) {
    // A socket pair has neither a name nor a port.
    const bool dialled = file.kind == ORPHAN_FILE_TCP || !file.name.empty();
    if (file.has(ORPHAN_FILE_CONNECTED) && dialled && file.writes_to != 0)
      peers.insert(file.writes_to);
  });
  if (peers.empty()) return false;
  return std::ranges::any_of(session.live_subtree(member), [&](size_t below) {
    const Facts& other = session.members[below].facts.value();
    const auto is_peer = [&](const Descriptor& file) { return peers.contains(file.reads_from); };
    return below != member && other.find_descriptor(is_peer) != nullptr;
  });
}

Links::Links(const Session& session, Along along) : session_(session) {
  for (size_t i = 1; i < session.members.size(); ++i) {
    const std::optional<Facts>& facts = session.members[i].facts;
    if (!facts) continue;
    for_each_link(*facts, [&](const Descriptor& file) {
      const bool reads = along == Along::kBothWays || &file == &facts->in;
      if (file.reads_from != 0 && reads) readers_[file.reads_from].push_back(i);
      if (file.writes_to != 0) writers_[file.writes_to].push_back(i);
    });
  }
  std::erase_if(readers_, [&](const auto& entry) { return !writers_.contains(entry.first); });
  if (along == Along::kStdin) writers_.clear();
}

bool Links::only_receives(const Facts& facts) const {
  bool receives = false;
  bool sends = false;
  for_each_link(facts, [&](const Descriptor& file) {
    receives = receives || readers_.contains(file.reads_from);
    sends = sends || readers_.contains(file.writes_to);
  });
  return receives && !sends;
}

void Links::follow(std::vector<size_t> seeds, const Reached& reached) && {
  std::vector<bool> seen(session_.members.size());
  while (!seeds.empty()) {
    const size_t index = seeds.back();
    seeds.pop_back();
    if (seen[index]) continue;
    seen[index] = true;

    const Member& member = session_.members[index];
    seeds.insert(seeds.end(), member.children.begin(), member.children.end());
    if (!member.facts) continue;
    const auto cross = [&](Holders& holders, uint64_t channel) {
      const auto entry = holders.extract(channel);
      if (!entry) return;
      for (const size_t other : entry.mapped()) {
        if (other != index) seeds.push_back(reached(other, index));
      }
    };
    for_each_link(*member.facts, [&](const Descriptor& file) {
      cross(readers_, file.writes_to);
      cross(writers_, file.reads_from);
    });
  }
}

}  // namespace orphan

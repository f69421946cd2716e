// What a subtree has done between two looks, as its counters and its open files show.
#pragma once

#include <algorithm>
#include <vector>

#include "orphan/judge/use.h"

namespace orphan {

// Why something that it did may have been work, although no look can show that.
enum class Doubt {
  kNone,
  kBytes,   // It moved bytes that may have gone to /dev/null, or ran with a device or a mapping.
  kSocket,  // It ran while it held a socket to the outside whose traffic is not counted.
};

struct Changes {
  // The present, for the next look to be compared with.
  Counters counters;
  std::vector<Usage::Position> positions;
  size_t sleepers = 0;

  bool runnable = false;
  bool waits_for_disk = false;
  bool has_client = false;
  Grounds work;  // The most telling of what it did; empty if it did none.
  Doubt doubt = Doubt::kNone;
  uint64_t empty_calls = 0;  // Reads and writes that moved nothing, if it has a dead descriptor.
};

Changes compare_looks(const Session& session, const SessionSockets& sockets, size_t member,
                      const Usage& before, Duration interval);

inline uint64_t growth(uint64_t before, uint64_t after) {
  return after - std::min(before, after);
}

// A device through which data can reach the outside: not a GPU, and not a terminal for messages.
bool is_data_device(const Facts& facts, const Descriptor& file);
// Whether one of them waits for clients on a socket that takes connections.
bool any_listens(const Session& session, const std::vector<size_t>& members);

}  // namespace orphan

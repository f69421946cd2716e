// The programs that leak most, for `orphanctl top`.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_set>
#include <utility>

#include "orphan/model/finding.h"

namespace orphan {

class Top {
 public:
  // Further pairs of root and program are counted together under the name "(other)".
  static constexpr size_t kMaxPrograms = 1000;

  // Counts what was reaped or would have been, and ignores the other states.
  void add(const Finding& finding);
  // The `programs` array of docs/protocol.md.
  void append_json(std::string& out) const;

 private:
  struct Tally {
    uint64_t reaped = 0;
    uint64_t would_reap = 0;
    uint64_t rss_bytes = 0;
    std::unordered_set<uint64_t> sessions;
    Finding latest;
  };

  std::map<std::pair<std::string, std::string>, Tally> tallies_;  // By root and program.
};

}  // namespace orphan

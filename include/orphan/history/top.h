// The programs that leak most, for `orphanctl top`.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "orphan/protocol/replies.h"

namespace orphan {

class Top {
 public:
  // Further pairs of root and program are counted together under the name "(other)".
  static constexpr size_t kMaxPrograms = 1000;

  // Counts what was reaped or would have been, and ignores the other states.
  void add(const Finding& finding);
  // Most leaks first.
  std::vector<Leaker> ranking() &&;

 private:
  struct Row {
    Leaker leaker;
    std::unordered_set<uint64_t> sessions;
  };

  std::map<std::pair<std::string, std::string>, Row> rows_;  // By root and program.
};

}  // namespace orphan

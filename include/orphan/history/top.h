// The programs, users or namespaces that leak most, for `orphanctl top`.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_set>
#include <vector>

#include "orphan/protocol/replies.h"
#include "orphan/protocol/request.h"

namespace orphan {

class Top {
 public:
  // Further lines are counted together, as the program "(other)".
  static constexpr size_t kMaxPrograms = 1000;

  // `live_at` is the time of a listing of live orphans. Without it, the findings are the history's.
  explicit Top(Grouping by = Grouping::kProgram, std::optional<WallTime> live_at = {})
      : by_(by), live_at_(live_at) {}

  // Of the history it counts only what was reaped, or would have been.
  void add(const Finding& finding);
  // Most leaks first, or for live orphans most memory.
  std::vector<Leaker> ranking() &&;

 private:
  struct Row {
    Leaker leaker;
    std::unordered_set<uint64_t> sessions;
  };

  // Root, program, user and namespace.
  using Key = std::tuple<std::string, std::string, std::optional<uid_t>, std::string>;
  Key key_of(const Finding& finding) const;

  Grouping by_;
  std::optional<WallTime> live_at_;
  std::map<Key, Row> rows_;
};

}  // namespace orphan

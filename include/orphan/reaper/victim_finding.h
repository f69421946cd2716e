// What is said about a victim, for as long as it is followed. A Finding takes a kilobyte, most of
// which is the same throughout a session, so victims share that part.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "orphan/model/finding.h"

namespace orphan {

class VictimFinding {
 public:
  // `common` is the shared part of the last victim. It is used if it fits, and replaced otherwise.
  VictimFinding(Finding finding, std::shared_ptr<const Finding>& common);

  Finding whole() const;
  void set_signal(std::optional<int> signal) { signal_ = signal; }

 private:
  std::shared_ptr<const Finding> common_;
  Who who_;
  std::string evidence_;
  uint64_t rss_bytes_;
  WallTime started_at_;
  WallTime time_;
  std::optional<int> signal_;
  std::optional<Holds> holds_;
};

}  // namespace orphan

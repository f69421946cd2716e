// `orphanctl pause`, kept in the state directory so that it survives a restart.
#pragma once

#include <optional>
#include <string>

#include "orphan/sys/clock.h"
#include "orphan/sys/result.h"

namespace orphan {

// For the event loop's thread.
class Pause {
 public:
  Pause() = default;  // For a reaper that nobody can pause.
  // A file that cannot be understood counts as a pause with no end.
  explicit Pause(const std::string& state_dir);

  // A pause takes effect even if it cannot be saved.
  Result<> begin(std::optional<Duration> length);
  Result<> end();

  // Whether a failure at `time` is only reported: so is the backlog of a pause that is over.
  bool covers(BootTime time) const;
  bool active() const { return covers(BootClock::now()); }
  // Empty if there is no pause, or it has no end.
  std::optional<WallTime> until() const;

 private:
  Result<> save() const;

  std::string path_;
  WallTime until_ = WallTime::min();
};

}  // namespace orphan

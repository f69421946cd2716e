// Catches a process that forks its successor faster than a session can be swept.
//
// It is stopped first, through the gate, and then judged like any other. Whatever is not signalled
// after that is continued. The stop is noted in the table, so that the next daemon does so if this
// one dies.
#pragma once

#include <vector>

#include "orphan/reaper/context.h"

namespace orphan {

// Counts the sweeps in a row that could not keep up with their session.
class OutrunCounter {
 public:
  // `closing` says that this sweep found nothing left to do.
  void note(const Session& session, bool missed, bool closing);
  bool any() const { return count_ > 0; }
  // Sweeping alone will not catch it.
  bool hopeless() const { return count_ >= 8; }

 private:
  uint64_t membership_ = 0;  // A digest, to tell a session that moves from one that is stuck.
  unsigned count_ = 0;
};

class ForkStopper {
 public:
  enum class Below {
    kEnded,    // For one that changes its pid by fork and exit, and so calls no exec.
    kVictims,  // Once they are being killed: for a chain that grows at its tip.
  };

  // Stops each new process that appears below such members, until all is quiet or its time is up.
  ForkStopper(ReaperContext& context, const Session& session, Below below, BootTime since);
  ForkStopper(const ForkStopper&) = delete;
  ForkStopper& operator=(const ForkStopper&) = delete;
  ~ForkStopper();

 private:
  bool gather_evidence(const Process& process);
  bool stop(const Process& process, const Process& top);

  ReaperContext& context_;
  const Below below_;
  const BootTime since_;
  // The root, the root's child above the newcomer, and the newcomer: what the gate asks about.
  Session line_;
  std::vector<ProcessId> stopped_;
};

}  // namespace orphan

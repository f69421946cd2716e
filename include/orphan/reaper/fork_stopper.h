// Catches a process that forks its successor faster than a session can be collected.
//
// It is stopped first, through the gate, and then judged like any other. Whatever is not signalled
// after that is continued. The stop is noted in the table, so that the next daemon does so if this
// one dies.
#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "orphan/reaper/context.h"

namespace orphan {

// Counts the rounds in a row that could not keep up with their session.
class OutrunCounter {
 public:
  // `closing` says that this round found nothing left to do.
  void note(const Session& session, bool missed, bool closing);
  bool any() const { return count_ > 0; }
  // Rounds alone will not catch it.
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

  ForkStopper(ReaperContext& context, const Session& session, Below below, BootTime since);
  ForkStopper(const ForkStopper&) = delete;
  ForkStopper& operator=(const ForkStopper&) = delete;
  ~ForkStopper();

  // For 5 ms at most, stops each new process that appears below such members. Returns whether to
  // call it again, which is until all is quiet or its time is up.
  bool stop_newcomers();

 private:
  // A process whose children are looked out for.
  struct OpenEnd {
    ProcessId id = 0;
    ProcessId top = 0;  // The root's child above it; 0 if that is not known yet.
  };

  void find_open_ends(const Session& session);
  bool look_below(size_t end);
  bool gather_evidence(const Process& process);
  bool stop(const Process& process, const Process& top);

  ReaperContext& context_;
  const std::shared_ptr<const Config> config_;
  const Below below_;
  const BootTime since_;
  // The root, the root's child above the newcomer, and the newcomer: what the gate asks about.
  Session line_;
  std::vector<OpenEnd> ends_;
  std::unordered_map<ProcessId, Process> tops_;
  std::unordered_set<ProcessId> members_;  // Those that the round saw,
  std::unordered_set<ProcessId> seen_;     // and those that need no further thought.
  unsigned turns_left_;
  std::vector<ProcessId> stopped_;
};

}  // namespace orphan

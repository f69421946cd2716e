// Catches a process that forks its successor faster than it can be judged.
//
// It is stopped first, on its record alone, and then judged like any other. Whatever is not
// signalled after that is continued. The stop is noted in the table, so that the next daemon does
// so if this one dies.
#pragma once

#include <vector>

#include "orphan/core/session.h"
#include "orphan/record/observer.h"
#include "orphan/tracker/probe.h"
#include "orphan/tracker/table.h"

namespace orphan {

class Snare {
 public:
  enum class Below {
    kEnded,    // For one that changes its pid by fork and exit, and so calls no exec.
    kVictims,  // Once they are being killed: for a chain that grows at its tip.
  };

  // Stops each new process that appears below such members and shows no mark in its record. It
  // watches until all is quiet, for at most a few milliseconds plus `extra`.
  Snare(const ProcessTable& table, Probe& probe, Observer& observer, const Session& session,
        Below below, Duration extra);
  Snare(const Snare&) = delete;
  Snare& operator=(const Snare&) = delete;
  ~Snare();

 private:
  void stop(const Process& process, const Root& root);

  const ProcessTable& table_;
  Probe& probe_;
  Observer& observer_;
  std::vector<Process> stopped_;
};

// Undoes a stop that orphand may have sent.
void continue_process(Probe& probe, const Process& process);

}  // namespace orphan

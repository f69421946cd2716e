// Catches a process that forks its successor faster than it can be judged.
//
// It is stopped first, on its record alone, and then judged like any other. Whatever is not
// signalled after that is continued. The stop is noted in the table, so that the next daemon does
// so if this one dies.
#pragma once

#include <vector>

#include "orphan/judge/session.h"
#include "orphan/kernel/inspector.h"
#include "orphan/kernel/table.h"
#include "orphan/model/event_sink.h"

namespace orphan {

class ForkStopper {
 public:
  enum class Below {
    kEnded,    // For one that changes its pid by fork and exit, and so calls no exec.
    kVictims,  // Once they are being killed: for a chain that grows at its tip.
  };

  // Stops each new process that appears below such members and shows no mark in its record. It
  // watches until all is quiet, for at most a few milliseconds plus `extra`.
  ForkStopper(const ProcessTable& table, Inspector& inspector, EventSink& observer,
              const Session& session, Below below, Duration extra);
  ForkStopper(const ForkStopper&) = delete;
  ForkStopper& operator=(const ForkStopper&) = delete;
  ~ForkStopper();

 private:
  void stop(const Process& process, const Root& root);

  const ProcessTable& table_;
  Inspector& inspector_;
  EventSink& observer_;
  std::vector<Process> stopped_;
};

// Undoes a stop that orphand may have sent.
void continue_process(Inspector& inspector, const Process& process);

}  // namespace orphan

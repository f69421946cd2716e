// Catches a process that changes its pid, by fork and exit, faster than it can be judged.
//
// It is stopped first, on its record alone, and then judged like any other. Whatever is not
// signalled after that is continued.
#pragma once

#include <vector>

#include "orphan/core/session.h"
#include "orphan/tracker/probe.h"
#include "orphan/tracker/table.h"

namespace orphan {

class Snare {
 public:
  // Watches the session's ended members for a few milliseconds, and stops each new process that
  // appears below them, has not called exec, and shows no mark in its record.
  Snare(const ProcessTable& table, Probe& probe, const Session& session);
  Snare(const Snare&) = delete;
  Snare& operator=(const Snare&) = delete;
  ~Snare();

 private:
  bool signal(const Process& process, int number);

  const ProcessTable& table_;
  Probe& probe_;
  std::vector<Process> stopped_;
};

}  // namespace orphan

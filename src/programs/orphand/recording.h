// What the daemon does for the record alone: snapshots, holdings, outcomes and notices. It has
// a lane of its own, so no verdict waits for any of it.
#pragma once

#include <memory>

#include "orphan/history/history.h"
#include "orphan/reaper/event_fanout.h"
#include "orphan/reaper/outcome_tracker.h"
#include "orphan/reaper/session_recorder.h"
#include "orphan/telemetry/terminal_notice.h"

namespace orphan {

class Recording {
 public:
  // All of these must outlive it.
  struct Parts {
    EventLoop& loop;
    History& history;
    EventFanout& events;  // It adds its own sinks.
    const ProcessTable& table;
    const EvidenceSource& processes;
    Watches& watches;
    const std::shared_ptr<const Config>& config;
  };

  Recording(const Parts& parts, WorkerPool& pool, BackgroundCollector::NewTool new_source);
  // Ends the jobs before what they use.
  ~Recording() { workers_.drain(); }

  SessionObserver& observer() { return recorder_; }

 private:
  BackgroundCollector workers_;
  SessionRecorder recorder_;
  OutcomeTracker outcomes_;
  TerminalNotice notice_;
};

}  // namespace orphan

// What the reaper tells the log, the history, the metrics and the pod events.
#pragma once

#include <span>

#include "orphan/model/finding.h"

namespace orphan {

// Called on the event loop, so no method may wait for the network.
class EventSink {
 public:
  virtual ~EventSink() = default;

  // These are about to be sent `signal`. It is called again before a SIGKILL, with the same
  // `who.id`. This delays the signal: do here only what must survive a crash.
  virtual void signalling(std::span<const Finding> /*victims*/) {}
  // It is about to be sent SIGSTOP, so that it can be judged. It is continued unless signalling()
  // follows.
  virtual void stopping(const Finding& /*finding*/) {}
  // It had ended by itself, so the stop or the first signal that was announced was never sent.
  virtual void withdrawn(const Finding& /*victim*/) {}
  // The first signal was sent, `latency` after the root's end.
  virtual void signalled(const Finding& /*victim*/, Duration /*latency*/) {}
  // It was signalled, but is left alone from now on. settled() follows.
  virtual void reprieved(const Finding& /*finding*/) {}
  // A verdict or an outcome: spared, would-reap, stuck or reaped. Stuck may turn into reaped.
  virtual void settled(const Finding& /*finding*/) {}
  // A session is finished with. `victims` are those that were reaped, or would have been.
  // It is told only of those that have a workload.
  virtual void session_closed(std::span<const Finding> /*victims*/) {}
};

}  // namespace orphan

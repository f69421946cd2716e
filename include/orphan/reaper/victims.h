// Sends the signals, and follows each process that was signalled until it has gone.
//
// A pidfd is open only for the moment of a signal, so the number of victims is not limited by the
// number of descriptors. That one has gone is read from the state that makes a pidfd readable.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "orphan/judge/session.h"
#include "orphan/kernel/inspector.h"
#include "orphan/model/event_sink.h"
#include "orphan/reaper/verdict_notes.h"

namespace orphan {

// Names what a process is reaped for: a root's end, or an order for the process with this id.
struct CaseKey {
  ProcessId id = 0;
  bool order = false;
  bool operator==(const CaseKey&) const = default;
  bool operator<(const CaseKey& other) const {
    return id != other.id ? id < other.id : order < other.order;
  }
};

class Victims {
 public:
  struct Victim {
    Finding finding;
    uint64_t handle = 0;
    CaseKey owner;
    Countdown countdown;
    std::optional<BootTime> killed_at{};
    std::optional<BootTime> ended_at{};  // When that was first seen.
    BootTime ran_at{};                   // When it was last seen runnable, after SIGKILL.
  };

  // One first signal. `process` is the record that was judged.
  struct Strike {
    const Process* process = nullptr;
    Countdown countdown;
    int signal = 0;
    bool freeze = false;  // Stop it for now; kill() follows.
    enum class Outcome { kSent, kMissed, kRefused } outcome = Outcome::kMissed;
  };

  Victims(Inspector& inspector, EventSink& observer, VerdictNotes& notes)
      : inspector_(inspector), observer_(observer), notes_(notes) {}

  // Records, then signals. A strike is missed if its process has gone or changed since it was
  // judged, and refused if the kernel will not let us signal it.
  void strike(CaseKey owner, BootTime since, std::span<Strike> strikes,
              const std::function<Finding(size_t)>& describe);
  // Takes over a process that an earlier daemon signalled.
  void resume(CaseKey owner, const Process& process, Countdown countdown, Finding finding);
  void kill(std::span<const ProcessId> ids);
  // Stops following a process that is to be left alone after all.
  std::optional<Victim> abandon(ProcessId id);

  // Calls `changed` for each victim that has been reaped or has become stuck.
  void poll(const std::function<void(const Victim&, State before)>& changed);

  const Victim* find(ProcessId id) const;
  bool empty() const { return victims_.empty(); }
  uint64_t signals_sent() const { return signals_sent_; }

 private:
  Result<> send_first(const Strike& strike, Reason reason);
  bool has_gone(Victim& victim, BootTime now);
  bool is_stuck(Victim& victim, BootTime now);

  Inspector& inspector_;
  EventSink& observer_;
  VerdictNotes& notes_;
  std::unordered_map<ProcessId, Victim> victims_;
  std::map<CaseKey, BootTime> recent_ends_;  // When each case last lost a victim.
  uint64_t signals_sent_ = 0;
};

}  // namespace orphan

// What the reapers of all sessions share.
#pragma once

#include <compare>
#include <memory>
#include <unordered_map>

#include "orphan/evidence/background_collector.h"
#include "orphan/kernel/watches.h"
#include "orphan/model/event_sink.h"
#include "orphan/reaper/gate.h"
#include "orphan/reaper/look_budget.h"
#include "orphan/reaper/verdict_notes.h"

namespace orphan {

// Names what a process is reaped for: a root's end, or an order for the process with this id.
struct SessionKey {
  ProcessId id = 0;
  bool order = false;

  auto operator<=>(const SessionKey&) const = default;  // NOLINT(modernize-use-nullptr): misfires
};

class SessionObserver;

struct ReaperContext {
  EvidenceSource& processes;
  Gate& gate;
  Restraints& restraints;
  VerdictNotes& notes;
  EventSink& events;
  const std::shared_ptr<const Config>& config;  // Whichever is in force.
  Watches* watches = nullptr;                   // Without one, only the looks count.
  // Without one, all evidence is collected on the caller's thread, however long that takes.
  BackgroundCollector* background = nullptr;
  // Has Reaper::collected() called on the event loop. The background threads call this.
  std::function<void(SessionKey)> on_collected{};
  SessionObserver* observer = nullptr;
  // The session that follows each victim. Sessions nest, and a victim belongs to just one.
  std::unordered_map<ProcessId, SessionKey> owners{};
  LookBudget looks{};
};

}  // namespace orphan

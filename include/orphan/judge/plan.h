// Decides what is to be done for a session now, and when to look again.
#pragma once

#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "orphan/judge/judge.h"
#include "orphan/judge/session.h"

namespace orphan {

// What is remembered of a session between one look and the next.
struct Progress {
  Reason hold = Reason::kNone;            // Why leaks are only reported, whatever the rules say.
  double splay_share = 0;                 // From 0 to 1.
  BootTime give_up_at = BootTime::max();  // After this, a provisional verdict is final.
  std::optional<BootTime> first_signal;
  std::unordered_set<ProcessId> judged;                 // Spared or reported for this session.
  std::unordered_map<ProcessId, Countdown> countdowns;  // Signalled.
  std::unordered_set<ProcessId> killed;
  std::unordered_set<ProcessId> foreign;  // Being reaped for another session.
};

struct Step {
  enum class Kind {
    kWait,    // Not judged yet; the evidence says what for.
    kSettle,  // Spared or only reported.
    kSignal,  // Send the first signal, or SIGKILL if `overdue`.
    kResume,  // An earlier daemon signalled it.
    kKill,
  };

  Kind kind = Kind::kWait;
  size_t member = 0;
  Verdict verdict;
  Countdown countdown;
  bool overdue = false;
};

struct Plan {
  std::vector<Step> steps;  // Parents before their children.
  std::optional<BootTime> look_again;
};

// Plans for the members below `from`. Reads no clock and no file; it changes only the members'
// `branch`, on which a later plan for a part of the session builds.
Plan plan(Session& session, const Progress& progress, BootTime now, size_t from = 0);

}  // namespace orphan

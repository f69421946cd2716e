// Decides what is to become of each member of a session now, and when to look again.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "orphan/judge/judge.h"
#include "orphan/model/usage.h"

namespace orphan {

// What is remembered of one member between one plan and the next.
struct Memory {
  bool left_alone = false;             // Spared or reported, for this session.
  bool foreign = false;                // Being reaped for another session.
  bool killed = false;                 // Past the point at which anything could spare it.
  std::optional<Countdown> countdown;  // It has been signalled for this session.
  const Usage* usage = nullptr;
};

// And of the session.
struct Progress {
  BootTime since;               // When it arose.
  Reason hold = Reason::kNone;  // Why leaks are only reported, whatever the rules say.
  double splay_share = 0;       // From 0 to 1.
  // The intervals between looks grow from the one to the other, unless a deadline comes first.
  Duration shortest_look{0};
  Duration longest_look{0};
  std::optional<BootTime> first_signal;
  std::function<Memory(ProcessId)> recall;
};

struct Step {
  enum class Kind {
    kWait,   // Not judged yet. The grounds, if there are any, say what for.
    kLeave,  // Spared or only reported.
    kReap,   // It is, or stays, a victim.
  };
  Kind kind = Kind::kWait;
  size_t member = 0;
  Verdict verdict{};
  Countdown countdown{};
  std::shared_ptr<Usage> usage{};  // For one that is being looked at.
  Reason cause = Reason::kNone;    // For one that is only reported: what would have reaped it.
  bool follows_parent = false;     // It is reaped only if its parent's signal in this plan is sent.
};

struct Plan {
  std::vector<Step> steps;  // Parents before their children.
  std::optional<BootTime> look_again;
};

// A plan with all that it was made from, before it is carried out.
struct Planning {
  const Session& session;
  const Progress& progress;
  const Plan& plan;
  BootTime at;
};

// Reads no clock and no file, and changes only the members' `branch`.
Plan plan(Session& session, const Progress& progress, BootTime now);

}  // namespace orphan

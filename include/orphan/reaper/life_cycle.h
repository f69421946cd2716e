// The life cycle of one orphan. advance() says what comes next and does nothing itself.
//
//   Waiting ⇄ Watched ──► Signalled ──► Killed ──► Stuck
//      │         │         │   │          │          │
//      └─────────┴────┬────┘   └──────────┴────┬─────┘
//                     ▼                        ▼
//                 LeftAlone                 Exited ──► Gone
#pragma once

#include <memory>
#include <optional>
#include <variant>

#include "orphan/abi.h"
#include "orphan/judge/session.h"
#include "orphan/model/usage.h"

namespace orphan::life {

// It has not been judged yet.
struct Waiting {};
// Likewise, and it is being looked at to see whether it is in use.
struct Watched {
  std::shared_ptr<Usage> usage;  // On the heap, or every other state would be as large.
};
// It was spared, or is only reported.
struct LeftAlone {};

// The states from the first signal on.
struct Victim {
  Countdown countdown;
};
struct Signalled : Victim {
  std::shared_ptr<Usage> usage{};  // If it is being looked at, to see whether it saves its state.
};
// Nothing can spare it any more.
struct Killed : Victim {
  BootTime at;
  BootTime ran_at;  // When it was last seen runnable.
};
struct Stuck : Victim {};
// It has ended, and its new parent has yet to wait for it.
struct Exited : Victim {
  BootTime at;
};
struct Gone : Victim {
  bool zombie = false;
};

using State = std::variant<Waiting, Watched, LeftAlone, Signalled, Killed, Stuck, Exited, Gone>;

// What the plan says of it,
struct Wait {
  std::shared_ptr<Usage> usage;
};
struct Leave {};
struct Reap {
  Countdown countdown;
  int first_signal = 0;
  bool delivered = false;  // An earlier daemon's first signal reached it.
  bool exiting = false;    // No signal could change anything.
  bool freeze = false;     // Its session refills too fast, so SIGKILL is put off.
  std::shared_ptr<Usage> usage{};
};
// or what the kernel does.
struct Seen {
  orphan_presence presence = ORPHAN_RUNNING;
  bool runnable = false;
  std::optional<BootTime> last_end{};  // Of any victim of its session.
};

using Event = std::variant<Wait, Leave, Reap, Seen>;

// With `send`, the state is entered only if the gate lets that signal through.
struct Transition {
  State next;
  std::optional<int> send{};
};

Transition advance(const State& state, Event event, BootTime now);

// Null before the first signal.
const Victim* as_victim(const State& state);
// Null unless it is being looked at.
Usage* usage_of(const State& state);
// Whether it has been signalled and has not gone.
bool is_followed(const State& state);

}  // namespace orphan::life

#include "orphan/reaper/life_cycle.h"

#include <algorithm>
#include <csignal>

namespace orphan::life {
namespace {

// How long a new parent has to wait for a victim before that is reported as a zombie.
constexpr Duration kZombieAfter = std::chrono::seconds(1);
// After SIGKILL, a process is stuck once it has shown no progress for this long,
constexpr Duration kStuckAfter = std::chrono::seconds(3);
// or is still there after this long, whatever it shows.
constexpr Duration kSlowestDeath = std::chrono::minutes(1);

bool is_unjudged(const State& state) {
  return std::holds_alternative<Waiting>(state) || std::holds_alternative<Watched>(state);
}

Transition on(const State& state, Wait wait, BootTime /*now*/) {
  if (!is_unjudged(state)) return {state};
  return {wait.usage ? State(Watched{std::move(wait.usage)}) : Waiting{}};
}

Transition on(const State& state, Leave /*leave*/, BootTime /*now*/) {
  return {is_unjudged(state) || std::holds_alternative<Signalled>(state) ? LeftAlone{} : state};
}

Transition on(const State& state, const Reap& reap, BootTime now) {
  const bool first = is_unjudged(state);
  if (!first && !std::holds_alternative<Signalled>(state)) return {state};
  const Signalled signalled{{reap.countdown}, reap.usage};
  const Killed killed{{reap.countdown}, now, now};

  if (now >= reap.countdown.end()) {
    if (reap.exiting) return {killed};
    if (!reap.freeze) return {killed, SIGKILL};
    return {signalled, first ? std::optional(SIGSTOP) : std::nullopt};
  }
  if (!first || reap.delivered || reap.exiting) return {signalled};
  return {reap.first_signal == SIGKILL ? State(killed) : signalled, reap.first_signal};
}

Transition on(const State& state, const Seen& seen, BootTime now) {
  if (!is_followed(state)) return {state};
  const Victim victim = *as_victim(state);
  if (seen.presence == ORPHAN_GONE) return {Gone{victim, false}};
  if (const auto* exited = std::get_if<Exited>(&state)) {
    return {now - exited->at >= kZombieAfter ? Gone{victim, true} : state};
  }
  if (seen.presence == ORPHAN_ZOMBIE) return {Exited{victim, now}};

  // To exit takes a CPU, and locks that a process shares with its siblings. So one that waits for a
  // CPU is only slow, and so is one whose session is still emptying.
  const auto* killed = std::get_if<Killed>(&state);
  if (killed == nullptr) return {state};
  const BootTime ran_at = seen.runnable ? now : killed->ran_at;
  const BootTime progress = std::max(ran_at, seen.last_end.value_or(ran_at));
  if (now - progress >= kStuckAfter || now - killed->at >= kSlowestDeath) return {Stuck{victim}};
  return {Killed{victim, killed->at, ran_at}};
}

}  // namespace

Transition advance(const State& state, Event event, BootTime now) {
  return std::visit([&](auto& what) { return on(state, std::move(what), now); }, event);
}

const Victim* as_victim(const State& state) {
  const auto get = [](const auto& one) -> const Victim* {
    if constexpr (std::is_base_of_v<Victim, std::decay_t<decltype(one)>>) return &one;
    return nullptr;
  };
  return std::visit(get, state);
}

Usage* usage_of(const State& state) {
  if (const auto* watched = std::get_if<Watched>(&state)) return watched->usage.get();
  const auto* signalled = std::get_if<Signalled>(&state);
  return signalled != nullptr ? signalled->usage.get() : nullptr;
}

bool is_followed(const State& state) {
  return as_victim(state) != nullptr && !std::holds_alternative<Gone>(state);
}

}  // namespace orphan::life

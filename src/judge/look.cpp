// From what a subtree did since the last look to its activity: working, busy, waiting or idle.

#include <algorithm>

#include "orphan/judge/use.h"
#include "waiting.h"
#include "work.h"

namespace orphan {
namespace {

using namespace std::chrono_literals;

constexpr int kBusyShare = 20;  // A twentieth of a CPU,
// of at least this long, so that a program that is just starting is not busy for that.
constexpr Duration kLeastBusyInterval = 200ms;
// One that is runnable at this many looks in a row is busy, however little of a CPU it gets.
constexpr unsigned kUndecidedLooks = 5;
// Short-lived children that write this much a second are a batch of commands, not a polling loop.
constexpr uint64_t kLeastOfBatch = 8 << 10;
// A computation may report its progress to a dead pipe. Only a loop does so this often.
constexpr Duration kMostCpuPerEmptyCall = 1ms;
// A subtree that gains a sleeping process this often is piling them up.
constexpr Duration kPilingInterval = 100ms;

// A batch on tmpfs shows no open file and nothing sent to a disk. Its output may have gone to a
// pipe or to /dev/null instead, so this makes it busy and no more.
bool runs_a_batch(const Counters& before, const Counters& after, Duration interval) {
  const uint64_t milliseconds = std::max(interval, kLeastBusyInterval) / 1ms;
  return growth(before.written_by_ended, after.written_by_ended) >=
         kLeastOfBatch * milliseconds / 1000;
}

// For a subtree that has done no work since the last look. Empty if that cannot be told yet.
std::optional<Activity> without_work(const Member& top, const Changes& seen, Usage& usage,
                                     BootTime now) {
  const Duration interval = now - usage.looked_at;
  // The total falls when a member ends without being waited for, which is no sign of rest either.
  const Duration cpu = std::chrono::abs(seen.counters.cpu - usage.counters.cpu);
  const bool used_cpu = cpu * kBusyShare >= std::max(interval, kLeastBusyInterval);

  const bool loops = seen.empty_calls > 1 && seen.empty_calls * kMostCpuPerEmptyCall >= cpu;
  const bool piles_up = top.facts->out.dead() && usage.activity &&
                        growth(usage.sleepers, seen.sleepers) * kPilingInterval >= interval;
  if (piles_up || (loops && used_cpu)) {
    if (!usage.futile_since) usage.futile_since = usage.looked_at;
  } else if (interval >= kLeastBusyInterval) {
    usage.futile_since.reset();
  }

  // A program that is still loading waits briefly for locks, which looks like waiting for a disk.
  const bool may_be_loading = now - *usage.began < kLeastBusyInterval;
  const bool undecided = seen.runnable || (seen.waits_for_disk && may_be_loading);
  usage.undecided = undecided ? usage.undecided + 1 : 0;
  if (used_cpu || piles_up || (seen.waits_for_disk && !may_be_loading) ||
      usage.undecided >= kUndecidedLooks || runs_a_batch(usage.counters, seen.counters, interval)) {
    return Activity::kBusy;
  }
  return undecided ? std::nullopt : std::optional(Activity::kIdle);
}

}  // namespace

Usage look(const Session& session, const SessionSockets& sockets, size_t member, Usage usage,
           BootTime now) {
  const Duration interval = now - usage.looked_at;
  if (usage.began && interval < kShortestLook) return usage;
  Changes seen = compare_looks(session, sockets, member, usage, interval);
  usage.had_client = usage.had_client || seen.has_client;

  if (!usage.began) {
    usage.began = now;
    if (!usage.resumed) usage.idle_since = usage.quiet_since = now;
    usage.undecided = seen.runnable || seen.waits_for_disk ? 1 : 0;
    seen.doubt = Doubt::kNone;
  } else if (!seen.work.empty()) {
    usage.activity = Activity::kWorking;
    usage.last_work = std::move(seen.work) + because(Ground::kInTheLast, interval);
    if (!usage.work_began) usage.work_began = usage.looked_at;
    usage.idle_since = usage.quiet_since = now;
    usage.undecided = 0;
    usage.futile_since.reset();
  } else {
    usage.activity = without_work(session.members[member], seen, usage, now);
    if (usage.activity == Activity::kBusy) {
      usage.was_busy = true;
      usage.idle_since = now;
    }
  }

  usage.looked_at = now;
  usage.counters = seen.counters;
  usage.sleepers = seen.sleepers;
  usage.positions = std::move(seen.positions);
  std::ranges::sort(usage.positions, {}, &Usage::Position::identity);

  note_wake_ups(session, member, seen.doubt, usage);
  usage.wait.reset();
  if (usage.activity == Activity::kIdle) usage.wait = find_wait(session, sockets, member, usage);
  if (usage.wait) usage.activity = Activity::kWaiting;
  return usage;
}

}  // namespace orphan

#include "orphan/reaper/reconciler.h"

#include <malloc.h>

#include <unordered_set>

#include "orphan/sys/log.h"

namespace orphan {
namespace {

using namespace std::chrono_literals;

constexpr Duration kCheckEvery = 30s;  // The kernel does not say when it skips a program.
constexpr Duration kRunEvery = 10min;
constexpr Duration kWarnEvery = 1min;
// Between runs it rests this long, or so many times as long as the last one took.
constexpr Duration kLeastRest = 250ms;
constexpr int kRestInCosts = 10;

uint64_t lost_events(const Losses& losses) {
  return losses.map_full + losses.over_quota + losses.missed_events;
}

}  // namespace

Result<std::unique_ptr<Reconciler>> Reconciler::start(EventLoop& loop, Tracker& tracker,
                                                      Inspector& inspector, ProcReader& reader,
                                                      Callbacks callbacks) {
  std::unique_ptr<Reconciler> self(
      new Reconciler(tracker, inspector, reader, std::move(callbacks)));
  auto timer = loop.timer(Urgency::kNormal, [reconciler = self.get()] {
    reconciler->timer_->fire_after(kCheckEvery);
    reconciler->check();
    reconciler->callbacks_.upkeep();
    ::malloc_trim(0);  // A large session or reply leaves much of it free.
  });
  if (!timer) return timer.error();
  self->timer_ = std::move(*timer);
  return self;
}

bool Reconciler::loss_reported() const {
  const Losses losses = tracker_.losses();
  return lost_events(losses) != lost_events(handled_) || losses.ring_full != handled_.ring_full;
}

void Reconciler::check() {
  tracker_.count_skipped_runs();
  const BootTime now = BootClock::now();
  if (!loss_reported() && !follow_up_ && now < ran_at_ + kRunEvery) return;
  if (now < rest_until_) return timer_->fire_at(rest_until_);
  if (auto ran = run(); !ran) log::warning("{}", ran.error().message);
}

Result<> Reconciler::run() {
  const bool first = std::exchange(ran_at_, BootClock::now()) == BootTime();
  tracker_.state().alarm = 0;
  warn_of(tracker_.losses(), ran_at_);
  handled_ = tracker_.losses();

  // What has gone is cleared first, to make room for what is missing.
  std::vector<Process> unfinished;
  std::unordered_map<ProcessId, uint32_t> childless;
  std::unordered_set<ProcessId> parents;
  Result<> result = tracker_.table().for_each([&](const Process& process) {
    parents.insert(process.parent);
    if (!process.ended()) {
      if ((process.stopped & ORPHAN_STOPPED) != 0 && !process.being_reaped())
        callbacks_.stopped(process);
      // Only if it has gone. The kernel's count of skipped runs went with the last daemon's
      // programs.
      if (inspector_.apply(ORPHAN_OP_BURY, process.id) && first) {
        tracker_.count_missed_events(1);
        ++handled_.missed_events;
      }
    } else if (process.refs == 0) {
      inspector_.apply(ORPHAN_OP_COLLECT, process.id);
    } else if (process.holds == 0) {
      childless.emplace(process.id, process.refs);
    }
    const bool ordered = process.being_reaped() && by_order(process.reason());
    if ((ordered && process.settled == 0) || process.awaits_judgement())
      unfinished.push_back(process);
  });
  std::erase_if(childless, [&](const auto& entry) { return parents.contains(entry.first); });
  if (result) discard_unreferenced(std::move(childless));
  if (result) result = tracker_.adopt_all();
  if (result) result = fill_in_commands();

  for (const Process& process : unfinished) callbacks_.unfinished(process);
  callbacks_.done();
  const BootTime now = BootClock::now();
  rest_until_ = now + std::max(kLeastRest, (now - ran_at_) * kRestInCosts);
  // A table that is still full has rung again by now.
  follow_up_ = !result || !suspects_.empty();
  timer_->fire_at(follow_up_ ? rest_until_ : now + kCheckEvery);
  return result;
}

void Reconciler::warn_of(const Losses& losses, BootTime now) {
  if (lost_events(losses) == lost_events(handled_)) return;
  if (warned_at_ && now < *warned_at_ + kWarnEvery) return;
  warned_at_ = now;
  const char* cause = losses.map_full != handled_.map_full
                          ? "the process table was full (raise max_processes)"
                      : losses.over_quota != handled_.over_quota
                          ? "one user had half of the process table (raise max_processes)"
                          : "the kernel skipped some events";
  log::warning("{}; the processes concerned are spared as unknown", cause);
}

// A count can be left too high when a process is adopted just as its parent ends. A scan is no
// snapshot, so a record goes only if two in a row find no child of it.
void Reconciler::discard_unreferenced(std::unordered_map<ProcessId, uint32_t> childless) {
  std::erase_if(childless, [&](const auto& entry) {
    const auto& [id, refs] = entry;
    const auto suspect = suspects_.find(id);
    if (suspect == suspects_.end() || suspect->second != refs) return !tracker_.table().find(id);
    return inspector_.apply(ORPHAN_OP_DISCARD, id, refs);
  });
  suspects_ = std::move(childless);
}

// The kernel side can read only the current process's command line, so of an adopted process it has
// just the name until that forks. A record's command line matters only to its descendants.
Result<> Reconciler::fill_in_commands() {
  constexpr size_t kNameBytes = 16;
  std::vector<ProcReader::Request> requests;
  std::vector<ProcessId> ids;
  auto scanned = tracker_.table().for_each([&](const Process& process) {
    if (process.ended() || !process.has(ORPHAN_UNDESCRIBED) || process.child_count() == 0) return;
    if (process.command_length > kNameBytes && process.command[0] != '\0') return;
    ids.push_back(process.id);
    requests.push_back(
        {static_cast<pid_t>(process.pid), process.payer(), "cmdline", ORPHAN_COMMAND_BYTES});
  });
  const ProcReader::Contents commands =
      reader_.read(std::move(requests), {}, ProcReader::deadline_for(ids.size()));
  for (size_t i = 0; i < ids.size(); ++i) {
    if (commands[i] && !commands[i]->empty()) inspector_.set_command(ids[i], *commands[i]);
  }
  return scanned;
}

}  // namespace orphan

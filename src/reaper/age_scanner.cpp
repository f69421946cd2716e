#include "orphan/reaper/age_scanner.h"

#include <algorithm>

#include "orphan/rules/subject.h"

namespace orphan {
namespace {

using namespace std::chrono_literals;

// A process is found within a tenth of the shortest `max_age`, inside these bounds.
constexpr Duration kLeastInterval = 100ms;
constexpr Duration kLongestScanInterval = 30s;
constexpr int kScanRestInCosts = 20;

}  // namespace

Result<std::unique_ptr<AgeScanner>> AgeScanner::start(EventLoop& loop, const ProcessTable& table,
                                                      FactReader& finder,
                                                      std::function<void(const Order&)> too_old) {
  std::unique_ptr<AgeScanner> watch(new AgeScanner(table, finder, std::move(too_old)));
  auto timer = loop.timer(Urgency::kBackground, [self = watch.get()] { self->scan(); });
  if (!timer) return timer.error();
  watch->timer_ = std::move(*timer);
  return watch;
}

void AgeScanner::configure(std::shared_ptr<const Config> config) {
  config_ = std::move(config);
  shortest_ = Duration::max();
  for (const Rule& rule : config_->rules) {
    shortest_ = std::min(shortest_, rule.max_age.value_or(Duration::max()));
  }
  reported_.clear();
  if (shortest_ == Duration::max()) return timer_->cancel();
  timer_->fire_after(0s);
}

void AgeScanner::scan() {
  const BootTime now = BootClock::now();
  std::vector<Process> old;
  std::unordered_set<ProcessId> reported;
  const auto scanned = table_.for_each([&](const Process& process) {
    if (process.ended() || process.signalled() || process.has(ORPHAN_ADOPTED)) return;
    if (only_reports(process.reason())) return;  // The backlog is never reaped.
    if (reported_.contains(process.id)) {
      reported.insert(process.id);
    } else if (now - process.started_at() >= shortest_) {
      old.push_back(process);
    }
  });
  if (scanned) reported_ = std::move(reported);

  std::vector<const Process*> pointers;
  pointers.reserve(old.size());
  for (const Process& process : old) pointers.push_back(&process);
  const auto quick_looks = finder_.for_showing(pointers, {}, ProcReader::deadline_for(old.size()));
  for (size_t i = 0; i < old.size(); ++i) {
    const std::optional<Process> parent = table_.find(old[i].parent);
    if (!quick_looks[i] || !parent) continue;
    const Command command = parent->recorded_command();
    const Rule* rule =
        find_age_rule(*config_, subject_of(*parent, command, old[i], quick_looks[i]->facts));
    if (rule == nullptr || now - old[i].started_at() < rule->max_age.value()) continue;
    reported_.insert(old[i].id);
    too_old_({Reason::kMaxAge, old[i].id, 0, rule->name});
  }
  timer_->fire_after(std::max(std::clamp(shortest_ / 10, kLeastInterval, kLongestScanInterval),
                              (BootClock::now() - now) * kScanRestInCosts));
}

}  // namespace orphan

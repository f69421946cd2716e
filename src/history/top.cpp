#include "orphan/history/top.h"

#include <algorithm>
#include <functional>
#include <tuple>

#include "orphan/rules/rules.h"

namespace orphan {
namespace {

constexpr size_t kMaxNameBytes = 255;
constexpr size_t kMaxHeld = 32;  // Ports, and devices, of one program.

std::string leaked_name(const Finding& finding) {
  if (!finding.object) return program_name(finding.who.command);
  return finding.object->image.empty() ? finding.object->kind : finding.object->image;
}

// Ids start again at each boot, but not at the same point with the same pid.
uint64_t session_of(const Finding& finding) {
  return finding.root.who.id * 0x9e3779b97f4a7c15 + finding.root.who.pid;
}

template <typename T>
void unite(std::vector<T>& sorted, const std::vector<T>& more) {
  for (const T& one : more) {
    const auto at = std::ranges::lower_bound(sorted, one);
    if (sorted.size() < kMaxHeld && (at == sorted.end() || *at != one)) sorted.insert(at, one);
  }
}

void add_holds(Holds& total, const Holds& one) {
  unite(total.ports, one.ports);
  unite(total.devices, one.devices);
  if (!one.cwd.empty()) total.cwd = one.cwd;
  total.pss_bytes += one.pss_bytes;
  total.cpu_percent = std::max(total.cpu_percent, one.cpu_percent);
}

void count_outcome(OutcomeTotals& totals, const Outcome& outcome) {
  if (outcome.name == Outcome::kRunning) ++totals.running;
  if (outcome.name == Outcome::kEnded) ++totals.ended;
  if (outcome.name == Outcome::kUsed) ++totals.used;
}

}  // namespace

Top::Key Top::key_of(const Finding& finding) const {
  if (by_ == Grouping::kUser) return {"", "", finding.who.uid, ""};
  if (by_ == Grouping::kNamespace) {
    return {"", "", std::nullopt, finding.workload ? finding.workload->pod_namespace : ""};
  }
  const std::string root = finding.root.redacted ? "" : program_name(finding.root.who.command);
  return {root.substr(0, kMaxNameBytes), leaked_name(finding).substr(0, kMaxNameBytes),
          std::nullopt, ""};
}

void Top::add(const Finding& finding) {
  if (!live_at_ && finding.state != State::kReaped && finding.state != State::kWouldReap) return;
  Key key = key_of(finding);
  if (rows_.size() >= kMaxPrograms && !rows_.contains(key)) {
    key = {"(other)", "(other)", std::nullopt, ""};
  }

  auto& [leaker, sessions] = rows_[key];
  if (sessions.empty() || finding.time >= leaker.last_time) {
    std::tie(leaker.root, leaker.program, leaker.uid, leaker.pod_namespace) = key;
    leaker.example = finding;
    leaker.last_time = finding.time;
  }
  ++leaker.processes;
  if (finding.state == State::kReaped) ++leaker.reaped;
  if (finding.state == State::kWouldReap) ++leaker.would_reap;
  leaker.rss_bytes += finding.rss_bytes;
  if (finding.holds) {
    add_holds(leaker.holds, *finding.holds);
    const std::chrono::duration<double> age = live_at_.value_or(finding.time) - finding.started_at;
    leaker.cpu_seconds += finding.holds->cpu_percent / 100 * std::max(age.count(), 0.0);
  }
  count_outcome(leaker.outcomes, finding.outcome);
  sessions.insert(session_of(finding));
  leaker.sessions = sessions.size();
}

std::vector<Leaker> Top::ranking() && {
  std::vector<Leaker> leakers;
  leakers.reserve(rows_.size());
  for (auto& [names, row] : rows_) leakers.push_back(std::move(row.leaker));
  std::ranges::stable_sort(leakers, std::greater(), [&](const Leaker& leaker) {
    return std::pair(live_at_ ? 0 : leaker.processes, leaker.rss_bytes);
  });
  return leakers;
}

}  // namespace orphan

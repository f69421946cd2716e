#include "orphan/telemetry/metrics.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <span>

namespace orphan {
namespace {

// Every label value is one of the program's own constants, so none needs escaping.
class Page {
 public:
  void family(std::string_view name, std::string_view type, std::string_view help) {
    name_ = name;
    text_ += fmt::format("# HELP orphand_{0} {1}\n# TYPE orphand_{0} {2}\n", name, help, type);
  }
  // `tail` is what follows the family's name: a suffix, labels or both.
  template <typename Number>
  void sample(std::string_view tail, Number value) {
    text_ += fmt::format("orphand_{}{} {}\n", name_, tail, value);
  }
  void labelled(std::string_view label, std::string_view text, uint64_t value) {
    sample(fmt::format("{{{}=\"{}\"}}", label, text), value);
  }
  void single(std::string_view name, std::string_view help, uint64_t value) {
    family(name, name.ends_with("_total") ? "counter" : "gauge", help);
    sample("", value);
  }
  // The `usual` reasons are there from the start, so that rate() sees their first event.
  void by_reason(std::string_view name, std::string_view help, std::span<const uint64_t> counts,
                 bool (*usual)(Reason)) {
    family(name, "counter", help);
    for (size_t number = 0; number < counts.size(); ++number) {
      const auto reason = static_cast<Reason>(number);
      if (!reason_name(reason).empty() && (usual(reason) || counts[number] > 0)) {
        labelled("reason", reason_name(reason), counts[number]);
      }
    }
  }
  std::string take() { return std::move(text_); }

 private:
  std::string_view name_;
  std::string text_;
};

void describe_orphans(Page& page, const Status& status) {
  page.family("orphans", "gauge", "Live processes that `orphanctl list` shows.");
  auto orphans = status.orphans;
  for (const Activity activity :
       {Activity::kIdle, Activity::kWaiting, Activity::kBusy, Activity::kWorking}) {
    orphans.try_emplace({State::kPending, Reason::kNone, activity});
  }
  for (const auto& [kind, count] : orphans) {
    const auto& [state, reason, activity] = kind;
    page.sample(fmt::format(R"({{state="{}",reason="{}",activity="{}"}})", state_name(state),
                            reason == Reason::kNone ? "none" : reason_name(reason),
                            activity ? activity_name(*activity) : "none"),
                count);
  }
}

void describe(Page& page, const Status& status) {
  page.family("lost_events_total", "counter", "Events that the kernel side could not record.");
  page.labelled("cause", "map_full", status.losses.map_full);
  page.labelled("cause", "over_quota", status.losses.over_quota);
  page.labelled("cause", "missed_events", status.losses.missed_events);
  page.single("ring_full_total", "Times that the ring buffer was full, which loses nothing.",
              status.losses.ring_full);
  page.single("tracked_processes", "Live processes that are tracked.", status.tracked);
  page.single("map_entries", "Entries in use in the process map.", status.entries);
  page.single("map_capacity", "Entries that the process map can hold.", status.capacity);
  page.single("open_sessions", "Ended sessions that are being dealt with.", status.open_sessions);
  page.single("stuck_processes", "Processes that survive SIGKILL.", status.stuck);
  page.single("pinned", "1 if tracking outlasts the daemon.", status.pinned);
  page.single("history_write_errors_total", "Writes to the history that failed.",
              status.history_write_errors);
  page.single("config_last_reload_successful", "0 while the last reload stands refused.",
              !status.reload_error);
  page.family("mode", "gauge", "1 for the mode that the daemon is in.");
  for (const char* mode : {"enforce", "dry-run", "paused"}) {
    page.labelled("mode", mode, status.mode == mode);
  }
  page.family("build_info", "gauge", "Always 1; the label gives the version.");
  page.labelled("version", ORPHAND_VERSION, 1);
}

}  // namespace

void Metrics::signalled(const Finding& victim, Duration latency) {
  // These are not reactions to a root's end.
  if (victim.object || victim.reason == Reason::kByHand || victim.reason == Reason::kMaxAge) return;
  const double seconds = std::max(0.0, std::chrono::duration<double>(latency).count());
  const auto* bound = std::lower_bound(kLatencyBounds.begin(), kLatencyBounds.end(), seconds);
  const std::lock_guard lock(mutex_);
  ++counts_.latencies[bound - kLatencyBounds.begin()];
  counts_.latency_seconds += seconds;
}

void Metrics::settled(const Finding& finding) {
  const std::lock_guard lock(mutex_);
  counts_.all.add(finding);
  if (users_.size() < kMaxUsers || users_.contains(finding.who.uid)) {
    users_[finding.who.uid].add(finding);
  }
  const auto reason = static_cast<size_t>(finding.reason);
  if (finding.state == State::kWouldReap) ++counts_.would_reap[reason];
  if (finding.state == State::kSpared) ++counts_.spared[reason];
  if (finding.state != State::kReaped) return;
  if (finding.object) {
    ++(finding.object->kind == "network" ? counts_.networks : counts_.containers);
  } else {
    ++counts_.reaped[reason];
    if (finding.signal == SIGKILL) ++counts_.killed;
  }
}

Totals Metrics::totals(std::optional<uid_t> user) const {
  const std::lock_guard lock(mutex_);
  if (!user) return counts_.all;
  const auto found = users_.find(*user);
  return found == users_.end() ? Totals() : found->second;
}

std::string Metrics::render(const Status& status) const {
  std::unique_lock lock(mutex_);
  const Counts counts = counts_;
  lock.unlock();

  Page page;
  page.by_reason("reaped_total", "Processes that were reaped.", counts.reaped, reaps);
  page.by_reason("would_reap_total", "Leaks that were only reported.", counts.would_reap,
                 only_reports);
  page.by_reason("spared_total", "Orphans that were spared.", counts.spared, spares);
  page.single("killed_total", "Reaped processes that were sent SIGKILL.", counts.killed);
  page.single("recovered_bytes_total", "Resident memory of what was reaped.",
              counts.all.bytes_recovered);
  page.family("docker_removed_total", "counter", "Docker objects that were removed.");
  page.labelled("kind", "container", counts.containers);
  page.labelled("kind", "network", counts.networks);

  page.family("reap_latency_seconds", "histogram",
              "From a launcher's end to an orphan's first signal.");
  uint64_t seen = 0;
  for (size_t i = 0; i < kLatencyBounds.size(); ++i) {
    seen += counts.latencies[i];
    page.sample(fmt::format("_bucket{{le=\"{}\"}}", kLatencyBounds[i]), seen);
  }
  seen += counts.latencies.back();
  page.sample("_bucket{le=\"+Inf\"}", seen);
  page.sample("_sum", counts.latency_seconds);
  page.sample("_count", seen);

  describe_orphans(page, status);
  describe(page, status);
  return page.take();
}

}  // namespace orphan

#include "orphan/reaper/dry_runs.h"

#include <algorithm>

#include "orphan/config/load.h"
#include "orphan/config/succession.h"
#include "orphan/sys/files.h"
#include "orphan/sys/log.h"

namespace orphan {
namespace {

constexpr int kDryRunsFormat = 1;
constexpr size_t kMostDryRunsBytes = size_t{256} << 20;
// Each leak is tried against each. Past this many, the oldest count as having held back everything.
constexpr size_t kMostPeriods = 16;

struct StoredPeriod {
  Json config;
  BootTime until;
};
ORPHAN_JSON_FIELDS(StoredPeriod, config, until)

struct StoredDryRuns {  // NOLINT(bugprone-exception-escape): Json's own noexcept members
  int format = 0;
  std::string boot;  // The times mean nothing in another boot, and their leaks are gone.
  Json current;
  std::vector<StoredPeriod> past;
};
ORPHAN_JSON_FIELDS(StoredDryRuns, format, boot, current, past)

std::string this_boot() {
  const auto id = read_file("/proc/sys/kernel/random/boot_id", 36);
  return id ? *id : "unknown";
}

Config wholly_dry() {
  Config config;
  config.defaults.dry_run = true;
  return config;
}

bool reports_some(const Config& config) {
  return config.defaults.dry_run || std::ranges::any_of(config.rules, [](const Rule& rule) {
           return rule.dry_run == true || rule.action == Action::kReport;
         });
}

bool same_dry_runs(const Config& a, const Config& b) {
  return a.defaults.dry_run == b.defaults.dry_run &&
         std::ranges::equal(a.rules, b.rules, {}, render_rule, render_rule);
}

}  // namespace

DryRuns::DryRuns(std::string path) : path_(std::move(path)) {
  const auto text = read_file(path_, kMostDryRunsBytes);
  if (!text && text.error().code == ENOENT) return;
  const std::string name = path_;
  if (const Result<> loaded = text ? load(*text) : text.error(); !loaded) {
    log::warning("cannot understand {} ({}), so it counts as a dry run", name,
                 loaded.error().message);
    current_ = wholly_dry();
  }
}

Result<> DryRuns::load(const std::string& text) {
  const auto stored = parse_json<StoredDryRuns>(text);
  if (!stored) return stored.error();
  if (stored->format > kDryRunsFormat) path_.clear();  // It is left for the newer daemon.
  if (stored->format != kDryRunsFormat) return Error{"its format is unknown"};
  Result<Config> current = read_dry_part(stored->current);
  if (!current) return current.error();
  current_ = std::move(*current);
  saved_ = text;
  if (stored->boot != this_boot()) return {};
  for (const auto& [json, until] : stored->past) {
    Result<Config> config = read_dry_part(json);
    past_.push_back({config ? std::move(*config) : wholly_dry(), until});
  }
  return {};
}

std::string DryRuns::stored_text() const {
  StoredDryRuns stored{kDryRunsFormat, this_boot(), write_dry_part(current_.value()), {}};
  for (const auto& [config, until] : past_) stored.past.push_back({write_dry_part(config), until});
  return json_text(stored) + '\n';
}

Result<Config> DryRuns::continued(Config next) const {
  return current_ ? succeed(*current_, std::move(next)) : std::move(next);
}

Result<> DryRuns::begin(const Config& config, BootTime now) {
  std::optional<Config> ended = std::exchange(current_, dry_part(config));
  if (ended && reports_some(*ended) && !same_dry_runs(*ended, current_.value())) {
    const bool held_everything = !configured_mode(*ended).reaps_some();
    std::erase_if(past_, [&](const Period& older) {
      return held_everything || same_dry_runs(older.config, *ended);
    });
    past_.push_back({std::move(*ended), now});
  }
  if (past_.size() > kMostPeriods) {
    past_.erase(past_.begin());
    past_.front().config = wholly_dry();
  }
  std::string text = stored_text();
  if (path_.empty() || text == saved_) return {};
  Result<> saved = replace_file(path_, text);
  if (saved) saved_ = std::move(text);
  return saved;
}

std::optional<ConfiguredMode> DryRuns::mode() const {
  return current_ ? std::optional(configured_mode(*current_)) : std::nullopt;
}

template <typename Test>
bool DryRuns::any_since(BootTime time, const Test& test) const {
  return std::ranges::any_of(
      past_, [&](const Period& period) { return time < period.until && test(period.config); });
}

bool DryRuns::held(const Subject& subject, BootTime time) const {
  return any_since(time, [&](const Config& config) {
    const Ruling ruling = apply_rules(config, subject);
    return ruling.treatment.dry_run || ruling.action == Action::kReport;
  });
}

bool DryRuns::held_any(BootTime time) const {
  return any_since(time, [](const Config&) { return true; });
}

bool DryRuns::held_by_default(BootTime time) const {
  return any_since(time, [](const Config& config) { return config.defaults.dry_run; });
}

bool DryRuns::held_all(BootTime time) const {
  return any_since(time,
                   [](const Config& config) { return !configured_mode(config).reaps_some(); });
}

}  // namespace orphan

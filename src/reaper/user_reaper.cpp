#include "orphan/reaper/user_reaper.h"

#include <algorithm>

namespace orphan {
namespace {

std::shared_ptr<const Config> for_user_reaper(const Config& in_force) {
  Config config = for_unknown_endings(in_force);
  // As for `clean`, it does not matter how long ago a launcher ended.
  config.stale_after = std::chrono::years(100);
  return std::make_shared<Config>(std::move(config));
}

}  // namespace

UserReaper::UserReaper(const std::shared_ptr<const Config>& config, Restraints& restraints,
                       EventSink& events, Gate::Sender sender)
    : in_force_(config),
      config_(for_user_reaper(*config)),
      events_(events),
      source_(table_, *config_),
      reaper_(source_, config_, restraints, *this, std::move(sender)) {}

BootTime UserReaper::run() {
  if (source_.now() >= next_scan_) {
    scan();
    next_scan_ = source_.now() + kScanInterval;
  }
  return std::min(reaper_.advance(), next_scan_);
}

void UserReaper::review() {
  config_ = for_user_reaper(*in_force_);
  source_.set_rules(*config_);
  noticed_.clear();
  reaper_.review();
}

void UserReaper::scan() {
  source_.scan();
  const std::vector<ProcTable::Entry*> live = table_.live();
  // A launcher's command line cannot be read once it has ended, and a scan misses a zombie.
  for (ProcTable::Entry* entry : live) {
    if (!entry->children.empty()) source_.describe(*entry);
  }
  std::set<ProcessId> noticed;
  for (ProcTable::Entry* entry : live) {
    Process& process = entry->process;
    if (entry->image == 0 || !table_.is_orphan(*entry)) continue;
    const bool known = noticed_.contains(process.id);
    if (!known && !source_.stdout_is_dead(entry->stat.pid)) continue;
    noticed.insert(process.id);
    if (!known) reaper_.notice(process.parent);
  }
  // A session that is open already has not seen the newcomer's stdout die.
  if (!std::ranges::includes(noticed_, noticed)) reaper_.review();
  noticed_ = std::move(noticed);
}

// The Reaper takes a launcher to have exited 0, but /proc does not show how it ended.
Finding UserReaper::with_launcher(Finding finding) {
  finding.root.ending = {};
  if (finding.root.who.pid == 0) finding.root = {};
  return finding;
}

void UserReaper::signalling(std::span<const Finding> victims) {
  std::vector<Finding> all;
  all.reserve(victims.size());
  for (const Finding& victim : victims) all.push_back(with_launcher(victim));
  events_.signalling(all);
}

}  // namespace orphan

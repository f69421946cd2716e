#include "orphan/reaper/user_reaper.h"

#include <algorithm>

namespace orphan {
namespace {

constexpr Duration kHelperCheckInterval = std::chrono::seconds(30);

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
  cut_off_.clear();
  scan();  // Which tells what was left during a pause or a dry run from what is left after it.
  reaper_.review();
}

void UserReaper::scan() {
  source_.scan();
  const std::vector<ProcTable::Entry*> live = table_.live();
  // A launcher's command line cannot be read once it has ended, and a scan misses a zombie.
  for (ProcTable::Entry* entry : live) {
    if (!entry->children.empty()) source_.describe(*entry);
  }
  std::vector<const ProcTable::Entry*> cut_off;
  for (const ProcTable::Entry* entry : live) {
    if (entry->image == 0 || !table_.is_orphan(*entry)) continue;
    if (cut_off_.contains(entry->process.id) || source_.stdout_is_dead(entry->stat.pid)) {
      cut_off.push_back(entry);
    }
  }
  notice_new_ones(cut_off);
}

// `cut_off` has the oldest first. One that serves an older process stays for as long as that does.
void UserReaper::notice_new_ones(const std::vector<const ProcTable::Entry*>& cut_off) {
  const BootTime now = source_.now();
  std::map<ProcessId, BootTime> known;
  for (const ProcTable::Entry* entry : cut_off) {
    known.insert(*cut_off_.try_emplace(entry->process.id, now).first);
  }
  cut_off_ = std::move(known);
  if (std::ranges::none_of(cut_off_, [&](const auto& one) { return one.second <= now; })) return;

  SocketPairs younger;
  bool noticed = false;
  for (auto next = cut_off.rbegin(); next != cut_off.rend(); ++next) {
    const Process& top = (*next)->process;
    std::optional<Facts> facts;
    for (const ProcTable::Entry* entry : table_.live_from(top.id)) {
      std::optional<Facts> one = source_.full_facts(entry->process);
      if (one) younger.add(*one);
      if (entry == *next) facts = std::move(one);
    }
    BootTime& due = cut_off_.at(top.id);
    if (due > now || !facts) continue;
    const bool serves = younger.lead_elsewhere(*facts);
    due = serves ? now + kHelperCheckInterval : BootTime::max();
    if (!serves) reaper_.notice(top.parent);
    noticed = noticed || !serves;
  }
  // A session that is open already has not seen the newcomer's stdout die.
  if (noticed) reaper_.review();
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

#include "clean_reaper.h"

#include <unistd.h>

#include <algorithm>
#include <functional>
#include <set>
#include <thread>

#include "by_hand.h"
#include "exchange.h"
#include "orphan/evidence/proc_source.h"
#include "orphan/reaper/reaper.h"

namespace orphan::ctl {
namespace {

using namespace std::chrono_literals;

constexpr Duration kTimeToDie = 10s;  // After SIGKILL was due.
constexpr Duration kPoll = 20ms;

bool runs(const ProcStat& process) {
  const std::optional<ProcStat> now = read_stat(process.pid);
  return now && now->start_ticks == process.start_ticks && !now->ended();
}

// The list has been agreed to, so only the rules that keep still have a say.
Config for_agreed_list(Config config) {
  for (Rule& rule : config.rules) {
    if (rule.action == Action::kReport) rule.action = Action::kReap;
  }
  return without_waits(std::move(config));
}

// Stands for whoever gives the order. As under `run`, all below it goes.
Process orderer() {
  Process root{};
  root.uid = root.run_uid = ::geteuid();
  root.end_ns = BootClock::now().time_since_epoch().count();
  root.run = 1;
  return root;
}

class Reaping : private EventSink {
 public:
  Reaping(Search& search, Config config, const Options& options)
      : search_(search),
        options_(options),
        config_(std::make_shared<Config>(for_agreed_list(std::move(config)))) {
    for (Candidate& one : search.found) listed_[one.stat.pid] = &one;
  }

  void run(bool has_daemon) {
    std::vector<ProcStat> own;
    Duration grace{0};
    for (const Candidate& one : search_.found) {
      grace = std::max(grace, one.grace);
      if (listed_.contains(one.stat.parent) || !runs(one.stat)) continue;
      if (!has_daemon || !hand_to_daemon(one)) own.push_back(one.stat);
    }
    const BootTime deadline = BootClock::now() + grace + kTimeToDie;
    if (!own.empty()) reap_here(own, deadline);
    while (awaits_any() && BootClock::now() < deadline) std::this_thread::sleep_for(kPoll);
    for (Candidate& one : search_.found) {
      Finding& finding = one.record;
      if (!runs(one.stat)) {
        finding.state = State::kReaped;
      } else if (finding.state == State::kWouldReap) {
        finding.state = State::kReaping;
        finding.evidence = "it has not gone in time";
      }
    }
  }

 private:
  void settled(const Finding& outcome) override {
    const auto known = listed_.find(outcome.who.pid);
    if (known != listed_.end()) note(*known->second, outcome);
  }

  void note(Candidate& one, const Finding& outcome) {
    Finding& finding = one.record;
    finding.signal = outcome.signal;
    if (outcome.state == State::kReaped) return;
    finding.state = outcome.state;
    finding.reason = outcome.reason;
    finding.evidence = outcome.evidence;
    if (outcome.state == State::kStuck) finding.evidence = "it has survived SIGKILL";
    if (outcome.state != State::kSpared) return;
    for (Candidate& below : search_.found) {
      if (below.stat.parent == one.stat.pid) note(below, outcome);
    }
  }

  bool awaits_any() const {
    return std::ranges::any_of(search_.found, [](const Candidate& one) {
      return one.record.state == State::kWouldReap && runs(one.stat);
    });
  }

  // If it refuses, the gate here asks it why.
  bool hand_to_daemon(const Candidate& top) {
    Request request{.verb = Verb::kReap, .pid = top.stat.pid};
    const auto preview = read_reply<ReapReply>(fetch_when_free(options_, request));
    const auto is_listed = [&](const Record& one) { return listed_.contains(one.who.pid); };
    if (!preview || !preview->spared.empty() || !std::ranges::all_of(preview->items, is_listed)) {
      return false;
    }
    request.id = preview->id;
    request.confirm = true;
    return runs(top.stat) && fetch_when_free(options_, request);
  }

  void reap_here(const std::vector<ProcStat>& tops, BootTime deadline) {
    Descendants table(orderer(), tops);
    table.scan();
    for (const ProcStat& seen : search_.seen) {
      Descendants::Entry* entry = table.find(Descendants::id_of(seen));
      if (entry == nullptr || listed_.contains(seen.pid)) continue;
      entry->placement.standing = Placement::Standing::kExcluded;
      entry->placement.evidence = "it was not on the list";
    }
    DaemonLink daemon(options_);
    ProcReader reader;
    ProcSource source(table, reader, std::bind_front(&DaemonLink::veto, &daemon));
    Restraints restraints;
    VerdictNotes notes([&](ProcessId id) { return table.find(id) != nullptr; });
    Gate gate(source, restraints, config_);
    BootTime wake = BootTime::max();
    Reaper reaper({source, gate, restraints, notes, *this, config_},
                  [&](BootTime time) { wake = time; });
    reaper.notice(table.find(Descendants::kRoot)->process);
    // A stuck victim keeps the session open for good.
    while (wake < deadline) {
      std::this_thread::sleep_for(std::exchange(wake, BootTime::max()) - BootClock::now());
      reaper.run();
    }
  }

  Search& search_;
  const Options& options_;
  const std::shared_ptr<const Config> config_;
  std::map<pid_t, Candidate*> listed_;
};

}  // namespace

void reap_found(Search& search, Config config, const Options& options, bool has_daemon) {
  Reaping(search, std::move(config), options).run(has_daemon);
}

}  // namespace orphan::ctl

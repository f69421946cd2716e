// A simulated machine whose daemon keeps a real history, and the replay of that.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <map>
#include <stdexcept>

#include "orphan/config/load.h"
#include "orphan/history/history.h"
#include "orphan/history/replay.h"
#include "simulation.h"

namespace orphan::test {

inline const Config& config_of(const std::string& text) {
  static std::map<std::string, Config> parsed;
  if (!parsed.contains(text)) {
    const Result<Config> config = parse_config(text);
    if (!config) throw std::runtime_error(config.error().message);
    parsed.emplace(text, *config);
  }
  return parsed.at(text);
}

struct Replayed {
  std::map<ProcessId, Finding> changes;
  ReplayTotals totals;

  // As in "reaped -> spared"; empty if it does not change.
  std::string change(ProcessId id) const {
    const auto found = changes.find(id);
    return found == changes.end() ? "" : found->second.was + " -> " + found->second.state_text();
  }
};

class RecordedMachine : public Simulation, private SessionObserver {
 public:
  explicit RecordedMachine(const std::string& config = "")
      : Simulation(config), config_(config_of(config)) {
    if (::mkdtemp(folder.data()) == nullptr) throw std::runtime_error("no temporary folder");
    history_ = std::move(*History::open(folder, uint64_t{64} << 20));
    observer = this;
    restart_daemon();
  }
  ~RecordedMachine() override {
    history_.reset();
    std::filesystem::remove_all(folder);
  }

  Replayed replay(const std::string& config) {
    for (; stored_ < outcomes.size(); ++stored_) history_->settled(outcomes[stored_]);
    Replay replay(config_of(config));
    Replayed result;
    EXPECT_TRUE(read_snapshots(folder, [&](const Snapshot& snapshot, std::string_view boot) {
      replay.add(boot, snapshot);
    }));
    EXPECT_TRUE(
        HistoryReader(folder).read({Spared::kShown}, [&](Finding&& record, std::string_view boot) {
          if (auto change = replay.revise(boot, record)) result.changes[change->who.id] = *change;
        }));
    for (const Finding& change : replay.unrecorded([](const Finding&) { return true; })) {
      result.changes[change.who.id] = change;
    }
    result.totals = replay.totals();
    return result;
  }

  std::string folder = testing::TempDir() + "replay-XXXXXX";

 private:
  void planned(const Planning& planning, Trail& trail) override {
    if (!snapshot_bytes(planning.session) || !deserves_snapshot(planning, trail.weighed)) return;
    Snapshot snapshot = take_snapshot(planning);
    mask(snapshot, config_);
    snapshot.rules = rules_;
    history_->store(snapshot, 0);
  }

  const Config& config_;
  const RulesDigest rules_ = RulesDigest::of(config_);
  std::unique_ptr<History> history_;
  size_t stored_ = 0;
};

}  // namespace orphan::test

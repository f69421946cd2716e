// Stores snapshots of sessions, and learns what their members hold while they wait. All that takes
// time is done on other threads, and is left undone if those fall behind.
#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "orphan/evidence/background_collector.h"
#include "orphan/history/history.h"
#include "orphan/history/snapshot.h"
#include "orphan/reaper/session_observer.h"

namespace orphan {

class SessionRecorder : public SessionObserver {
 public:
  // `workers` must be destroyed first. `config` is whichever is in force.
  SessionRecorder(History& history, BackgroundCollector& workers,
                  const std::shared_ptr<const Config>& config)
      : history_(history), workers_(workers), config_(config) {}

  void planned(const Planning& planning, Trail& trail) override;
  std::optional<Holds> holds_of(const Member& member) override;

 private:
  struct Reading {
    BootTime asked_at;
    Holds holds{};
  };

  void store(const Planning& planning, size_t bytes);
  void read_holds(const Planning& planning);
  void submit(Account account, size_t bytes, BackgroundCollector::Job job);
  RulesDigest digest_of(const std::shared_ptr<const Config>& config);

  History& history_;
  BackgroundCollector& workers_;
  const std::shared_ptr<const Config>& config_;

  std::mutex mutex_;
  std::unordered_map<ProcessId, Reading> readings_;
  std::unordered_map<Account, size_t> queued_bytes_;
  size_t all_queued_bytes_ = 0;

  std::mutex digest_mutex_;  // The event loop never takes it.
  std::shared_ptr<const Config> digested_;
  RulesDigest digest_;
};

}  // namespace orphan

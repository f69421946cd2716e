// The engine of `orphand --user`: it reaps what `orphanctl clean --yes` would, once it has watched
// that for as long as the rules ask. It needs no privilege, and never sleeps.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "orphan/reaper/proc_reaper.h"

namespace orphan {

class UserReaper : private EventSink {
 public:
  static constexpr Duration kScanInterval = std::chrono::seconds(1);

  // `config` is whichever is in force. All must outlive this.
  UserReaper(const std::shared_ptr<const Config>& config, Restraints& restraints, EventSink& events,
             Gate::Sender sender = send_through_pidfd);

  // Does what is due, and returns when to call it again.
  BootTime run();
  // After a reload, a pause or a resume. Call run() next.
  void review();

  size_t tracked() { return table_.live().size(); }
  ProcSource& source() { return source_; }

 private:
  void scan();
  void notice_new_ones(const std::vector<const ProcTable::Entry*>& cut_off);
  Finding with_launcher(Finding finding);

  void signalling(std::span<const Finding> victims) override;
  void stopping(const Finding& finding) override { events_.stopping(with_launcher(finding)); }
  void withdrawn(const Finding& victim) override { events_.withdrawn(with_launcher(victim)); }
  void signalled(const Finding& victim, Duration latency) override {
    events_.signalled(with_launcher(victim), latency);
  }
  void reprieved(const Finding& finding) override { events_.reprieved(with_launcher(finding)); }
  void settled(const Finding& finding) override { events_.settled(with_launcher(finding)); }

  const std::shared_ptr<const Config>& in_force_;
  std::shared_ptr<const Config> config_;  // That one, for evidence from /proc.
  EventSink& events_;
  ProcTable table_;
  ProcSource source_;
  ProcReaper reaper_;
  BootTime next_scan_;
  // The orphans whose stdout is dead, each with the time at which to consider it for the Reaper.
  std::map<ProcessId, BootTime> cut_off_;
};

}  // namespace orphan

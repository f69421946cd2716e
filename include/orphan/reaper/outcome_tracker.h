// Goes on looking at the processes that were only reported, until each has ended or been used.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <unordered_map>
#include <vector>

#include "orphan/model/usage.h"
#include "orphan/reaper/context.h"
#include "orphan/sys/event_loop.h"

namespace orphan {

// For the event loop's thread.
class OutcomeTracker : public EventSink {
 public:
  static constexpr size_t kMaxOfSession = 256;
  static constexpr size_t kMaxOfAccount = 1024;
  static constexpr size_t kMaxFollowed = 8192;

  struct Parts {
    EventLoop& loop;
    BackgroundCollector& workers;  // Must be destroyed first.
    Watches& watches;
    const std::shared_ptr<const Config>& config;  // Whichever is in force.
    std::function<void(ProcessId, Account, const Outcome&)> record;
  };

  explicit OutcomeTracker(Parts parts);

  // Takes up one that an earlier daemon reported.
  void resume(const Process& process, const EvidenceSource& source);

  void settled(const Finding& finding) override;
  void signalled(const Finding& victim, Duration latency) override;

 private:
  struct Followed {
    Usage usage{};
    bool only_sleeps = false;
    std::vector<ProcessId> naps{};  // Its children that only slept, and have run out.
  };
  // Those of one session, which are looked at together.
  struct Group {
    Account account = 0;
    std::map<ProcessId, Followed> followed{};
    std::map<ProcessId, ProcessId> parents{};
    std::set<ProcessId> killed{};
    BootTime due{};  // The latest possible while a look is under way.
    Duration interval{0};
  };
  struct GroupLook;

  bool follow(ProcessId id, SessionKey key, Account account);
  void forget(ProcessId id);
  void look_at_due();
  void take(SessionKey key, GroupLook& seen);
  std::optional<Watches::ReportedEnd> end_of(ProcessId id, const GroupLook& seen) const;
  static Outcome outcome_of_end(ProcessId id, const Watches::ReportedEnd& end, const Group& group);
  std::optional<Outcome> outcome_of_look(ProcessId id, Followed& followed, GroupLook& seen);
  void conclude(ProcessId id, Group& group, const Outcome& outcome);

  const Parts parts_;
  Timer timer_;
  std::map<SessionKey, Group> groups_;
  std::unordered_map<ProcessId, SessionKey> group_of_;
  std::unordered_map<Account, size_t> of_account_;
};

}  // namespace orphan

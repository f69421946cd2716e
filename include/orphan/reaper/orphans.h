// The orphans of one session, each in a state of its life cycle. This carries out a plan: it moves
// them on, takes their signals to the gate, and tells the rest of the daemon.
#pragma once

#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "orphan/judge/plan.h"
#include "orphan/reaper/context.h"
#include "orphan/reaper/life_cycle.h"

namespace orphan {

class Orphans {
 public:
  // Whose SIGKILL is put off, while the session refills as fast as it is killed.
  enum class Freeze { kNobody, kNewcomers, kAll };
  struct Result {
    size_t signals = 0;
    bool missed = false;  // One of them had changed or gone since it was judged.
  };

  Orphans(ReaperContext& context, SessionKey key, Account account)
      : context_(context), key_(key), account_(account) {}
  Orphans(const Orphans&) = delete;
  Orphans& operator=(const Orphans&) = delete;

  Memory recall(ProcessId id) const;
  // Takes up the watches that an earlier daemon left. Returns the hold that they were under.
  std::optional<Reason> resume_watches(const Session& session, BootTime now);
  void note_port_wanted(ProcessId id);

  Result carry_out(Session& session, std::span<Step> steps, const Progress& progress, Freeze freeze,
                   BootTime now);
  // Forgets those that are no longer members, and those that wait without the plan saying so.
  void drop_others(const Session& session, const Plan& plan);
  std::vector<ProcessId> victims() const;
  // Sees what has become of these victims. Returns whether any has just ended.
  bool check(std::span<const ProcessId> victims, BootTime now);

  // Victims that have not gone. Those that are stuck are followed, but not awaited.
  size_t followed() const { return followed_; }
  size_t awaited() const { return followed_ - stuck_; }
  bool all_overdue(BootTime now) const;
  // Tells the event sinks what was reaped or reported in pods since the last call, if anything was.
  void report_outcomes();

 private:
  struct Orphan {
    life::State state;
    uint64_t handle = 0;
  };
  struct Strike {
    const Step* step = nullptr;
    life::Reap event;
    int signal = 0;
    Gate::Outcome outcome{};
  };

  Finding describe_victim(const Session& session, const Step& step) const;
  void wait(const Session& session, Step& step, const Progress& progress, BootTime now);
  void leave(Session& session, const Step& step, BootTime now);
  Result strike(Session& session, std::vector<Strike>& strikes, BootTime since, BootTime now);
  void enter(ProcessId id, Orphan& orphan, life::State next);
  void conclude(Finding& finding, State state);

  ReaperContext& context_;
  const SessionKey key_;
  const Account account_;
  std::unordered_map<ProcessId, Orphan> orphans_;
  size_t followed_ = 0;
  size_t stuck_ = 0;
  std::optional<BootTime> last_end_;
  std::vector<Finding> outcomes_;
};

}  // namespace orphan

// One session that is being dealt with: surveys it, plans, and carries the plan out, again and
// again until nothing is left to do.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "orphan/evidence/collector.h"
#include "orphan/judge/plan.h"
#include "orphan/reaper/pause.h"
#include "orphan/reaper/rate_limit.h"
#include "orphan/reaper/verdict_notes.h"
#include "orphan/reaper/victims.h"

namespace orphan {

// What all cases share.
struct CaseContext {
  const ProcessTable& table;
  Inspector& inspector;
  EvidenceCollector& surveyor;
  Victims& victims;
  VerdictNotes& notes;
  EventSink& observer;
  const Pause& pause;
  RateLimit& rate_limit;
  std::shared_ptr<const Config> config;
};

class SessionReaper {
 public:
  // `hold` is why its leaks are only to be reported, if they are. `since` is when it arose.
  SessionReaper(CaseKey key, std::optional<Order> order, BootTime since, Reason hold,
                double splay_share);

  // Returns when it wants to be advanced again, if it does not just wait for its victims.
  std::optional<BootTime> advance(CaseContext& context);

  // These return when to advance it.
  BootTime on_victim_ended(ProcessId id);
  BootTime on_victim_changed(const Victims::Victim& victim, State before);
  // What it has seen may be out of date, or was ruled on under another configuration.
  void invalidate() { session_.reset(); }

  // Leaving dry run never reaps the backlog, so what `config` would only report stays so.
  void keep_dry_runs_of(const std::shared_ptr<const Config>& config);

  bool has_victims() const { return active_ + stuck_ > 0; }
  bool untouched() const { return !has_victims() && outcomes_.empty(); }
  BootTime since() const { return since_; }

 private:
  bool follow_departures(CaseContext& context, BootTime now);
  void sweep(CaseContext& context);
  bool time_is_up(const CaseContext& context, BootTime now) const;
  bool worth_snaring(CaseContext& context) const;
  void recall_victims(const CaseContext& context);
  Plan make_plan(CaseContext& context, BootTime now, size_t from);
  void carry_out(CaseContext& context, const Plan& plan);
  void strike(CaseContext& context, const std::vector<const Step*>& steps, const Root& root);
  void resume(CaseContext& context, const Step& step, const Root& root);
  void settle(CaseContext& context, const Step& step, const Root& root);
  Finding describe(const Step& step, const Root& root, State state) const;
  void remember(const Finding& finding);
  void look_again(BootTime time);

  const CaseKey key_;
  const std::optional<Order> order_;
  const BootTime since_;
  Progress progress_;
  bool admitted_ = false;  // By the rate limit.

  std::shared_ptr<const Config> config_;  // The one that `session_` points into.
  std::shared_ptr<const Config> earlier_config_;
  std::optional<Session> session_;
  BootTime surveyed_at_;
  Duration survey_cost_{0};
  uint64_t membership_ = 0;  // A digest, to tell a session that moves from one that is stuck.
  unsigned outrun_ = 0;      // Sweeps in a row that could not keep up with it.
  bool missed_ = false;
  std::optional<BootTime> sweep_at_;
  std::vector<ProcessId> departed_;

  size_t active_ = 0;  // Victims, except those that are
  size_t stuck_ = 0;
  unsigned kill_rounds_ = 0;  // Those that found new members past their deadline.
  std::vector<Finding> outcomes_;
};

}  // namespace orphan

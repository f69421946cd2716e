// The real planner does the judging. This file gives it the past that the other configuration would
// have left, and finds where its answer rests on a look that was never taken.
#include "rejudging.h"

#include <algorithm>

#include "orphan/model/describe.h"

namespace orphan {
namespace {

using Kind = Decision::Kind;

Decision unknown(Kind kind, Grounds why) {
  return {kind, {Reason::kNone, std::move(why)}};
}

// Whether it could be reaped under `next` at a time when it still waited under `before`.
bool may_hasten(const Terms& before, const Terms& next) {
  return next.policy != before.policy || next.triggered != before.triggered ||
         next.watches_children != before.watches_children ||
         next.counted_use != before.counted_use || next.ignored_marks != before.ignored_marks ||
         next.linger < before.linger || next.splay < before.splay ||
         next.wind_down < before.wind_down || next.patience < before.patience ||
         next.horizon < before.horizon;
}

bool replaces(const Decision& next, const Decision& earlier) {
  if (earlier.kind == Kind::kAsBefore) return next.kind != Kind::kOpen || next.root == earlier.root;
  if (earlier.kind <= Kind::kElsewhere) return next.kind >= earlier.kind;
  if (earlier.kind == Kind::kDoubted) return next.kind >= Kind::kWouldReap;
  // What one root's end leaves alone, another's can take.
  if (next.root == earlier.root || next.kind < Kind::kDoubted) return false;
  if (earlier.kind == Kind::kSpared) return next.kind != Kind::kSpared;
  return next.kind == Kind::kReaped && earlier.kind != Kind::kReaped;
}

class Rejudger {
 public:
  Rejudger(const Rejudging& how, const Snapshot& snapshot, Decisions& decisions)
      : how_(how),
        snapshot_(snapshot),
        decisions_(decisions),
        session_(make_session(evidence_as_it_would_be(), how.config)),
        live_(session_.live_subtree(0)),
        results_(session_.members.size()) {}

  void run() {
    find_doubts();
    if (nothing_has_changed()) {
      for (const size_t i : live_) {
        results_[i] = {real_state(i) == State::kPending ? Kind::kOpen : Kind::kAsBefore};
      }
    } else {
      decide();
    }
    for (const size_t i : live_) {
      if (results_[i]) note(i, std::move(*results_[i]));
    }
  }

 private:
  // Null unless an earlier snapshot has set it on a course of its own.
  const Decision* earlier(ProcessId id) const {
    const auto found = decisions_.find(id);
    return found == decisions_.end() || found->second.follows_the_record() ? nullptr
                                                                           : &found->second;
  }

  Evidence evidence_as_it_would_be() const {
    Evidence evidence = snapshot_.evidence;
    for (MemberEvidence& member : evidence.members) {
      const Decision* decision = member.facts ? earlier(member.process.id) : nullptr;
      if (decision == nullptr) continue;
      member.process.verdict = static_cast<uint8_t>(decision->verdict.reason);
      member.process.signalled_ns =
          decision->kind == Kind::kReaped ? snapshot_.at.time_since_epoch().count() : 0;
    }
    return evidence;
  }

  const Terms& terms_before(size_t i) const { return snapshot_.courses[i].terms; }
  Terms terms_now(size_t i) const { return Terms::of(session_.members[i].ruling); }

  // That of its own step, or else of the nearest ancestor that had one.
  std::optional<State> real_state(size_t i) const {
    while (i != 0 && !snapshot_.courses[i].step && !session_.members[i].process.failed()) {
      i = session_.members[i].parent;
    }
    return snapshot_.courses[i].step;
  }

  // A member's rules bear on those above and below it, and on all that it is connected to.
  void find_doubts() {
    for (const size_t i : live_) {
      std::string doubt = doubt_about_rules(snapshot_, session_, how_.rules, i);
      if (!doubt.empty()) doubts_.emplace(group_of(i), std::move(doubt));
    }
  }
  size_t group_of(size_t i) const { return session_.linked ? 0 : session_.members[i].top; }

  bool nothing_has_changed() const {
    const auto has_changed = [&](const Member& one) { return earlier(one.process.id) != nullptr; };
    if (std::ranges::any_of(session_.members, has_changed)) return false;
    // The daemon saw the arguments that are masked now, so under its own configuration it was
    // right.
    if (snapshot_.rules == how_.rules) return true;
    return doubts_.empty() && snapshot_.max_reaps_per_minute == how_.config.max_reaps_per_minute &&
           std::ranges::all_of(live_, [&](size_t i) { return terms_before(i) == terms_now(i); });
  }

  Memory recall(ProcessId id) const {
    const size_t i = session_.index.at(id);
    const Snapshot::Course& course = snapshot_.courses[i];
    Memory memory;
    if (session_.members[i].process.being_reaped()) {
      memory.countdown = Countdown{snapshot_.at, {}};
      memory.killed = true;
    }
    const Decision* decision = earlier(id);
    memory.left_alone = decision == nullptr ? course.left_alone
                                            : decision->root == session_.root().id &&
                                                  decision->kind >= Kind::kUndecidable;
    const bool same_looks = course.terms.watches_children == terms_now(i).watches_children;
    if (course.usage && same_looks) memory.usage = &*course.usage;
    return memory;
  }

  Plan make_plan() {
    // With no grace, one plan reaches all the way down.
    for (Member& member : session_.members) member.summary.grace = {};
    Progress progress;
    progress.since = snapshot_.since;
    progress.hold = snapshot_.hold == Reason::kRateLimit ? Reason::kNone : snapshot_.hold;
    progress.splay_share = snapshot_.splay_share;
    progress.recall = [this](ProcessId id) { return recall(id); };
    return plan(session_, progress, snapshot_.at);
  }

  void decide() {
    hastened_ = session_.linked || std::ranges::any_of(live_, [&](size_t i) {
                  return may_hasten(terms_before(i), terms_now(i));
                });
    marks_may_spread_ =
        session_.linked && std::ranges::any_of(live_, [&](size_t i) {
          return !session_.parent_of(i).ended() && sign_of_intent(judge(session_, i).reason);
        });
    for (const Step& step : make_plan().steps) {
      const Member& member = session_.members[step.member];
      if (!member.facts || member.process.being_reaped()) continue;
      results_[step.member] = step.kind == Step::Kind::kWait ? of_wait(step) : of_verdict(step);
    }
    const auto reaped = [](const auto& result) { return result && result->kind == Kind::kReaped; };
    const bool admitted = std::ranges::none_of(results_, reaped) || how_.admit(snapshot_);
    for (const size_t i : live_) {
      if (!results_[i]) results_[i] = without_step(i);
      if (!results_[i]) continue;
      if (const auto doubt = doubts_.find(group_of(i)); doubt != doubts_.end()) {
        results_[i] = unknown(Kind::kUndecidable, because(Ground::kQuoted, doubt->second));
      } else if (!admitted && reaped(results_[i])) {
        results_[i] = unknown(Kind::kUndecidable, because(Ground::kMayHaveHitRateLimit));
      } else if (below_another_past(i) && !objection(session_, i)) {
        results_[i] = unknown(Kind::kUndecidable, because(Ground::kOtherPast));
      }
    }
  }

  // Whether an ancestor ended in a way that it would not have, or may not have.
  bool below_another_past(size_t i) const {
    if (earlier(session_.members[i].process.id) != nullptr) return false;
    while (i != 0) {
      i = session_.members[i].parent;
      const Process& above = session_.members[i].process;
      const Decision* decision = above.ended() ? earlier(above.id) : nullptr;
      if (decision == nullptr) continue;
      const bool is_unknown = decision->kind <= Kind::kUndecidable;
      if (is_unknown || (decision->kind == Kind::kReaped) != above.signalled()) return true;
    }
    return false;
  }

  Decision of_wait(const Step& step) const {
    const Verdict verdict = judge(session_, step.member);
    if (verdict.reason == Reason::kAttached) {
      return unknown(Kind::kUndecidable, because(Ground::kTieMayHaveEnded));
    }
    if (spares(verdict.reason) && !verdict.provisional) {
      return of_verdict({Step::Kind::kLeave, step.member, verdict});
    }
    const std::optional<State> real = snapshot_.courses[step.member].step;
    Grounds why = because(Ground::kNoLookThen);
    if (real != State::kPending) return unknown(Kind::kUndecidable, std::move(why));
    return hastened_ ? unknown(Kind::kDoubted, std::move(why)) : Decision();
  }

  Decision of_verdict(const Step& step) const {
    const Member& member = session_.members[step.member];
    const Reason reason = step.verdict.reason;
    if (member.branch.countdown && !session_.parent_of(step.member).ended() &&
        turns_on_parents_end(member, reason)) {
      return unknown(Kind::kUndecidable, because(Ground::kAfterParentsReap));
    }
    const Terms& before = terms_before(step.member);
    const Terms now = terms_now(step.member);
    if (sign_of_intent(reason) && now.linger + now.splay < before.linger + before.splay) {
      return unknown(Kind::kUndecidable, because(Ground::kBeforeStoredLook));
    }
    const Kind kind = spares(reason)         ? Kind::kSpared
                      : only_reports(reason) ? Kind::kWouldReap
                                             : Kind::kReaped;
    const Rule* rule = !spares(reason) || reason == Reason::kRule ? member.ruling.rule : nullptr;
    return {kind, step.verdict, step.cause, rule != nullptr ? rule->name : ""};
  }

  // Its pipes to its parent would have died, and the marks of its siblings become final.
  bool turns_on_parents_end(const Member& member, Reason reason) const {
    if (always_respected(reason)) return false;
    if (!spares(reason)) return marks_may_spread_ && member.policy() != Policy::kEverything;
    return reason == Reason::kAttached || member.policy() == Policy::kThorough ||
           (reason == Reason::kOwnSession && member.process.has(ORPHAN_EXEC_OWN_SID));
  }

  // Parents come first, so an ancestor's result is there already.
  std::optional<Decision> without_step(size_t i) const {
    size_t above = session_.members[i].parent;
    while (above != 0 && !results_[above] && !session_.members[above].process.failed()) {
      above = session_.members[above].parent;
    }
    const std::optional<Decision>& carried = results_[above];
    if (carried && carried->kind == Kind::kSpared) {
      return Decision{Kind::kSpared, {Reason::kNone, because(Ground::kLauncherSpared)}};
    }
    if (carried && carried->kind < Kind::kSpared) {
      const std::optional<Verdict> verdict = objection(session_, i);
      if (!verdict || verdict->provisional || carried->kind == Kind::kOpen) return carried;
      return of_verdict({Step::Kind::kLeave, i, *verdict});
    }
    if (!snapshot_.courses[i].step) return std::nullopt;
    if (!session_.members[i].ruling.triggered && !session_.members[i].branch.below_failure) {
      const Reason reason = Reason::kRootSucceeded;
      return Decision{Kind::kSpared, {reason}};
    }
    return unknown(Kind::kElsewhere, because(Ground::kForOtherLauncher));
  }

  bool below_a_reap(size_t i) const {
    const State real = real_state(i).value_or(State::kSpared);
    return real != State::kPending && real != State::kSpared;
  }

  std::shared_ptr<const Finding> stand_in(size_t i) const {
    const Member& member = session_.members[i];
    Finding finding = make_finding(member.process, &*member.facts, root_of(session_.root()));
    const auto wall = [&](BootTime time) { return snapshot_.time - (snapshot_.at - time); };
    finding.state = real_state(i) == State::kPending ? State::kPending : State::kSpared;
    finding.time = snapshot_.time;
    finding.started_at = wall(member.process.started_at());
    finding.root.ended_at = wall(session_.root().ended_at());
    return std::make_shared<Finding>(std::move(finding));
  }

  void note(size_t i, Decision decision) {
    decision.root = session_.root().id;
    decision.below_a_reap = below_a_reap(i);
    for (size_t above = session_.members[i].parent; above != 0 && decision.live_parent == 0;
         above = session_.members[above].parent) {
      if (session_.members[above].facts) decision.live_parent = session_.members[above].process.id;
    }
    const bool has_record = decision.below_a_reap && snapshot_.courses[i].step;
    if (!decision.follows_the_record() && decision.kind != Kind::kSpared && !has_record) {
      decision.stand_in = stand_in(i);
    }
    const auto [entry, added] = decisions_.try_emplace(session_.members[i].process.id);
    if (added || replaces(decision, entry->second)) entry->second = std::move(decision);
  }

  const Rejudging& how_;
  const Snapshot& snapshot_;
  Decisions& decisions_;
  Session session_;
  const std::vector<size_t> live_;
  std::vector<std::optional<Decision>> results_;
  std::unordered_map<size_t, std::string> doubts_;  // By group_of().
  bool hastened_ = false;
  bool marks_may_spread_ = false;
};

}  // namespace

void rejudge(const Rejudging& how, const Snapshot& snapshot, Decisions& decisions) {
  Rejudger(how, snapshot, decisions).run();
}

}  // namespace orphan

#include "orphan/judge/plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "orphan/sys/signals.h"

namespace orphan {
namespace {

using namespace std::chrono_literals;

// How long a parent that has ended may take to close its descriptors before we judge without that.
constexpr Duration kReleaseLimit = 10s;

class Planner {
 public:
  Planner(Session& session, const Progress& progress, BootTime now)
      : session_(session), progress_(progress), now_(now) {}

  Plan run(size_t from) && {
    if (from == 0) {
      plan_.steps.reserve(session_.members.size() - 1);
      descend(0, {});
    } else {
      pending_.push_back(from);
    }
    // A queue, not recursion: a chain can be as deep as the map is large.
    for (size_t next = 0; next < pending_.size(); ++next) visit(pending_[next]);
    if (!session_.complete) retry(began());
    return std::move(plan_);
  }

 private:
  void visit(size_t index) {
    const Member& member = session_.members[index];
    const Process& process = member.process;
    Branch branch = member.branch;
    if (process.ended()) {
      if (process.failed()) branch.below_failure = true;
      if (process.being_reaped()) branch.countdown = countdown_of(member);
      descend(index, branch);
    } else if (process.being_reaped()) {
      visit_victim(index);
    } else if (member.facts) {
      visit_unjudged(index);
    } else {
      retry(began());  // It is exiting, and its status decides for its children.
    }
  }

  void visit_victim(size_t index) {
    const Member& member = session_.members[index];
    const ProcessId id = member.process.id;
    const bool known = progress_.countdowns.contains(id);
    if (!known && member.branch.below_failure && !everything(member)) return;
    // What the other session spares below it is ours to judge once that one has finished.
    if (progress_.foreign.contains(id)) return retry(member.process.signalled_at() - 1s);

    // `keep`, a new keep rule, a pause or a switch to dry run stops a reap that has not reached
    // SIGKILL.
    const bool killed = progress_.killed.contains(id);
    if (!killed && member.process.keep != 0) {
      return settle(index, {Reason::kOptOut, opt_out_evidence(member)});
    }
    if (!killed && member.facts && is_asked_for(member))
      return settle(index, judge(session_, index));
    const Reason hold = hold_for(member);
    if (!killed && hold != Reason::kNone && member.process.reason() != Reason::kByHand) {
      return settle(index, {hold, "it was signalled, and then reaping was turned off"});
    }

    const Countdown countdown = countdown_of(member);
    const bool overdue = now_ >= countdown.start + countdown.grace;
    const Reason reason = member.process.reason();
    if (!known) {
      add(Step::Kind::kResume, index, {reason, std::string(reason_meaning(reason))}, countdown);
    }
    if (overdue && !killed) add(Step::Kind::kKill, index, {}, countdown);
    continue_below(index, countdown);
  }

  void visit_unjudged(size_t index) {
    const Member& member = session_.members[index];
    const Branch& branch = member.branch;
    if (progress_.judged.contains(member.process.id)) return;
    // Below another failure it is that root's orphan, and an earlier verdict stands.
    const bool spoken_for = branch.below_failure || member.process.reason() != Reason::kNone;
    if (spoken_for && !everything(member)) return;
    // A keep rule that matched for an inner root may not match for this one.
    if (member.process.reason() == Reason::kRule && !session_.order) return;

    const bool leads = !branch.countdown && branch.reported == Reason::kNone;
    if (leads && !member.ruling.triggered) return;
    if (leads && !session_.order && must_wait(index)) return;
    if (!leads && member.facts.value().sid_leader && awaits_release(index)) return;

    Verdict verdict = judge(session_, index);
    if (verdict.provisional && now_ < progress_.give_up_at) {
      retry(std::max(began(), member.process.started_at()));
      return add(Step::Kind::kWait, index, std::move(verdict));
    }
    if (spares(verdict.reason)) return settle(index, std::move(verdict));
    if (const Reason hold = hold_for(member); hold != Reason::kNone) {
      return settle(index, {hold, std::move(verdict.evidence)});
    }

    // What was forked after the session's first signal gets no time of its own.
    Countdown countdown = branch.countdown.value_or(Countdown{now_, {}});
    if (leads && progress_.first_signal && member.process.started_at() > *progress_.first_signal) {
      countdown.start = *progress_.first_signal;
    }
    countdown.grace = std::max(countdown.grace, member.summary.grace);
    add(Step::Kind::kSignal, index, std::move(verdict), countdown);
    continue_below(index, countdown);
  }

  // The waits that come before a child of the root is judged.
  bool must_wait(size_t index) {
    const Member& member = session_.members[index];
    const Treatment& treatment = member.ruling.treatment;
    const BootTime end = session_.root().ended_at();
    const auto splay =
        std::chrono::duration_cast<Duration>(treatment.splay * progress_.splay_share);
    if (const BootTime due = end + treatment.linger + splay; now_ < due) {
      look_again(due);
      return true;
    }
    if (awaits_release(index)) return true;

    const BootTime due = end + member.summary.wind_down;
    if (now_ >= due) return false;
    std::string why = winding_down(member, end - member.summary.wind_down);
    if (why.empty()) return false;
    look_again(due);
    add(Step::Kind::kWait, index, {Reason::kNone, std::move(why)});
    return true;
  }

  std::string winding_down(const Member& member, BootTime recently) const {
    const Summary& summary = member.summary;
    const Process& told = session_.members[summary.told].process;
    if (summary.told != 0 && told.told_at() >= recently) {
      const std::string sender = told.told_by == 0 ? "" : fmt::format(" by pid {}", told.told_by);
      return fmt::format("pid {} was sent {}{}, and has time to finish", told.pid,
                         signal_name(told.told_signal), sender);
    }
    return summary.drains == 0 ? "" : "its input has ended, and it has time to write the rest";
  }

  // The exit event comes before the parent closes its files, so its pipes do not look dead yet.
  bool awaits_release(size_t index) {
    const Member& parent = session_.members[session_.members[index].parent];
    const Facts& facts = session_.members[index].facts.value();
    if (!parent.process.ended() || parent.released) return false;
    if (!facts.in.can_die() || (facts.in.dead && facts.out.dead)) return false;
    if (now_ > parent.process.ended_at() + kReleaseLimit) return false;
    retry(parent.process.ended_at());
    return true;
  }

  // Its children's turn comes when it has gone, or at half of the grace period.
  void continue_below(size_t index, const Countdown& countdown) {
    const BootTime half = countdown.start + countdown.grace / 2;
    const BootTime full = countdown.start + countdown.grace;
    if (now_ < half) return look_again(half);
    if (now_ < full) look_again(full);
    Branch branch = session_.members[index].branch;
    branch.countdown = countdown;
    descend(index, branch);
  }

  void settle(size_t index, Verdict verdict) {
    if (only_reports(verdict.reason)) {
      Branch branch = session_.members[index].branch;
      branch.reported = verdict.reason;
      descend(index, branch);
    }
    add(Step::Kind::kSettle, index, std::move(verdict));
  }

  Reason hold_for(const Member& member) const {
    if (session_.order && session_.order->reason == Reason::kByHand) return Reason::kNone;
    if (member.ruling.action == Action::kReport) return Reason::kReport;
    if (member.ruling.treatment.dry_run) return Reason::kDryRun;
    return member.branch.reported != Reason::kNone ? member.branch.reported : progress_.hold;
  }

  Countdown countdown_of(const Member& member) const {
    const auto known = progress_.countdowns.find(member.process.id);
    if (known != progress_.countdowns.end()) return known->second;
    Countdown countdown =
        member.branch.countdown.value_or(Countdown{member.process.signalled_at(), {}});
    countdown.grace = std::max(countdown.grace, member.summary.grace);
    return countdown;
  }

  static bool is_asked_for(const Member& member) {
    const auto& place = member.facts.value().place;
    const auto standing = place ? place->placement.standing : Placement::Standing::kInScope;
    return member.ruling.action == Action::kKeep || standing == Placement::Standing::kOptedOut ||
           standing == Placement::Standing::kExcluded;
  }

  static bool everything(const Member& member) {
    return member.ruling.treatment.policy == Policy::kEverything;
  }

  void descend(size_t index, const Branch& branch) {
    for (const size_t child : session_.members[index].children) {
      session_.members[child].branch = branch;
      pending_.push_back(child);
    }
  }

  void add(Step::Kind kind, size_t index, Verdict verdict, Countdown countdown = {}) {
    const bool overdue = now_ >= countdown.start + countdown.grace;
    plan_.steps.push_back({kind, index, std::move(verdict), countdown, overdue});
  }

  BootTime began() const {
    return session_.root().ended() ? session_.root().ended_at() : now_ - 1s;
  }

  // For what usually clears in microseconds but may never: soon at first, then once a second.
  void retry(BootTime since) {
    look_again(now_ + std::clamp<Duration>((now_ - since) / 8, 50us, 1s));
  }

  void look_again(BootTime time) {
    plan_.look_again = std::min(time, plan_.look_again.value_or(BootTime::max()));
  }

  Session& session_;
  const Progress& progress_;
  const BootTime now_;
  std::vector<size_t> pending_;
  Plan plan_;
};

}  // namespace

Plan plan(Session& session, const Progress& progress, BootTime now, size_t from) {
  return Planner(session, progress, now).run(from);
}

}  // namespace orphan

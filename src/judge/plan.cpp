#include "orphan/judge/plan.h"

#include <algorithm>
#include <csignal>
#include <map>
#include <utility>

#include "links.h"
#include "orphan/judge/settle.h"
#include "orphan/judge/use.h"
#include "orphan/sys/signals.h"

namespace orphan {
namespace {

using namespace std::chrono_literals;

// How long a parent that has ended may take to close its descriptors before we judge without that.
constexpr Duration kReleaseLimit = 10s;
// For a helper that cleans up after the others, once they have gone.
constexpr Duration kTimeToCleanUp = 2s;
// The last interval before a reap.
constexpr Duration kCloseLook = 1s;
// Intervals this long end on a whole second, so that many sessions share a wake-up. With cold
// caches a look costs several times as much.
constexpr Duration kLookTogetherFrom = 10s;

class Planner {
 public:
  Planner(Session& session, const Progress& progress, BootTime now)
      : session_(session), progress_(progress), now_(now) {}

  Plan run() && {
    plan_.steps.reserve(session_.members.size() - 1);
    descend(0, {});
    // A queue, not recursion: a chain can be as deep as the map is large.
    for (size_t next = 0; next < pending_.size();) {
      while (next < pending_.size()) visit(pending_[next++]);
      reap_unused();
    }
    if (!session_.complete) retry(began());
    return std::move(plan_);
  }

 private:
  void visit(size_t index) {
    const Member& member = session_.members[index];
    const Process& process = member.process;
    const Memory memory = progress_.recall(process.id);
    Branch branch = member.branch;
    if (branch.parent_dies) {
      if (member.facts && process.reason() == Reason::kNone && !memory.left_alone)
        follow_parent(index);
    } else if (process.ended()) {
      if (process.failed()) branch.below_failure = true;
      if (process.being_reaped()) branch.countdown = countdown_of(member, memory);
      descend(index, branch);
    } else if (process.being_reaped()) {
      visit_victim(index, memory);
    } else if (!member.facts) {
      retry(began());  // It is exiting, and its status decides for its children.
    } else if (!memory.left_alone && is_ours_to_judge(member)) {
      visit_unjudged(index, memory);
    }
  }

  // An unmarked child need not wait for a parent that does nothing about its signal. What a mark is
  // worth can change with the parent's end, so a marked one is judged after that.
  void follow_parent(size_t index) {
    Verdict verdict = judge(session_, index);
    if (reaps(verdict.reason) && verdict.reason != Reason::kAbandoned &&
        hold_for(index) == Reason::kNone) {
      condemn(index, std::move(verdict));
    }
  }

  void visit_victim(size_t index, const Memory& memory) {
    const Member& member = session_.members[index];
    const Reason reason = member.process.reason();
    const bool inner_roots = member.branch.below_failure && member.policy() != Policy::kEverything;
    if (!memory.countdown && inner_roots && reason != Reason::kAbandoned) return;
    // What the other session spares below it is ours to judge once that one has finished.
    if (memory.foreign) return retry(member.process.signalled_at() - 1s);

    Step step{Step::Kind::kReap, index, {reason}, countdown_of(member, memory)};
    Countdown& countdown = step.countdown;
    if (!memory.killed && member.facts) {
      if (std::optional<Verdict> verdict = objection(session_, index)) {
        if (verdict->provisional && !gave_up(countdown.end())) return retry(countdown.start);
        return leave(index, std::move(*verdict));
      }
      if (const Reason hold = hold_for(index); hold != Reason::kNone && reason != Reason::kByHand) {
        return leave(index, {hold, because(Ground::kReapingTurnedOff)}, reason);
      }
      allow_for_save(step, memory);
      if (member.summary.cleans_up && !gave_up(countdown.start)) {
        countdown.grace = std::max(countdown.grace, now_ - countdown.start + kTimeToCleanUp);
      }
    }
    reap(std::move(step));
  }

  // A victim that sets to work after its signal is saving its state, so its grace begins anew.
  void allow_for_save(Step& step, const Memory& memory) {
    const Member& member = session_.members[step.member];
    Countdown& countdown = step.countdown;
    if (countdown.firm) return;
    // It has at least the time that a save gained for the subtree around it.
    if (member.branch.countdown)
      countdown.start = std::max(countdown.start, member.branch.countdown->start);
    const BootTime limit = member.process.signalled_at() + member.ruling.treatment.patience;
    if (member.branch.looked_at || now_ >= limit + countdown.grace) return;
    if (memory.usage != nullptr) {
      step.usage = std::make_shared<Usage>(*memory.usage);
    } else if (!memory.countdown) {
      // An earlier daemon signalled it. Two looks are needed to see what it is doing by now.
      countdown.start =
          std::max(countdown.start, now_ + save_interval(countdown) - countdown.grace);
    } else if (now_ >= countdown.end()) {
      return;
    }
    take_look(step);
    if (const BootTime seen = step.usage->looked_at; is_saving(member, *step.usage)) {
      countdown.start = std::max(countdown.start, std::min(seen, limit));
      look_again(seen + save_interval(countdown));
    }
  }

  Duration save_interval(const Countdown& countdown) const {
    return std::max(kShortestLook, std::min(countdown.grace / 4, progress_.longest_look / 10));
  }

  bool is_ours_to_judge(const Member& member) const {
    // A keep rule that matched for an inner root may not match for this one.
    if (member.process.reason() == Reason::kRule && !session_.order) return false;
    if (member.process.reason() != Reason::kNone) return !verdict_stands(member);
    // Below another failure it is that root's orphan.
    return !member.branch.below_failure || member.policy() == Policy::kEverything;
  }

  void visit_unjudged(size_t index, const Memory& memory) {
    const Member& member = session_.members[index];
    // It leads if no ancestor's fate has carried it along.
    const bool leads = !member.branch.countdown && member.branch.reported == Reason::kNone;
    // After a success `thorough` takes what is abandoned, and gives no verdict on the rest.
    const bool after_success = leads && !member.ruling.triggered;
    if (after_success && member.policy() != Policy::kThorough) return;
    const bool heeds_use = !session_.order && member.policy() != Policy::kEverything;

    Step wait{Step::Kind::kWait, index};
    if (memory.usage != nullptr) wait.usage = std::make_shared<Usage>(*memory.usage);
    if (wait.usage || (leads && heeds_use && !after_success)) take_look(wait);
    // Under `orphanctl run`, settling() takes the place of the daemon's waits.
    const bool settles = leads && !session_.order && session_.config->settle;
    const bool waits = leads ? !session_.order && !settles && must_wait(wait)
                             : member.facts->sid_leader && awaits_release(index);
    if (waits) return add(std::move(wait));

    Verdict verdict = judge(session_, index);
    BootTime last_known = wait.usage ? wait.usage->looked_at : progress_.since;
    if (member.branch.countdown) last_known = member.branch.countdown->end();
    if (verdict.provisional && !gave_up(last_known)) {
      retry(std::max(began(), member.process.started_at()));
      in_use_.push_back(index);
      wait.verdict = std::move(verdict);
      return add(std::move(wait));
    }
    const bool abandoned = verdict.reason == Reason::kAbandoned;
    if (!abandoned && (after_success || (member.process.reason() != Reason::kNone && heeds_use))) {
      return;
    }
    if (spares(verdict.reason)) return leave(index, std::move(verdict));
    if (heeds_use && (leads || abandoned)) return weigh(std::move(wait), std::move(verdict));
    if (settles && must_settle(wait)) return add(std::move(wait));
    condemn(index, std::move(verdict));
  }

  bool must_settle(Step& wait) {
    if (!wait.usage) take_look(wait);
    std::optional<Respite> respite = settling(session_, wait.member, *wait.usage, now_);
    if (!respite) return false;
    look_again(respite->until);
    wait.verdict.grounds = std::move(respite->why);
    return true;
  }

  void take_look(Step& wait) {
    if (!sockets_) sockets_.emplace(session_);
    // While a fact is missing, the last look stands, and says since when.
    const bool looked = wait.usage && wait.usage->began;
    if (looked && objection(session_, wait.member).value_or(Verdict{}).provisional) return;
    if (!wait.usage) wait.usage = std::make_shared<Usage>();
    *wait.usage = look(session_, *sockets_, wait.member, std::move(*wait.usage), now_);
  }

  // The waits that come before a child of the root is judged.
  bool must_wait(Step& wait) {
    const Member& member = session_.members[wait.member];
    const Treatment& treatment = member.ruling.treatment;
    const BootTime end = session_.root().ended_at();
    const auto splay =
        std::chrono::duration_cast<Duration>(treatment.splay * progress_.splay_share);
    BootTime due = end + treatment.linger + splay;
    // A daemon that comes late still needs two looks.
    if (wait.usage && member.ruling.triggered) {
      due = std::max(due, *wait.usage->began + std::min(treatment.linger, kCloseLook));
    }
    if (now_ < due) {
      look_again(due);
      return true;
    }
    if (awaits_release(wait.member)) return true;

    due = end + member.summary.wind_down;
    if (now_ < due) wait.verdict.grounds = winding_down(member, end - member.summary.wind_down);
    if (wait.verdict.grounds.empty()) return false;
    look_again(due);
    if (!member.ruling.triggered) wait.verdict.grounds.clear();
    if (wait.usage) look_later(*wait.usage, due);
    return true;
  }

  Grounds winding_down(const Member& member, BootTime recently) const {
    const Summary& summary = member.summary;
    const Process& told = session_.members[summary.told].process;
    if (summary.told != 0 && told.told_at() >= recently) {
      return because(Ground::kToldToFinish, told.pid, signal_name(told.told_signal));
    }
    return because_if(summary.drains != 0, Ground::kDrains);
  }

  // The exit event comes before the parent closes its files, so its pipes do not look dead yet. Any
  // other than stdin and stdout can only make the member wait until the next look.
  bool awaits_release(size_t index) {
    const Member& member = session_.members[index];
    const Member& parent = session_.members[member.parent];
    if (!parent.process.ended() || parent.released) return false;
    if (!member.facts->in.has_peer() && !member.facts->out.has_peer()) return false;
    if (now_ > parent.process.ended_at() + kReleaseLimit) return false;
    retry(parent.process.ended_at());
    return true;
  }

  void weigh(Step wait, Verdict by_marks) {
    if (!wait.usage) take_look(wait);
    Usage& usage = *wait.usage;
    Prospect prospect = weigh_use(session_, *sockets_, wait.member, usage, std::move(by_marks));
    if (usage.activity && usage.looked_at == now_) usage.port_wanted = false;
    if (spares(prospect.verdict.reason)) {
      serving_.push_back(wait.member);
      return leave(wait.member, std::move(prospect.verdict));
    }
    if (prospect.due && *prospect.due <= usage.looked_at) {
      if (!session_.linked) return condemn(wait.member, std::move(prospect.verdict));
      wait.verdict = std::move(prospect.verdict);
      unused_.emplace(wait.member, std::move(wait));
      return;
    }
    look_later(usage, prospect.due);
    in_use_.push_back(wait.member);
    wait.verdict.grounds = std::move(prospect.outlook);
    add(std::move(wait));
  }

  void look_later(const Usage& usage, std::optional<BootTime> due) {
    const Duration interval = std::clamp((usage.looked_at - *usage.began) / 2,
                                         progress_.shortest_look, progress_.longest_look);
    BootTime next = usage.looked_at + interval;
    if (interval >= kLookTogetherFrom) next = std::chrono::floor<std::chrono::seconds>(next);
    // A long interval would average away a burst at its end, so the last one is short.
    if (due)
      next = std::min(next, *due - kCloseLook > now_ + kShortestLook ? *due - kCloseLook : *due);
    if (!usage.activity || usage.port_wanted) next = now_;
    look_again(std::max(next, usage.looked_at + kShortestLook));
  }

  // Those whose time has come stay while a pipe or connection ties them to one whose time has not.
  void reap_unused() {
    if (!unused_.empty()) {
      keep_attached(serving_, Step::Kind::kLeave);
      keep_attached(in_use_, Step::Kind::kWait);
    }
    for (auto& [index, step] : std::exchange(unused_, {})) condemn(index, std::move(step.verdict));
  }

  void keep_attached(const std::vector<size_t>& keepers, Step::Kind kind) {
    if (keepers.empty()) return;
    Links(session_).follow(keepers, [&](size_t member, size_t from) {
      size_t leader = member;
      while (leader != 0 && !unused_.contains(leader)) leader = session_.members[leader].parent;
      if (leader == 0 || ignores(session_.members[leader], Reason::kAttached)) return member;
      Step step = std::move(unused_.extract(leader).mapped());
      Grounds tie = because(Ground::kTiedToUsed, session_.members[from].process.pid);
      if (kind == Step::Kind::kLeave) {
        leave(leader, {Reason::kAttached, std::move(tie)});
      } else {
        step.verdict = {Reason::kNone, tie + because(Ground::kJudgedAfterTie)};
        add(std::move(step));
      }
      return leader;
    });
  }

  void condemn(size_t index, Verdict verdict) {
    const Member& member = session_.members[index];
    if (const Reason hold = hold_for(index); hold != Reason::kNone) {
      return leave(index, {hold, std::move(verdict.grounds)}, verdict.reason);
    }
    // What was forked after the session's first signal gets no time of its own, unless it has been
    // watched since.
    Countdown countdown = member.branch.countdown.value_or(Countdown{now_, {}});
    if (verdict.reason == Reason::kAbandoned) {
      countdown = {now_, {}};
    } else if (!member.branch.countdown && progress_.first_signal &&
               member.process.started_at() > *progress_.first_signal &&
               progress_.recall(member.process.id).usage == nullptr) {
      countdown.start = *progress_.first_signal;
    }
    countdown.grace = std::max(countdown.grace, member.summary.grace);
    // What goes on with its work and ignores the signal is not saving anything.
    const Usage* usage = progress_.recall(member.process.id).usage;
    const bool carries_on =
        member.facts->ignores_term &&
        (countdown.firm || (usage != nullptr && usage->activity >= Activity::kBusy));
    countdown.firm = carries_on || has_firm_grace(member);
    // The first look at what it does about the signal. Most victims have gone by then.
    if (!countdown.firm && !member.branch.looked_at) look_again(now_ + save_interval(countdown));
    reap({Step::Kind::kReap, index, std::move(verdict), countdown});
  }

  bool has_firm_grace(const Member& member) const {
    return session_.order || member.policy() == Policy::kEverything;
  }

  // Its children's turn comes when it has gone, or at half of the grace period. One that is a
  // client of its own descendants, as Terraform is of its providers, needs them to the end.
  void reap(Step step) {
    const size_t index = step.member;
    const Countdown countdown = step.countdown;
    const Member& member = session_.members[index];
    Branch branch = member.branch;
    step.follows_parent = std::exchange(branch.parent_dies, false);
    branch.countdown = countdown;
    branch.looked_at = branch.looked_at || step.usage != nullptr;
    add(std::move(step));
    const BootTime half = countdown.start + countdown.grace / 2;
    if (now_ < half) {
      look_again(half);
      // Its end would change what the pipes and connections between the others mean.
      branch.parent_dies = !member.process.signalled() && member.facts->dies_of_term &&
                           member.ruling.treatment.signal == SIGTERM && !session_.linked;
      if (!branch.parent_dies) return;
    } else if (now_ < countdown.end()) {
      look_again(countdown.end());
      if (session_.linked && is_client_of_descendant(session_, index)) return;
    }
    descend(index, branch);
  }

  void leave(size_t index, Verdict verdict, Reason cause = Reason::kNone) {
    if (only_reports(verdict.reason)) {
      Branch branch = session_.members[index].branch;
      branch.reported = verdict.reason;
      descend(index, branch);
    }
    add({.kind = Step::Kind::kLeave,
         .member = index,
         .verdict = std::move(verdict),
         .cause = cause});
  }

  Reason hold_for(size_t index) const {
    const Reason own = held_by_rules(session_, index);
    if (own != Reason::kNone || session_.by_hand()) return own;
    const Reason above = session_.members[index].branch.reported;
    return above != Reason::kNone ? above : progress_.hold;
  }

  Countdown countdown_of(const Member& member, const Memory& memory) const {
    if (memory.countdown) return *memory.countdown;
    Countdown countdown =
        member.branch.countdown.value_or(Countdown{member.process.signalled_at(), {}});
    countdown.grace = std::max(countdown.grace, member.summary.grace);
    countdown.firm = has_firm_grace(member);
    return countdown;
  }

  void descend(size_t index, const Branch& branch) {
    for (const size_t child : session_.members[index].children) {
      session_.members[child].branch = branch;
      pending_.push_back(child);
    }
  }

  void add(Step step) { plan_.steps.push_back(std::move(step)); }

  BootTime began() const {
    return session_.root().ended() ? session_.root().ended_at() : now_ - 1s;
  }

  // Whether a fact that has been missing since then is missing for good.
  bool gave_up(BootTime since) const { return now_ >= since + session_.config->stale_after; }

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
  std::optional<SessionSockets> sockets_;
  std::vector<size_t> pending_;
  std::vector<size_t> in_use_;
  std::vector<size_t> serving_;
  std::map<size_t, Step> unused_;  // With the verdict that reaps them.
  Plan plan_;
};

}  // namespace

Plan plan(Session& session, const Progress& progress, BootTime now) {
  return Planner(session, progress, now).run();
}

}  // namespace orphan

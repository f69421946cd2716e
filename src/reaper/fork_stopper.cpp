#include "orphan/reaper/fork_stopper.h"

#include <algorithm>
#include <csignal>
#include <numeric>
#include <unordered_set>

#include "orphan/model/describe.h"

namespace orphan {
namespace {

using namespace std::chrono_literals;
using Below = ForkStopper::Below;

constexpr Duration kTurn = 5ms;
constexpr unsigned kTurnsToCatchUp =
    100;                          // To walk down all that a chain has added since the round.
constexpr Duration kQuiet = 1ms;  // With nothing new for this long, it has been caught.
constexpr size_t kTop = 1;
constexpr size_t kNewcomer = 2;

}  // namespace

void OutrunCounter::note(const Session& session, bool missed, bool closing) {
  uint64_t digest = 0;
  bool blurred = missed || !session.complete;
  for (const Member& member : session.members) {
    const Process& process = member.process;
    digest += process.id ^ process.end_ns;
    if (process.ended()) {
      // Children that were too quick to be listed still show here.
      digest = std::accumulate(process.child_hints, std::end(process.child_hints), digest);
    }
    if (&member == &session.members.front()) continue;
    // A round can miss a process that moves up a chain of ended ones, so such a session is closed
    // only once it has been seen to stand still.
    const bool seen = member.facts && !member.facts->may_clear;
    const bool vanishing =
        !seen && !process.being_reaped() && session.members[member.parent].process.ended();
    blurred = blurred || (process.ended() ? closing : vanishing);
  }
  const bool moved = std::exchange(membership_, digest) != digest;
  count_ = moved && blurred ? count_ + 1 : 0;
}

ForkStopper::ForkStopper(ReaperContext& context, const Session& session, Below below,
                         BootTime since)
    : context_(context),
      config_(context.config),
      below_(below),
      since_(since),
      turns_left_(below == Below::kVictims ? kTurnsToCatchUp : 1) {
  line_.config = config_.get();
  line_.ancestors = session.ancestors;
  line_.order = session.order;
  line_.add({.process = session.root()});
  line_.add({.parent = 0});
  line_.add({.parent = kTop});
  find_open_ends(session);
}

// No process that might be spared stands above these.
void ForkStopper::find_open_ends(const Session& session) {
  std::vector<bool> open(session.members.size());
  const auto doomed = [&](size_t at) { return session.members[at].process.being_reaped(); };
  for (size_t i = 0; i < open.size(); ++i) {
    const Member& member = session.members[i];
    const Process& process = member.process;
    members_.insert(process.id);
    const bool before_run = session.root().run != 0 && !session.order && member.parent == 0 &&
                            !session.root().declares(process);
    open[i] = i == 0 || (open[member.parent] && process.ended() && !before_run);
    const bool tip = i != 0 && doomed(i) && std::ranges::none_of(member.children, doomed);
    // An order covers only one of the root's children.
    if (below_ == Below::kVictims ? !tip : !open[i] || (i == 0 && session.order)) continue;
    const Process& top = session.members[member.top].process;
    tops_.try_emplace(top.id, top);
    ends_.push_back({process.id, i == 0 ? 0 : top.id});
    seen_.insert(process.id);
  }
}

bool ForkStopper::stop_newcomers() {
  if (turns_left_ == 0 || config_ != context_.config) return false;
  const EvidenceSource& processes = context_.processes;
  const BootTime limit = processes.now() + kTurn;
  BootTime last_new = processes.now();
  while (processes.now() < limit) {
    // By index, since what is found is looked below in the same pass.
    size_t next = 0;
    for (; next < ends_.size() && processes.now() < limit; ++next) {
      if (look_below(next)) last_new = processes.now();
    }
    const bool quiet = next == ends_.size() && processes.now() >= last_new + kQuiet;
    std::rotate(ends_.begin(), ends_.begin() + static_cast<ptrdiff_t>(next), ends_.end());
    std::erase_if(ends_, [](const OpenEnd& end) { return end.id == 0; });
    if (quiet) {
      turns_left_ = 0;
      return false;
    }
  }
  return --turns_left_ > 0;
}

// Returns whether it had a new child, which is an open end in its turn.
bool ForkStopper::look_below(size_t at) {
  const EvidenceSource& processes = context_.processes;
  const OpenEnd end = ends_[at];
  const std::optional<Process> parent = processes.record(end.id);
  if (!parent) ends_[at].id = 0;
  bool found = false;
  for (size_t hint = 0; parent && hint < ORPHAN_CHILD_HINTS; ++hint) {
    const ProcessId id = parent->child_hints[hint];
    const auto child = seen_.contains(id) ? std::nullopt : processes.record(id);
    if (!child || child->parent != parent->id) continue;
    seen_.insert(id);
    if (!child->ended()) {
      // One that the round saw and that is still there is not changing its pid.
      const bool settled = members_.contains(id) && processes.now() > child->started_at() + kTurn;
      if (below_ == Below::kEnded ? settled : child->reason() != Reason::kNone) continue;
      if (!stop(*child, end.top != 0 ? tops_.at(end.top) : *child)) continue;
    }
    if (below_ == Below::kVictims) ends_[at].id = 0;  // Only the tip needs watching.
    ends_.push_back({id, end.top});
    found = true;
  }
  return found;
}

ForkStopper::~ForkStopper() {
  for (const ProcessId id : stopped_) {
    const std::optional<Process> now = context_.processes.record(id);
    if (now && !now->being_reaped()) context_.gate.undo_stop(id);
  }
}

// A fork has its parent's command line, environment, uids and cgroup, and reading those takes
// longer than it may live. So the last newcomer's serve, and the gate checks that they are its own.
bool ForkStopper::gather_evidence(const Process& process) {
  Member& newcomer = line_.members[kNewcomer];
  const bool forked = newcomer.facts && !process.has(ORPHAN_EXECED) &&
                      process.exec_count == newcomer.process.exec_count &&
                      process.raw_command() == newcomer.process.raw_command();
  newcomer.process = process;
  if (forked) return true;
  MemberEvidence* const wanted = &newcomer;
  context_.processes.add_facts({&wanted, 1});
  if (newcomer.facts && !newcomer.facts->missing.empty()) newcomer.facts.reset();
  if (newcomer.facts) newcomer.ruling = rule_on(line_, newcomer, *newcomer.facts);
  return newcomer.facts.has_value();
}

// Returns false if it is one to spare, so that nothing below it may be stopped either.
bool ForkStopper::stop(const Process& process, const Process& top) {
  constexpr uint32_t kIntent = ORPHAN_RAN_NOHUP | ORPHAN_IGNORED_HUP | ORPHAN_EXEC_OWN_SID;
  if ((process.flags & (below_ == Below::kEnded ? uint32_t{ORPHAN_EXECED} : kIntent)) != 0) {
    return false;
  }
  if (process.keep != 0 || process.has(ORPHAN_OPT_OUT)) return false;
  // Checking each link of a chain would take longer than adding one. The round gets to this one.
  if (below_ == Below::kVictims && process.child_count() > 0) return true;

  line_.members[kTop].process = top;
  Member& newcomer = line_.members[kNewcomer];
  if (!gather_evidence(process)) return true;
  const bool covered = below_ == Below::kVictims || newcomer.policy() == Policy::kEverything;
  if (!covered || objection(line_, kNewcomer) || held_by_rules(line_, kNewcomer) != Reason::kNone) {
    return false;
  }

  Finding finding = make_finding(process, nullptr, root_of(line_.root()));
  finding.state = State::kSpared;
  finding.reason = Reason::kUnknown;
  finding.evidence = "its session forked too fast to be judged, so it was stopped for a moment";
  finding.signal = SIGSTOP;
  context_.events.stopping(finding);
  using Kind = Gate::Outcome::Kind;
  const Kind outcome =
      context_.gate.signal({line_, kNewcomer, SIGSTOP, Reason::kNone, since_}).kind;
  if (outcome == Kind::kSent) {
    stopped_.push_back(process.id);
  } else {
    context_.events.withdrawn(finding);
  }
  if (outcome == Kind::kChanged) newcomer.facts.reset();
  return outcome != Kind::kRefused;
}

}  // namespace orphan

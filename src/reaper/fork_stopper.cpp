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

constexpr Duration kLongest = 5ms;
constexpr Duration kCatchUp = 500ms;  // To walk down all that a chain has added since the sweep.
constexpr Duration kQuiet = 1ms;      // With nothing new for this long, it has been caught.
constexpr size_t kTop = 1;
constexpr size_t kNewcomer = 2;

// A process whose children are looked out for.
struct OpenEnd {
  ProcessId id = 0;
  const Process* top = nullptr;  // The root's child above it. Null if that is not known yet.
};

// No process that might be spared stands above these.
std::vector<OpenEnd> open_ends(const Session& session, Below below) {
  std::vector<OpenEnd> ends;
  std::vector<bool> open(session.members.size());
  const auto doomed = [&](size_t at) { return session.members[at].process.being_reaped(); };
  for (size_t i = 0; i < open.size(); ++i) {
    const Member& member = session.members[i];
    const Process& process = member.process;
    const bool before_run = session.root().run != 0 && !session.order && member.parent == 0 &&
                            !session.root().declares(process);
    open[i] = i == 0 || (open[member.parent] && process.ended() && !before_run);
    const bool tip =
        i != 0 && doomed(i) && std::none_of(member.children.begin(), member.children.end(), doomed);
    // An order covers only one of the root's children.
    if (below == Below::kVictims ? tip : open[i] && (i != 0 || !session.order)) {
      ends.push_back({process.id, i == 0 ? nullptr : &session.members[member.top].process});
    }
  }
  return ends;
}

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
    if (&member == session.members.data()) continue;
    // A sweep can miss a process that moves up a chain of ended ones, so such a session is closed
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
    : context_(context), below_(below), since_(since) {
  line_.config = session.config;
  line_.ancestors = session.ancestors;
  line_.order = session.order;
  line_.add({.process = session.root()});
  line_.add({.parent = 0});
  line_.add({.parent = kTop});

  EvidenceSource& processes = context.processes;
  std::vector<OpenEnd> ends = open_ends(session, below);
  std::unordered_set<ProcessId> seen;
  for (const OpenEnd& end : ends) seen.insert(end.id);
  const BootTime start = processes.now();
  const BootTime limit = start + kLongest + (below == Below::kVictims ? kCatchUp : 0ms);
  BootTime last_new = start;
  for (BootTime now = start; now < limit && now < last_new + kQuiet; now = processes.now()) {
    // By index, since what is found is looked below in the same pass.
    for (size_t i = 0; i < ends.size() && processes.now() < limit; ++i) {
      const OpenEnd end = ends[i];
      const std::optional<Process> parent = processes.record(end.id);
      if (!parent) ends[i].id = 0;
      for (size_t hint = 0; parent && hint < ORPHAN_CHILD_HINTS; ++hint) {
        const ProcessId id = parent->child_hints[hint];
        const auto child = seen.contains(id) ? std::nullopt : processes.record(id);
        if (!child || child->parent != parent->id) continue;
        seen.insert(id);
        if (!child->ended()) {
          // One that the sweep saw and that is still there is not changing its pid.
          const bool settled = session.index.contains(id) && now > child->started_at() + kLongest;
          if (below == Below::kEnded ? settled : child->reason() != Reason::kNone) continue;
          if (!stop(*child, end.top != nullptr ? *end.top : *child)) continue;
        }
        if (below == Below::kVictims) ends[i].id = 0;  // Only the tip needs watching.
        ends.push_back({id, end.top});
        last_new = processes.now();
      }
    }
    std::erase_if(ends, [](const OpenEnd& end) { return end.id == 0; });
  }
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
  const Process* const wanted = &process;
  newcomer.facts = std::move(context_.processes.facts({&wanted, 1}).front());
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
  // Checking each link of a chain would take longer than adding one. The sweep gets to this one.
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

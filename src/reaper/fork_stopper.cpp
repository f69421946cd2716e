#include "orphan/reaper/fork_stopper.h"

#include <algorithm>
#include <csignal>
#include <unordered_set>

#include "orphan/model/describe.h"
#include "orphan/sys/pidfd.h"

namespace orphan {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLongest = 5ms;
constexpr Duration kQuiet = 1ms;  // With nothing new for this long, it has been caught.

bool looks_reapable(const Session& session, const Process& process, ForkStopper::Below below) {
  constexpr uint32_t kRespected = ORPHAN_ADOPTED | ORPHAN_OPT_OUT | ORPHAN_UNDESCRIBED;
  constexpr uint32_t kIntent = ORPHAN_RAN_NOHUP | ORPHAN_IGNORED_HUP | ORPHAN_EXEC_OWN_SID;
  const uint32_t doubts =
      kRespected | (below == ForkStopper::Below::kEnded ? uint32_t{ORPHAN_EXECED} : kIntent);
  const Process& root = session.root();
  const auto allowed = [&](uid_t uid) { return uid == 0 || uid == process.uid; };
  return (process.flags & doubts) == 0 && process.keep == 0 && process.incomplete == 0 &&
         process.inner_pid != 1 && allowed(root.uid) && allowed(root.run_uid) &&
         (!session.order || allowed(session.order->uid));
}

// The members to watch. No process that might be spared stands above them.
std::vector<ProcessId> open_ends(const Session& session, ForkStopper::Below below) {
  std::vector<ProcessId> ids;
  std::vector<bool> open(session.members.size());
  for (size_t i = 0; i < open.size(); ++i) {
    const Member& member = session.members[i];
    const Process& process = member.process;
    if (below == ForkStopper::Below::kVictims) {
      const auto doomed = [&](size_t at) { return session.members[at].process.being_reaped(); };
      if (i != 0 && doomed(i) &&
          std::none_of(member.children.begin(), member.children.end(), doomed)) {
        ids.push_back(process.id);
      }
      continue;
    }
    const bool before_run = session.root().run != 0 && !session.order && member.parent == 0 &&
                            !session.root().declares(process);
    open[i] = i == 0 || (open[member.parent] && process.ended() && !before_run);
    // An order covers only one of the root's children.
    if (open[i] && (i != 0 || !session.order)) ids.push_back(process.id);
  }
  return ids;
}

}  // namespace

ForkStopper::ForkStopper(const ProcessTable& table, Inspector& inspector, EventSink& observer,
                         const Session& session, Below below, Duration extra)
    : table_(table), inspector_(inspector), observer_(observer) {
  const Root root = root_of(session.root());
  std::vector<ProcessId> watched = open_ends(session, below);
  std::unordered_set<ProcessId> seen(watched.begin(), watched.end());
  const BootTime start = BootClock::now();
  const BootTime end = start + kLongest + extra;
  BootTime last_new = start;
  for (BootTime now = start; now < end && now < last_new + kQuiet; now = BootClock::now()) {
    // By index, since what is found is looked below in the same pass.
    for (size_t i = 0; i < watched.size() && BootClock::now() < end; ++i) {
      const std::optional<Process> parent = table.find(watched[i]);
      if (!parent) {
        watched[i] = 0;
        continue;
      }
      for (const ProcessId id : parent->child_hints) {
        const auto child = seen.contains(id) ? std::nullopt : table.find(id);
        if (!child || child->parent != parent->id) continue;
        seen.insert(id);
        if (!child->ended()) {
          // One that the survey saw and that is still there is not changing its pid.
          const bool settled = session.index.contains(id) && now > child->started_at() + kLongest;
          if (below == Below::kEnded ? settled : child->reason() != Reason::kNone) continue;
          if (!looks_reapable(session, *child, below)) continue;
          stop(*child, root);
        }
        if (below == Below::kVictims) watched[i] = 0;  // Only the tip needs watching.
        watched.push_back(id);
        last_new = BootClock::now();
      }
    }
    std::erase(watched, ProcessId{0});
  }
}

ForkStopper::~ForkStopper() {
  for (const Process& process : stopped_) {
    const std::optional<Process> now = table_.find(process.id);
    if (now && !now->being_reaped()) continue_process(inspector_, *now);
  }
}

void ForkStopper::stop(const Process& process, const Root& root) {
  Finding finding = make_finding(process, nullptr, root);
  finding.state = State::kSpared;
  finding.reason = Reason::kUnknown;
  finding.evidence = "its session forked too fast to be judged, so it was stopped for a moment";
  finding.signal = SIGSTOP;
  observer_.stopping(finding);
  const auto target = PidFd::open(static_cast<pid_t>(process.pid), [&] {
    return inspector_.apply(ORPHAN_OP_SET_STOPPED, process.id, 1);
  });
  if (target && target->send(SIGSTOP)) {
    stopped_.push_back(process);
  } else {
    observer_.withdrawn(finding);
  }
}

void continue_process(Inspector& inspector, const Process& process) {
  const auto target = PidFd::open(static_cast<pid_t>(process.pid),
                                  [&] { return inspector.presence(process) == ORPHAN_RUNNING; });
  if (target) (void)target->send(SIGCONT);
  inspector.apply(ORPHAN_OP_SET_STOPPED, process.id, 0);
}

}  // namespace orphan

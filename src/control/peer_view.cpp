#include "peer_view.h"

#include <fmt/format.h>

#include "orphan/history/history.h"
#include "orphan/model/describe.h"
#include "orphan/rules/privacy.h"

namespace orphan {
namespace {

// A command line can take megabytes until it is cut, so only a few are held at a time.
constexpr size_t kProcessesPerRead = 4;
// One that was short at its exec hardly ever grows.
constexpr size_t kShortOnesPerRead = 32;
constexpr size_t kLongCommandsBytes = size_t{2} << 20;  // In one reply.

}  // namespace

Result<PeerView> PeerView::open(const Job& job) {
  PeerView view(job);
  if (auto identified = view.identify_peer(); !identified) return identified.error();
  return view;
}

Result<> PeerView::load_all() {
  auto table = TableSnapshot::take(job_.processes);
  if (!table) return table.error();
  table_ = std::move(*table);
  return {};
}

void PeerView::load_family(ProcessId id, bool with_descendants) {
  table_ = TableSnapshot::of_family(job_.processes, id, with_descendants);
}

Result<size_t> PeerView::load_family_of(pid_t pid, bool with_descendants) {
  // The table knows a container's pids only through its records.
  if (viewer_.container) {
    if (auto loaded = load_all(); !loaded) return loaded.error();
  } else {
    load_family(job_.processes.find(pid).value_or(Process{}).id, with_descendants);
  }
  return find(pid);
}

std::optional<Process> PeerView::peer() const {
  const auto process = viewer_.outside ? std::nullopt : job_.processes.find(job_.peer.pid);
  return process && process->started_at() <= job_.peer.connected_at ? process : std::nullopt;
}

Result<> PeerView::identify_peer() {
  viewer_.uid = job_.peer.uid;
  viewer_.outside = job_.peer.pid == 0;
  // This needs no record, so a full table does not lock out the people who have to deal with it.
  if (viewer_.outside || job_.daemon.shares_pid_namespace(job_.peer.pid)) return {};
  const std::optional<Process> process = peer();
  if (!process) {
    return Error{
        "orphand is not tracking this process, so it cannot tell its PID namespace (see "
        "orphanctl status on the host)"};
  }
  if (process->pid_namespace == job_.processes.home().pid_namespace) return {};
  const auto quick_look = job_.processes.quick_look(*process, {});
  if (!quick_look) return Error{"the process that connected has ended"};
  viewer_.container = Viewpoint{quick_look->level, process->pid_namespace};
  viewer_.container_since = to_wall_time(process->started_at());
  return job_.processes.for_each([&](const Process& other) {
    if (other.inner_pid == 1 && other.pid_namespace == process->pid_namespace && !other.ended()) {
      viewer_.container_since = to_wall_time(other.started_at());
    }
  });
}

// Whether the viewer may learn what it holds and does.
bool PeerView::may_inspect(size_t index) const {
  if (viewer_.sees_all()) return true;
  const auto seen = quick_look(index);
  return seen && permitted(viewer_.uid, seen->facts);
}

std::string_view PeerView::protection(size_t index) const {
  const Process& process = table_.process(index);
  if (process.keep != 0 || process.has(ORPHAN_OPT_OUT)) return reason_name(Reason::kOptOut);
  const auto found = out_of_scope_.find(process.id);
  if (found == out_of_scope_.end()) return {};
  return reason_name(found->second == Placement::Standing::kOptedOut   ? Reason::kOptOut
                     : found->second == Placement::Standing::kExcluded ? Reason::kRule
                                                                       : Reason::kUnknown);
}

bool PeerView::visible(const std::optional<ProcessSource::QuickLook>& quick_look) const {
  return quick_look && quick_look->pid != 0 && viewer_.owns(quick_look->facts.uid);
}

std::optional<ProcessSource::QuickLook> PeerView::quick_look(size_t index) const {
  if (table_.process(index).ended()) return std::nullopt;
  auto quick_look = job_.processes.quick_look(table_.process(index), viewpoint());
  return visible(quick_look) ? quick_look : std::nullopt;
}

Result<size_t> PeerView::find(pid_t pid) const {
  if (viewer_.outside) {
    return Error{"your pids are not orphand's (run orphanctl in orphand's PID namespace)"};
  }
  for (size_t i = 0; i < table_.entries().size(); ++i) {
    if (!viewer_.container && static_cast<pid_t>(table_.process(i).pid) != pid) continue;
    if (const auto seen = quick_look(i); seen && seen->pid == pid) return i;
  }
  if (viewer_.uid == 0) return Error{fmt::format("no tracked process has pid {}", pid), ESRCH};
  return Error{
      fmt::format("you have no tracked process with pid {} (only root sees those of other users)",
                  pid),
      ESRCH};
}

void PeerView::describe(std::span<const size_t> indices,
                        const std::function<void(size_t, Finding)>& visit) {
  while (!indices.empty()) {
    std::vector<size_t> batch;
    std::vector<const Process*> processes;
    for (size_t long_ones = 0;
         !indices.empty() && long_ones < kProcessesPerRead && batch.size() < kShortOnesPerRead;
         indices = indices.subspan(1)) {
      const Process& process = table_.process(indices.front());
      // Nobody gets to make the daemon read the memory of a process that they cannot see.
      if (process.ended() || (!viewer_.sees_all() && !quick_look(indices.front()))) continue;
      batch.push_back(indices.front());
      processes.push_back(&process);
      if (process.has(ORPHAN_COMMAND_CUT)) ++long_ones;
    }
    const auto quick_looks = job_.processes.read(processes, viewpoint());
    for (size_t i = 0; i < batch.size(); ++i) {
      if (visible(quick_looks[i])) visit(batch[i], describe(batch[i], quick_looks[i].value()));
    }
  }
}

void PeerView::describe_with_holds(std::span<const size_t> indices,
                                   const std::function<void(size_t, Finding)>& visit) {
  constexpr Duration kTimeForHolds = std::chrono::seconds(3);
  std::unordered_map<size_t, size_t> places;
  std::vector<const Process*> processes;
  for (const size_t index : indices) {
    if (!table_.process(index).ended() && may_inspect(index) &&
        places.emplace(index, processes.size()).second) {
      processes.push_back(&table_.process(index));
    }
  }
  auto holds =
      job_.processes.holds(processes, BootClock::now() + kTimeForHolds, job_.request.brief);
  describe(indices, [&](size_t index, Finding finding) {
    if (const auto place = places.find(index); place != places.end()) {
      finding.holds = std::move(holds[place->second]);
    }
    visit(index, std::move(finding));
  });
}

Finding PeerView::describe(size_t index, const ProcessSource::QuickLook& quick_look) {
  auto [root, by_default, note, speaker] = table_.standing(index);
  Finding finding =
      make_finding(table_.process(index), &quick_look.facts,
                   root == TableSnapshot::kNobody ? Root() : root_of(table_.process(root)));
  finding.state = note.state;
  finding.reason = note.reason;
  finding.cause = note.cause;
  finding.activity = note.activity;
  finding.evidence =
      note.state == State::kRunning ? "no session around it has ended" : note.evidence;
  finding.rule = note.rule;
  finding.signal = note.signal;
  if (note.time != WallTime()) finding.time = note.time;
  const bool of_others = note.privileged || (speaker != index && !may_inspect(speaker));
  if (of_others && !viewer_.sees_all()) drop_particulars(finding);
  if (const size_t parent = table_.entries()[index].parent; parent != TableSnapshot::kNobody) {
    const Process& above = table_.process(parent);
    // An id gives the pid away.
    if (!above.ended() && above.uid == quick_look.facts.uid &&
        above.pid_namespace == finding.who.pid_namespace) {
      finding.parent = above.id;
    }
  }
  if (quick_look.facts.kept) out_of_scope_[finding.who.id] = Placement::Standing::kOptedOut;
  if (const auto& place = quick_look.facts.place;
      place && place->placement.standing != Placement::Standing::kInScope) {
    out_of_scope_.emplace(finding.who.id, place->placement.standing);
  }
  finding = redacted(std::move(finding));
  finding.who.pid = quick_look.pid;  // Also right for a namespace below the viewer's.

  const size_t bytes = join_command(finding.who.command).size();
  if (bytes > kShortCommandBytes) long_command_bytes_ += bytes;
  if (long_command_bytes_ > kLongCommandsBytes) {
    cut_and_mask(finding.who, kShortCommandBytes, Audience::kOwner);
  }
  return finding;
}

void PeerView::restate(Finding& finding, State state, Reason reason, std::string_view evidence) {
  finding.state = state;
  finding.reason = reason;
  finding.evidence = redact(evidence);
  finding.time = std::chrono::system_clock::now();
  finding.cause = Reason::kNone;
  finding.rule.clear();
  finding.signal.reset();
  finding.activity.reset();
}

std::string PeerView::redact(std::string_view evidence) {
  return viewer_.redact(evidence, [this](pid_t pid) { return own_pid(pid); });
}

pid_t PeerView::own_pid(pid_t pid) {
  // A process that has ended is known only if it is in the table that was loaded.
  if (own_pids_.empty()) {
    for (const TableSnapshot::Entry& entry : table_.entries()) {
      const Who who = who_is(entry.process);
      if (const pid_t own = viewer_.pid_of(who)) own_pids_.emplace(who.pid, own);
    }
  }
  const auto [known, added] = own_pids_.try_emplace(pid);
  if (const auto live = added ? job_.processes.find(pid) : std::nullopt) {
    known->second = viewer_.pid_of(who_is(*live));
  }
  return known->second;
}

Finding PeerView::redacted(Finding finding, Audience audience) {
  return viewer_.shown(std::move(finding), audience, [this](pid_t pid) { return own_pid(pid); });
}

Result<Finding> PeerView::find_object(const std::string& name) {
  auto finding = job_.daemon.objects.find(name, viewer_.uid);
  if (!finding) return finding;
  if (viewer_.may_see(*finding, true)) return redacted(std::move(*finding));
  return Error{fmt::format("{} was not created from this PID namespace", name), ESRCH};
}

void PeerView::for_each_object(bool all, const std::function<void(Finding)>& visit) {
  for (Finding& finding : job_.daemon.objects.findings(all)) {
    if (viewer_.may_see(finding, true)) visit(redacted(std::move(finding)));
  }
}

Result<uint64_t> PeerView::for_each_past(const std::function<void(Finding)>& visit, size_t newest,
                                         std::optional<pid_t> pid) {
  const Request& request = job_.request;
  HistoryQuery query;
  if (request.verb == Verb::kHistory && request.all) query.spared = Spared::kShown;
  if (viewer_.uid != 0) query.user = viewer_.uid;
  if (request.since) query.since = std::chrono::system_clock::now() - *request.since;
  query.since = std::max(query.since, request.since_time.value_or(query.since));
  query.until = request.until.value_or(query.until);
  if (!viewer_.container) {
    query.pid = pid;
    query.newest = newest;
  }
  const std::string present_boot = boot_id();
  return job_.history.read(query, [&](Finding&& finding, std::string_view boot) {
    const bool this_boot = boot == present_boot;
    if (!viewer_.may_see(finding, this_boot)) return;
    // The daemon may have died before it could record the outcome.
    const bool unfinished = finding.state == State::kReaping || finding.state == State::kStuck;
    const auto is_alive = [&] {
      const auto process = this_boot ? job_.processes.record(finding.who.id) : std::nullopt;
      return process && !process->ended();
    };
    if (unfinished && !finding.object && !is_alive()) finding.state = State::kReaped;
    if (finding.outcome.name == Outcome::kRunning && !is_alive())
      finding.outcome = {Outcome::kEnded};
    // An earlier release stored more than this one would.
    visit(redacted(std::move(finding), Audience::kAnyone));
  });
}

}  // namespace orphan

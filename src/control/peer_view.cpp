#include "peer_view.h"

#include <fmt/format.h>

#include "orphan/history/history.h"
#include "orphan/model/describe.h"
#include "orphan/model/secrets.h"

namespace orphan {
namespace {

// A command line can take megabytes until it is cut, so only a few are held at a time.
constexpr size_t kProcessesPerRead = 4;
constexpr size_t kLongCommandsBytes = size_t{2} << 20;  // In one reply.

}  // namespace

Result<PeerView> PeerView::open(const Job& job) {
  auto table = TableSnapshot::take(job.processes);
  if (!table) return table.error();
  PeerView view(job, std::move(*table));
  if (auto identified = view.identify_peer(); !identified) return identified.error();
  return view;
}

Result<> PeerView::identify_peer() {
  const Peer& peer = job_.peer;
  viewer_.uid = peer.uid;
  viewer_.outside = peer.pid == 0;
  if (viewer_.outside) return {};
  for (size_t i = 0; i < table_.entries().size() && peer_ == TableSnapshot::kNobody; ++i) {
    const Process& process = table_.process(i);
    const bool same_pid = static_cast<pid_t>(process.pid) == peer.pid;
    if (same_pid && !process.ended() && process.started_at() <= peer.connected_at) peer_ = i;
  }
  if (peer_ == TableSnapshot::kNobody) {
    // A full table must not lock out the people who have to deal with it.
    if (job_.daemon.shares_pid_namespace(peer.pid)) return {};
    return Error{
        "orphand is not tracking this process, so it cannot tell its PID namespace (see "
        "orphanctl status on the host)"};
  }
  const Process& process = table_.process(peer_);
  if (process.pid_namespace == job_.processes.home().pid_namespace) return {};
  const auto glance = job_.processes.glance(process, {});
  if (!glance) return Error{"the process that connected has ended"};
  viewer_.container = Viewpoint{glance->level, process.pid_namespace};
  viewer_.container_since = to_wall_time(process.started_at());
  for (const TableSnapshot::Entry& entry : table_.entries()) {
    const Process& other = entry.process;
    if (other.inner_pid == 1 && other.pid_namespace == process.pid_namespace && !other.ended()) {
      viewer_.container_since = to_wall_time(other.started_at());
    }
  }
  return {};
}

bool PeerView::visible(const std::optional<ProcessSource::Glance>& glance) const {
  return glance && glance->pid != 0 && viewer_.owns(glance->facts.uid);
}

std::optional<ProcessSource::Glance> PeerView::glance(size_t index) const {
  if (table_.process(index).ended()) return std::nullopt;
  auto glance = job_.processes.glance(table_.process(index), viewpoint());
  return visible(glance) ? glance : std::nullopt;
}

Result<size_t> PeerView::find(pid_t pid) const {
  if (viewer_.outside) {
    return Error{"your pids are not orphand's (run orphanctl in orphand's PID namespace)"};
  }
  for (size_t i = 0; i < table_.entries().size(); ++i) {
    if (!viewer_.container && static_cast<pid_t>(table_.process(i).pid) != pid) continue;
    if (const auto seen = glance(i); seen && seen->pid == pid) return i;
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
    for (; !indices.empty() && batch.size() < kProcessesPerRead; indices = indices.subspan(1)) {
      const Process& process = table_.process(indices.front());
      // Nobody gets to make the daemon read the memory of a process that they cannot see.
      if (process.ended() || (!viewer_.sees_all() && !glance(indices.front()))) continue;
      batch.push_back(indices.front());
      processes.push_back(&process);
    }
    const auto glances = job_.processes.read(processes, viewpoint());
    for (size_t i = 0; i < batch.size(); ++i) {
      if (visible(glances[i])) visit(batch[i], describe(batch[i], glances[i].value()));
    }
  }
}

void PeerView::describe_with_holds(std::span<const size_t> indices,
                                   const std::function<void(size_t, Finding)>& visit) {
  constexpr Duration kTimeForHolds = std::chrono::seconds(3);
  std::unordered_map<size_t, size_t> places;
  std::vector<const Process*> processes;
  for (const size_t index : indices) {
    if (glance(index) && places.emplace(index, processes.size()).second) {
      processes.push_back(&table_.process(index));
    }
  }
  auto holds = job_.processes.holds(processes, BootClock::now() + kTimeForHolds);
  describe(indices, [&](size_t index, Finding finding) {
    if (const auto place = places.find(index); place != places.end()) {
      finding.holds = std::move(holds[place->second]);
    }
    visit(index, std::move(finding));
  });
}

Finding PeerView::describe(size_t index, const ProcessSource::Glance& glance) {
  auto [root, by_default, note] = table_.standing(index);
  Finding finding =
      make_finding(table_.process(index), &glance.facts,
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
  finding = redacted(std::move(finding));
  finding.who.pid = glance.pid;  // Also right for a namespace below the viewer's.

  const size_t bytes = join_command(finding.who.command).size();
  if (bytes > kShortCommandBytes) long_command_bytes_ += bytes;
  if (long_command_bytes_ > kLongCommandsBytes) cut_and_mask(finding.who, kShortCommandBytes);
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
  if (!own_pids_) {
    own_pids_.emplace();
    for (const TableSnapshot::Entry& entry : table_.entries()) {
      const Who who = who_is(entry.process);
      if (const pid_t own = viewer_.pid_of(who)) own_pids_->emplace(who.pid, own);
    }
  }
  const auto found = own_pids_->find(pid);
  return found == own_pids_->end() ? 0 : found->second;
}

Finding PeerView::redacted(Finding finding) {
  finding.evidence = viewer_.redact(finding.evidence, [&](pid_t pid) {
    for (const Who* who : {&finding.who, &finding.root.who}) {
      if (who->pid == pid) return viewer_.pid_of(*who);
    }
    return own_pid(pid);
  });
  finding.who.pid = viewer_.pid_of(finding.who);
  viewer_.redact(finding.root);
  return masked(std::move(finding));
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

Result<> PeerView::for_each_past(const std::function<void(Finding)>& visit) {
  const WallTime now = std::chrono::system_clock::now();
  const std::optional<Duration>& since = job_.request.since;
  const auto visit_own = [&](Finding&& finding, bool this_boot) {
    if ((since && now - finding.time > *since) || !viewer_.may_see(finding, this_boot)) return;
    // The daemon may have died before it could record the outcome.
    const bool unfinished = finding.state == State::kReaping || finding.state == State::kStuck;
    const auto is_alive = [&] { return this_boot && job_.processes.is_alive(finding.who.id); };
    if (unfinished && !finding.object && !is_alive()) finding.state = State::kReaped;
    if (finding.outcome.name == Outcome::kRunning && !is_alive())
      finding.outcome = {Outcome::kEnded};
    visit(redacted(std::move(finding)));
  };
  const bool all = job_.request.verb == Verb::kHistory && job_.request.all;
  return read_history(job_.daemon.state_dir, visit_own, all ? Spared::kShown : Spared::kHidden);
}

}  // namespace orphan

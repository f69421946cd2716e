// What all inquiries share: who is asking, and how a process is shown to them.

#include "orphan/control/inquiry.h"

#include <fmt/core.h>

#include "orphan/model/describe.h"
#include "orphan/model/json.h"
#include "orphan/sys/procfs.h"

namespace orphan {

void append_findings(std::string& out, std::string_view name,
                     const std::vector<Finding>& findings) {
  out += fmt::format(R"(,"{}":[)", name);
  for (const Finding& finding : findings) {
    if (out.back() != '[') out += ',';
    append_json(out, finding);
  }
  out += ']';
}

Result<Inquiry> Inquiry::begin(const InquiryTools& tools, const Request& request,
                               const Peer& peer) {
  auto snapshot = TableSnapshot::take(tools.table, tools.notes);
  if (!snapshot) return snapshot.error();
  Inquiry inquiry(tools, request, peer, std::move(*snapshot));
  if (auto identified = inquiry.identify_peer(); !identified) return identified.error();
  return inquiry;
}

size_t Inquiry::find_peer() const {
  const auto& entries = snapshot_.entries();
  for (size_t i = 0; i < entries.size(); ++i) {
    const Process& process = entries[i].process;
    if (static_cast<pid_t>(process.pid) == peer_.pid && !process.ended() &&
        process.started_at() <= peer_.connected_at) {
      return i;
    }
  }
  return TableSnapshot::kNobody;
}

Result<> Inquiry::identify_peer() {
  viewer_.uid = peer_.uid;
  viewer_.outside = peer_.pid == 0;
  if (viewer_.outside) return {};
  const size_t index = find_peer();
  if (index == TableSnapshot::kNobody) {
    // A full table must not lock out the people who have to deal with it.
    if (shares_pid_namespace(peer_.pid)) return {};
    return Error{
        "orphand is not tracking this process, so it cannot tell its PID namespace (see "
        "orphanctl status on the host)"};
  }
  const Process& process = snapshot_.entries()[index].process;
  if (process.pid_namespace == tools_.home.pid_namespace) return {};
  const auto glance = tools_.inspector.glance(process);
  if (!glance) return Error{"the process that connected has ended"};
  viewer_.container = Viewpoint{glance->level, process.pid_namespace};
  viewer_.container_since = to_wall_time(process.started_at());
  for (const TableSnapshot::Entry& entry : snapshot_.entries()) {
    const Process& other = entry.process;
    if (other.inner_pid == 1 && other.pid_namespace == process.pid_namespace && !other.ended()) {
      viewer_.container_since = to_wall_time(other.started_at());
    }
  }
  return {};
}

std::vector<Inquiry::Seen> Inquiry::look_at(const std::vector<size_t>& entries) {
  const Viewpoint from = viewer_.container.value_or(tools_.home);
  const auto visible = [&](const std::optional<Inspector::Glance>& glance) {
    return glance && glance->pid != 0 && viewer_.owns(glance->facts.uid);
  };
  std::vector<size_t> candidates;
  std::vector<const Process*> processes;
  for (const size_t i : entries) {
    const Process& process = snapshot_.entries()[i].process;
    if (process.ended()) continue;
    // Nobody gets to make the daemon read the memory of a process that they cannot see.
    const bool sees_all = viewer_.uid == 0 && !viewer_.container;
    if (!sees_all && !visible(tools_.inspector.glance(process, from))) continue;
    candidates.push_back(i);
    processes.push_back(&process);
  }
  auto glances = tools_.finder.for_showing(processes, from);
  std::vector<Seen> seen;
  seen.reserve(candidates.size());
  for (size_t i = 0; i < candidates.size(); ++i) {
    if (visible(glances[i])) seen.push_back({candidates[i], std::move(glances[i].value())});
  }
  return seen;
}

Result<Inquiry::Seen> Inquiry::find_target() {
  const pid_t pid = request_.pid.value_or(0);
  if (viewer_.outside) {
    return Error{"your pids are not orphand's (run orphanctl in orphand's PID namespace)"};
  }
  std::vector<size_t> matches;
  for (size_t i = 0; i < snapshot_.entries().size(); ++i) {
    const Process& process = snapshot_.entries()[i].process;
    if (process.ended()) continue;
    const auto glance =
        viewer_.container ? tools_.inspector.glance(process, *viewer_.container) : std::nullopt;
    const pid_t seen_as = viewer_.container ? (glance ? glance->pid : 0) : process.pid;
    if (seen_as == pid) matches.push_back(i);
  }
  std::vector<Seen> seen = look_at(matches);
  if (!seen.empty()) return std::move(seen.front());
  return Error{viewer_.uid == 0 ? fmt::format("no tracked process has pid {}", pid)
                                : fmt::format("you have no tracked process with pid {} (only root "
                                              "sees those of other users)",
                                              pid),
               ESRCH};
}

Finding Inquiry::describe(const Seen& seen, const TableSnapshot::Standing& standing) {
  if (last_root_.first != standing.root) {
    last_root_ = {standing.root, {}};
    if (standing.root != TableSnapshot::kNobody) {
      last_root_.second = root_of(snapshot_.entries()[standing.root].process);
      viewer_.redact(last_root_.second);
    }
  }
  Finding finding =
      make_finding(snapshot_.entries()[seen.index].process, &seen.glance.facts, last_root_.second);
  const VerdictNotes::Entry& note = standing.note;
  finding.who.pid = seen.glance.pid;
  finding.state = note.state;
  finding.reason = note.reason;
  finding.evidence =
      note.state == State::kRunning ? "no session around it has ended" : note.evidence;
  finding.rule = note.rule;
  finding.signal = note.signal;
  if (note.time != WallTime()) finding.time = note.time;
  return finding;
}

// For what is not a live process. Returns false if the viewer may not see it.
bool Inquiry::adapt_to_viewer(Finding& finding, bool this_boot) const {
  if (!viewer_.owns(finding.who.uid)) return false;
  if (viewer_.container) {
    // Namespace inodes are reused, so an earlier container could have had the same.
    const Who& local = finding.object ? finding.root.who : finding.who;
    if (!this_boot || finding.time < viewer_.container_since || viewer_.pid_of(local) == 0) {
      return false;
    }
    finding.who.pid = viewer_.pid_of(finding.who);
  }
  viewer_.redact(finding.root);
  return true;
}

Result<Finding> Inquiry::docker_object() {
  auto finding = tools_.objects.find(request_.object, viewer_.uid);
  if (finding && !adapt_to_viewer(*finding, true)) {
    return Error{fmt::format("{} was not created from this PID namespace", request_.object), ESRCH};
  }
  return finding;
}

Result<std::string> Inquiry::list() {
  std::vector<size_t> orphans;
  std::vector<TableSnapshot::Standing> standings;
  for (size_t i = 0; i < snapshot_.entries().size(); ++i) {
    if (snapshot_.entries()[i].process.ended()) continue;
    TableSnapshot::Standing standing = snapshot_.standing(i);
    if (standing.note.state == State::kRunning || !(request_.all || standing.by_default)) continue;
    orphans.push_back(i);
    standings.push_back(std::move(standing));
  }

  constexpr size_t kUsualRecordBytes = 700;
  std::string out(kReplyStart);
  out.reserve(orphans.size() * kUsualRecordBytes);
  out += R"(,"orphans":[)";
  const auto append = [&](const Finding& finding) {
    if (out.back() != '[') out += ',';
    append_json(out, finding);
  };
  size_t at = 0;
  for (const Seen& seen : look_at(orphans)) {
    while (orphans[at] != seen.index) ++at;
    append(describe(seen, standings[at]));
  }
  for (Finding& finding : tools_.objects.findings(request_.all)) {
    if (adapt_to_viewer(finding, true)) append(finding);
  }
  out += "]}";
  return out;
}

}  // namespace orphan

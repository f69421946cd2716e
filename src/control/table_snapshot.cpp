#include "orphan/control/table_snapshot.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "orphan/view/grounds.h"

namespace orphan {
namespace {

bool opens_a_case(const Process& process) {
  return process.failed() || (process.ended() && process.run != 0);
}

VerdictNotes::Entry plain_note(State state, Reason reason) {
  return {0, state, reason, std::string(reason_meaning(reason))};
}

VerdictNotes::Entry own_verdict(const Process& process) {
  const Reason reason = process.reason();
  if (reason == Reason::kNone) return plain_note(State::kPending, reason);
  const State state = spares(reason)         ? State::kSpared
                      : only_reports(reason) ? State::kWouldReap
                                             : State::kReaping;
  return plain_note(state, reason);
}

}  // namespace

Result<TableSnapshot> TableSnapshot::take(const ProcessSource& source) {
  std::vector<Process> processes;
  if (auto read = source.for_each([&](const Process& one) { processes.push_back(one); }); !read) {
    return read.error();
  }
  TableSnapshot snapshot(source);
  snapshot.arrange(processes);
  return snapshot;
}

TableSnapshot TableSnapshot::of_family(ProcessSource& source, ProcessId id, bool with_descendants) {
  std::vector<Process> family;
  if (const std::optional<Process> process = source.record(id)) family.push_back(*process);
  std::unordered_set<ProcessId> listed;  // One can move up a chain while it is listed.
  for (size_t i = 0; with_descendants && i < family.size(); ++i) {
    if (family[i].child_count() == 0) continue;
    for (const Process& child : source.children_of(family[i])) {
      if (listed.insert(child.id).second) family.push_back(child);
    }
  }
  for (auto above = source.record(family.empty() ? 0 : family[0].parent); above;
       above = source.record(above->parent)) {
    family.push_back(*above);
  }
  TableSnapshot snapshot(source);
  snapshot.arrange(family);
  return snapshot;
}

void TableSnapshot::arrange(const std::vector<Process>& processes) {
  // Youngest first, since they go through a stack.
  std::vector<size_t> by_age(processes.size());
  std::iota(by_age.begin(), by_age.end(), 0);
  std::sort(by_age.begin(), by_age.end(),
            [&](size_t a, size_t b) { return processes[a].start_ns > processes[b].start_ns; });
  index_.reserve(processes.size());
  for (const Process& process : processes) index_.emplace(process.id, kNobody);
  std::unordered_map<ProcessId, std::vector<size_t>> children;
  std::vector<size_t> pending;
  for (const size_t i : by_age) {
    const ProcessId parent = processes[i].parent;
    (index_.contains(parent) ? children[parent] : pending).push_back(i);
  }

  entries_.reserve(processes.size());
  while (!pending.empty()) {
    const Process& process = processes[pending.back()];
    pending.pop_back();
    const size_t at = entries_.size();
    entries_.push_back({process, find(process.parent)});
    index_[process.id] = at;
    inherit(at);
    if (auto below = children.extract(process.id)) {
      pending.insert(pending.end(), below.mapped().begin(), below.mapped().end());
    }
  }
  for (size_t i = entries_.size(); i-- > 0;) {
    Entry& entry = entries_[i];
    entry.end = std::max(entry.end, i + 1);
    if (entry.parent == kNobody) continue;
    entries_[entry.parent].end = std::max(entries_[entry.parent].end, entry.end);
  }
}

void TableSnapshot::inherit(size_t index) {
  Entry& entry = entries_[index];
  if (entry.parent != kNobody) {
    const Entry& parent = entries_[entry.parent];
    const bool is_root = opens_a_case(parent.process);
    const bool ended = parent.process.ended() && !parent.process.signalled();
    entry.depth = parent.depth + 1;
    entry.failed_root = is_root ? entry.parent : parent.failed_root;
    entry.ended_root = ended ? entry.parent : parent.ended_root;
    entry.judged = is_root ? kNobody : parent.judged;
  }
  if (entry.process.ended()) return;
  // One that is being watched speaks for its subtree, as one with a verdict does.
  const bool leads = entry.parent != kNobody && entries_[entry.parent].process.ended();
  if (entry.process.reason() != Reason::kNone || (leads && source_->note(entry.process.id))) {
    entry.judged = index;
  }
}

size_t TableSnapshot::find(ProcessId id) const {
  const auto found = index_.find(id);
  return found == index_.end() ? kNobody : found->second;
}

// The planner gives no verdict of its own to what lies below one that it has left alone, or below a
// success. This reads what it decided above, and decides nothing.
VerdictNotes::Entry TableSnapshot::implied_verdict(const Entry& entry) const {
  if (entry.judged != kNobody) {
    const Process& above = entries_[entry.judged].process;
    VerdictNotes::Entry note = source_->note(above.id).value_or(own_verdict(above));
    if (above.being_reaped()) {
      return {note.root, State::kPending, Reason::kNone,
              fmt::format("its turn comes after its ancestor, pid {}", above.pid)};
    }
    note.evidence = fmt::format(
        "it descends from pid {}{} {}", above.pid,
        note.state == State::kPending ? ", and is watched with it:" : ", and", note.evidence);
    return note;
  }
  if (entry.ended_root == kNobody) return plain_note(State::kRunning, Reason::kNone);
  if (entry.failed_root != kNobody && entries_[entry.failed_root].process.settled == 0) {
    return plain_note(State::kPending, Reason::kNone);
  }
  const Process& ended = entries_[entry.ended_root].process;
  if (ended.ending().exit_code != 0) return plain_note(State::kSpared, Reason::kUnknown);
  return {0, State::kSpared,
          entry.failed_root == kNobody ? Reason::kRootSucceeded : Reason::kHandedOff,
          fmt::format("pid {} exited 0 and left it running", ended.pid)};
}

TableSnapshot::Standing TableSnapshot::standing(size_t index) const {
  const Entry& entry = entries_[index];
  const Process& process = entry.process;
  Standing result;
  std::optional<VerdictNotes::Entry> note = source_->note(process.id);
  result.speaker = note || entry.judged == kNobody ? index : entry.judged;
  result.note = note                    ? std::move(*note)
                : entry.judged == index ? own_verdict(process)
                                        : implied_verdict(entry);
  const State state = result.note.state;
  if (process.keep != 0 && (state == State::kPending || state == State::kWouldReap)) {
    result.note = {result.note.root, State::kSpared, Reason::kOptOut, kKeptEvidence};
  }
  for (const size_t root :
       {find(result.note.root), entry.failed_root, entry.ended_root, entry.parent}) {
    if (result.root == kNobody) result.root = root;
  }
  result.by_default = state != State::kRunning &&
                      (entry.failed_root != kNobody || result.note.state != State::kSpared);
  return result;
}

}  // namespace orphan

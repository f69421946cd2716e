// The two requests of `orphanctl clean`: `abandoned` says what the daemon's lineage adds to /proc,
// and `reap-listed` reaps what was agreed to.
#include <algorithm>
#include <map>
#include <unordered_set>

#include "orphan/judge/preview.h"
#include "orphan/protocol/reply_text.h"
#include "peer_view.h"

namespace orphan {
namespace {

// Whether `thorough` could lift this mark.
bool may_be_lifted(Reason mark) {
  return mark == Reason::kRootSucceeded || mark == Reason::kHandedOff ||
         mark == Reason::kOwnSession || mark == Reason::kBackgroundJob || mark == Reason::kNohup;
}

// Whether reaping it by hand would spare nothing, from it down.
bool goes_whole(const Job& job, ProcessId top) {
  const auto judged = job.processes.preview({Reason::kByHand, top, job.peer.uid}, job.config);
  return !judged.empty() && std::ranges::none_of(judged, spares, &ProcessSource::Judged::reason);
}

// The verdicts of `thorough` on what a weak mark has spared, by index.
std::map<size_t, std::string> find_abandoned(const Job& job, const PeerView& view) {
  const TableSnapshot& table = view.table();
  std::map<ProcessId, std::vector<ProcessId>> by_root;
  for (size_t i = 0; i < table.entries().size(); ++i) {
    const size_t parent = table.entries()[i].parent;
    if (parent == TableSnapshot::kNobody || !table.process(parent).ended()) continue;
    if (!view.quick_look(i) || !may_be_lifted(table.standing(i).note.reason)) continue;
    by_root[table.process(parent).id].push_back(table.process(i).id);
  }
  const Config thorough = as_thorough(job.config);
  std::map<size_t, std::string> found;
  for (const auto& [root, children] : by_root) {
    for (ProcessSource::Judged& one : job.processes.abandoned(root, children, thorough)) {
      const size_t index = table.find(one.id);
      if (index != TableSnapshot::kNobody) found[index] = std::move(one.evidence);
    }
  }
  return found;
}

// One whose past is unknown, and that nobody reads from. It is left to the client to judge.
bool is_suspect(const Job& job, const PeerView& view, size_t index) {
  const Process& process = view.table().process(index);
  const bool unknown =
      process.has(ORPHAN_ADOPTED) || view.table().standing(index).note.reason == Reason::kUnknown;
  return unknown && view.viewer().owns(process.uid) && job.processes.stdout_is_dead(process);
}

Result<Response> clean(const Job& job, PeerView& view) {
  if (view.viewer().outside) {
    return Error{"your pids are not orphand's (run orphanctl in orphand's PID namespace)"};
  }
  const std::map<size_t, std::string> abandoned = find_abandoned(job, view);
  AbandonedReply fields;
  std::vector<size_t> taken;
  for (size_t i = 0; i < view.table().entries().size(); ++i) {
    const bool judged =
        abandoned.contains(i) || view.table().standing(i).note.state == State::kWouldReap;
    const auto quick_look = judged || is_suspect(job, view, i) ? view.quick_look(i) : std::nullopt;
    if (!quick_look || !permitted(job.peer.uid, quick_look->facts)) continue;
    if (judged) {
      taken.push_back(i);
    } else if (goes_whole(job, view.table().process(i).id)) {
      fields.unknown.push_back(quick_look->pid);
    }
  }
  ListWriter reply(AbandonedReply::kList);
  view.describe(taken, [&](size_t index, Finding finding) {
    if (finding.state != State::kWouldReap) {
      const auto verdict = abandoned.find(index);
      if (verdict == abandoned.end()) return;
      view.restate(finding, State::kWouldReap, Reason::kAbandoned, verdict->second);
    }
    reply.add(finding);
  });
  return Response(reply.finish(fields));
}

// A process that began before `seen_at` and has a listed pid is the one that the client saw.
Result<Response> reap_listed_trees(const Job& job, PeerView& view) {
  const TableSnapshot& table = view.table();
  const std::unordered_set<pid_t> listed(job.request.pids.begin(), job.request.pids.end());
  const auto listed_pid = [&](size_t index) {
    // Only a look tells its pid in a container.
    const bool may_be_listed =
        view.viewer().container || listed.contains(static_cast<pid_t>(table.process(index).pid));
    const auto quick_look =
        may_be_listed && !view.viewer().outside ? view.quick_look(index) : std::nullopt;
    const bool same = quick_look && listed.contains(quick_look->pid) &&
                      table.process(index).started_at() <= job.request.seen_at.value_or(BootTime());
    return same && permitted(job.peer.uid, quick_look->facts) ? quick_look->pid : 0;
  };
  PidsReply taken;
  std::vector<Order> orders;
  for (size_t top = 0; top < table.entries().size();) {
    if (listed_pid(top) == 0) {
      ++top;
      continue;
    }
    std::vector<pid_t> pids;
    const size_t end = table.entries()[top].end;
    for (size_t i = top; i < end; ++i) {
      if (!table.process(i).ended()) pids.push_back(listed_pid(i));
    }
    if (std::ranges::count(pids, 0) == 0 && goes_whole(job, table.process(top).id)) {
      taken.pids.insert(taken.pids.end(), pids.begin(), pids.end());
      orders.push_back({Reason::kByHand, table.process(top).id, job.peer.uid});
    }
    top = end;
  }
  return Response(reply_text(taken), [orders = std::move(orders)](DaemonControls& daemon) {
    for (const Order& order : orders) daemon.reap(order);
    return Result<>();
  });
}

constexpr Route kCleanRoutes[] = {
    {Verb::kAbandoned, with_view<clean>},
    {Verb::kReapListed, with_view<reap_listed_trees>},
};

}  // namespace

std::span<const Route> clean_routes() {
  return kCleanRoutes;
}

}  // namespace orphan

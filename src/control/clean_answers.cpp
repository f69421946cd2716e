// `abandoned`: what the daemon's lineage adds to `orphanctl clean`. It changes nothing.
#include <algorithm>
#include <map>

#include "orphan/judge/abandoned.h"
#include "orphan/protocol/reply_text.h"
#include "peer_view.h"

namespace orphan {
namespace {

// The verdicts of `thorough` on what a weak mark has spared, by index.
std::map<size_t, std::string> find_abandoned(const Job& job, const PeerView& view) {
  const TableSnapshot& table = view.table();
  std::map<ProcessId, std::vector<ProcessId>> by_root;
  for (size_t i = 0; i < table.entries().size(); ++i) {
    const size_t parent = table.entries()[i].parent;
    if (parent == TableSnapshot::kNobody || !table.process(parent).ended()) continue;
    if (!view.glance(i) || !may_be_lifted(table.standing(i).note.reason)) continue;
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

// One whose past is unknown, that nobody reads from, and that `reap` would take.
bool is_left_to_the_client(const Job& job, const PeerView& view, size_t index) {
  const Process& process = view.table().process(index);
  const bool unknown =
      process.has(ORPHAN_ADOPTED) || view.table().standing(index).note.reason == Reason::kUnknown;
  if (!unknown || !job.processes.stdout_is_dead(process)) return false;
  const auto judged =
      job.processes.preview({Reason::kByHand, process.id, job.peer.uid}, job.config);
  return !judged.empty() && std::ranges::none_of(judged, spares, &ProcessSource::Judged::reason);
}

Result<Response> clean(const Job& job, PeerView& view) {
  if (view.viewer().outside) {
    return Error{"your pids are not orphand's (run orphanctl in orphand's PID namespace)"};
  }
  const std::map<size_t, std::string> abandoned = find_abandoned(job, view);
  AbandonedReply fields;
  std::vector<size_t> taken;
  for (size_t i = 0; i < view.table().entries().size(); ++i) {
    const auto glance = view.glance(i);
    if (!glance || !permitted(job.peer.uid, glance->facts)) continue;
    if (abandoned.contains(i) || view.table().standing(i).note.state == State::kWouldReap) {
      taken.push_back(i);
    } else if (is_left_to_the_client(job, view, i)) {
      fields.unknown.push_back(glance->pid);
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

constexpr Route kCleanRoutes[] = {
    {Verb::kAbandoned, with_view<clean>},
};

}  // namespace

std::span<const Route> clean_routes() {
  return kCleanRoutes;
}

}  // namespace orphan

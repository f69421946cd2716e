// `keep`, `unkeep`, `run` and `reap`.
#include <fmt/format.h>

#include <map>
#include <unordered_map>
#include <unordered_set>

#include "orphan/protocol/reply_text.h"
#include "orphan/view/grounds.h"
#include "peer_view.h"

namespace orphan {
namespace {

Error has_ended(pid_t pid) {
  return {fmt::format("pid {} has ended", pid), ESRCH};
}

// Loads the family of the process with this pid, provided that the peer could signal it without
// anyone's help.
Result<size_t> find_own(PeerView& view, pid_t pid, const char* action) {
  auto index = view.load_family_of(pid, /*with_descendants=*/true);
  if (!index) return index;
  const auto quick_look = view.quick_look(*index);
  if (!quick_look) return has_ended(pid);
  if (permitted(view.viewer().uid, quick_look->facts)) return index;
  return Error{fmt::format("cannot {} pid {}: it runs with another user's privileges (ask root)",
                           action, pid),
               EPERM};
}

// Goes through the loaded family once. `kept` gains those that are kept now, and the result says
// whether any of them was not kept before.
bool keep_subtree(const Job& job, const PeerView& view, size_t top,
                  std::unordered_set<ProcessId>& kept) {
  bool any_new = false;
  for (size_t i = top; i < view.table().entries()[top].end; ++i) {
    const Process& process = view.table().process(i);
    const auto quick_look = kept.contains(process.id) ? std::nullopt : view.quick_look(i);
    if (!quick_look || !permitted(job.peer.uid, quick_look->facts)) continue;
    if (job.processes.keep(process.id)) kept.insert(process.id);
    any_new = any_new || process.keep == 0;
  }
  return any_new;
}

// All are kept before any is described, because describing can wait for /proc.
Result<Response> keep(const Job& job, PeerView& view) {
  constexpr int kMostPasses = 64;
  const pid_t pid = job.request.pid.value_or(0);
  const auto target = find_own(view, pid, "keep");
  if (!target) return target.error();
  const ProcessId id = view.table().process(*target).id;
  // A fork inherits the mark, so only what was forked before its parent had it needs another pass.
  std::unordered_set<ProcessId> ids;
  size_t top = *target;
  for (int pass = 1; top != TableSnapshot::kNobody && keep_subtree(job, view, top, ids); ++pass) {
    if (pass == kMostPasses) {
      return Error{
          fmt::format("pid {} forks too fast for all below it to be kept; try again", pid)};
    }
    view.load_family(id, /*with_descendants=*/true);
    top = view.table().find(id);
  }
  if (ids.empty()) return has_ended(pid);
  std::vector<size_t> kept;
  for (size_t i = 0; i < view.table().entries().size(); ++i) {
    if (ids.contains(view.table().process(i).id)) kept.push_back(i);
  }

  ListWriter reply(OrphansReply::kList);
  view.describe(kept, [&](size_t /*index*/, Finding finding) {
    view.restate(finding, State::kSpared, Reason::kOptOut, kKeptEvidence);
    reply.add(finding);
  });
  return Response(reply.finish(), [](DaemonControls& daemon) {
    daemon.review();
    return Result<>();
  });
}

Result<Response> unkeep(const Job& job, PeerView& view) {
  const pid_t pid = job.request.pid.value_or(0);
  const auto target = find_own(view, pid, "unkeep");
  if (!target) return target.error();
  std::vector<size_t> kept;
  for (size_t i = *target; i < view.table().entries()[*target].end; ++i) {
    const auto quick_look = view.table().process(i).keep != 0 ? view.quick_look(i) : std::nullopt;
    if (quick_look && permitted(job.peer.uid, quick_look->facts)) kept.push_back(i);
  }
  // Each is described before it is released too, because it may be reaped the moment after.
  std::map<size_t, Finding> released;
  view.describe(kept, [&](size_t index, Finding finding) {
    view.restate(finding, State::kPending, Reason::kNone, "it is no longer kept");
    released.emplace(index, std::move(finding));
  });
  const auto id_at = [&](size_t index) { return view.table().process(index).id; };
  std::erase_if(released, [&](const auto& one) { return !job.processes.unkeep(id_at(one.first)); });
  if (released.empty() && view.table().process(*target).has(ORPHAN_OPT_OUT)) {
    return Error{fmt::format("pid {} opted out in its environment, which cannot be undone", pid)};
  }

  auto after = PeerView::open(job);
  if (!after) return after.error();
  after->load_family(id_at(*target), /*with_descendants=*/true);
  std::vector<size_t> remaining;
  remaining.reserve(released.size());
  for (const auto& one : released) remaining.push_back(after->table().find(id_at(one.first)));
  std::erase(remaining, TableSnapshot::kNobody);
  after->describe(remaining, [&](size_t index, Finding finding) {
    released.at(view.table().find(after->table().process(index).id)) = std::move(finding);
  });
  ListWriter reply(OrphansReply::kList);
  for (const auto& [index, finding] : released) reply.add(finding);
  return Response(reply.finish());
}

Result<Response> run(const Job& job, PeerView& view) {
  const std::optional<Process> process = view.peer();
  if (!process) {
    return Error{
        "orphand is not tracking this process, so it could not clean up after it (run in "
        "orphand's PID namespace, and see orphanctl status)"};
  }
  const auto quick_look = job.processes.quick_look(*process, {});
  const bool same_user = quick_look && (view.viewer().owns(quick_look->facts.uid) ||
                                        job.peer.uid == quick_look->facts.euid);
  if (!same_user || !job.processes.declare_run(process->id, job.peer.uid)) {
    return Error{"the process that connected has ended"};
  }
  return Response(reply_text());
}

Result<Response> reap_object(const Job& job, PeerView& view) {
  const Request& request = job.request;
  auto found = view.find_object(request.object);
  if (!found) return found.error();
  if (request.id && *request.id != found->who.id) {
    return Error{request.object + " now names another object; nothing was removed"};
  }
  if (found->reason == Reason::kOptOut || found->reason == Reason::kRule) {
    return Error{fmt::format("orphand will not remove {}: {} (use docker if you are sure)",
                             request.object, found->evidence),
                 ECANCELED};
  }
  view.restate(*found, request.confirm ? State::kReaping : State::kWouldReap, Reason::kByHand,
               reason_meaning(Reason::kByHand));
  ReapReply fields;
  fields.id = found->who.id;
  ListWriter reply(ReapReply::kList);
  reply.add(*found);
  if (!request.confirm) return Response(reply.finish(fields));
  return Response(reply.finish(fields),
                  [id = found->object.value().id, uid = job.peer.uid](DaemonControls& daemon) {
                    const Result<Finding> begun = daemon.objects.reap(id, uid);
                    return begun ? Result<>() : begun.error();
                  });
}

Result<Response> reap(const Job& job, PeerView& view) {
  const Request& request = job.request;
  if (!request.pid) return reap_object(job, view);
  const pid_t pid = *request.pid;
  const auto target = find_own(view, pid, "reap");
  if (!target) return target.error();
  const Order order{Reason::kByHand, view.table().process(*target).id, job.peer.uid};
  if (request.id && *request.id != order.target) {
    return Error{fmt::format("pid {} now belongs to another process; nothing was signalled", pid),
                 ESRCH};
  }
  const auto judged = job.processes.preview(order, job.config);
  if (judged.empty()) return has_ended(pid);
  if (judged[0].id == order.target && spares(judged[0].reason)) {
    return Error{fmt::format("orphand never signals pid {} ({}): {}; use kill(1) if you are sure",
                             pid, reason_name(judged[0].reason), view.redact(judged[0].evidence)),
                 ECANCELED};
  }

  std::vector<size_t> indices;
  std::unordered_map<size_t, const ProcessSource::Judged*> verdicts;
  for (const ProcessSource::Judged& one : judged) {
    const size_t index = view.table().find(one.id);
    if (index != TableSnapshot::kNobody) verdicts[indices.emplace_back(index)] = &one;
  }
  ReapReply fields;
  fields.id = order.target;
  ListWriter reply(ReapReply::kList);
  view.describe_with_holds(indices, [&](size_t index, Finding finding) {
    const ProcessSource::Judged& verdict = *verdicts.at(index);
    const bool spared = spares(verdict.reason);
    const State taken = request.confirm ? State::kReaping : State::kWouldReap;
    view.restate(finding, spared ? State::kSpared : taken, verdict.reason, verdict.evidence);
    spared ? fields.spared.push_back({{std::move(finding)}}) : reply.add(finding);
  });
  if (!request.confirm) return Response(reply.finish(fields));
  return Response(reply.finish(fields), [order](DaemonControls& daemon) {
    daemon.reap(order);
    return Result<>();
  });
}

constexpr Route kActionRoutes[] = {
    {.verb = Verb::kKeep, .answer = with_viewer<keep>, .spares = true},
    {Verb::kUnkeep, with_viewer<unkeep>},
    {Verb::kRun, with_viewer<run>},
    {Verb::kReap, with_viewer<reap>},
};

}  // namespace

std::span<const Route> action_routes() {
  return kActionRoutes;
}

}  // namespace orphan

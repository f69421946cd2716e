// `list`, `tree` and `why`.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "orphan/evidence/holds_reader.h"
#include "orphan/model/describe.h"
#include "orphan/protocol/reply_text.h"
#include "peer_view.h"

namespace orphan {
namespace {

constexpr size_t kNobody = TableSnapshot::kNobody;
// Past this many, the answers to `why :PORT` leave out the ancestors.
constexpr size_t kAnswersWithAncestors = 64;

Result<Response> list(const Job& job, PeerView& view) {
  ListingReply fields;
  std::vector<size_t> orphans;
  for (size_t i = 0; i < view.table().entries().size(); ++i) {
    if (view.table().process(i).ended()) continue;
    const TableSnapshot::Standing standing = view.table().standing(i);
    if (standing.note.state == State::kRunning) continue;
    if (standing.by_default || job.request.all) {
      orphans.push_back(i);
    } else if (view.quick_look(i)) {
      ++fields.left_out;
    }
  }
  constexpr size_t kUsualRecordBytes = 800;
  ListWriter reply(OrphansReply::kList, orphans.size() * kUsualRecordBytes);
  view.describe_with_holds(orphans,
                           [&](size_t /*index*/, const Finding& finding) { reply.add(finding); });
  view.for_each_object(job.request.all, [&](const Finding& finding) { reply.add(finding); });
  return Response(reply.finish(fields));
}

std::vector<size_t> line_down_to(const TableSnapshot& table, size_t index) {
  std::vector<size_t> line;
  for (; index != kNobody; index = table.entries()[index].parent) line.push_back(index);
  std::ranges::reverse(line);
  return line;
}

// `indices` is in the table's order and holds the ancestors of each. Without `with_hidden`, one
// that the viewer may not see appears only if it leads to one that they may.
std::map<size_t, Relative> relatives_of(PeerView& view, const std::vector<size_t>& indices,
                                        bool with_hidden) {
  std::map<size_t, Relative> relatives;
  view.describe(indices, [&](size_t index, Finding finding) {
    Relative& relative = relatives[index];
    relative.who = std::move(finding.who);
    if (finding.state != State::kRunning) relative.state = state_name(finding.state);
    relative.reason = reason_name(finding.reason);
    relative.protection = view.protection(index);
  });
  std::vector<bool> leads_on(view.table().entries().size());
  for (auto index = indices.rbegin(); index != indices.rend(); ++index) {
    const TableSnapshot::Entry& entry = view.table().entries()[*index];
    if (!relatives.contains(*index)) {
      Relative other{root_of(entry.process)};
      view.viewer().redact(other);
      cut_and_mask(other.who, kMaxShownBytes, Audience::kOwner);
      other.redacted = other.redacted || !entry.process.ended();
      if (other.redacted && !with_hidden && !leads_on[*index]) continue;
      if (other.redacted) other.who.id = *index + 1;
      relatives[*index] = std::move(other);
    }
    if (entry.parent != kNobody) leads_on[entry.parent] = true;
  }
  for (auto& [index, relative] : relatives) {
    const TableSnapshot::Entry& entry = view.table().entries()[index];
    relative.depth = entry.depth;
    if (entry.parent != kNobody) relative.parent = relatives.at(entry.parent).who.id;
  }
  return relatives;
}

// An ended root is still part of the tree.
Result<size_t> find_live_or_ended(PeerView& view, pid_t pid) {
  auto live = view.load_family_of(pid, /*with_descendants=*/true);
  if (live || live.error().code != ESRCH) return live;
  if (auto loaded = view.load_all(); !loaded) return loaded.error();
  for (size_t i = view.table().entries().size(); i-- > 0;) {
    const Process& process = view.table().process(i);
    if (process.ended() && view.viewer().pid_of(who_is(process)) == pid) return i;
  }
  return live;
}

Result<Response> tree(const Job& job, PeerView& view) {
  std::vector<size_t> indices;
  size_t first = 0;
  size_t end = 0;
  if (job.request.pid) {
    const auto target = find_live_or_ended(view, *job.request.pid);
    if (!target) return target.error();
    first = *target;
    end = view.table().entries()[first].end;
    indices = line_down_to(view.table(), view.table().entries()[first].parent);
  } else {
    if (auto loaded = view.load_all(); !loaded) return loaded.error();
    end = view.table().entries().size();
  }
  for (size_t i = first; i < end; ++i) indices.push_back(i);
  ListWriter reply(TreeReply::kList);
  for (const auto& [index, relative] : relatives_of(view, indices, false)) reply.add(relative);
  return Response(reply.finish());
}

Answer answer_for(PeerView& view, Finding finding, size_t parent, bool from_history = false) {
  Answer answer{std::move(finding), {}, from_history};
  for (auto& [index, relative] : relatives_of(view, line_down_to(view.table(), parent), true)) {
    answer.ancestors.push_back(std::move(relative));
  }
  return answer;
}

// For one that is not in the table: a Docker object, or a record of the history.
Answer answer_below_root(PeerView& view, Finding finding, bool from_history) {
  const ProcessId root = finding.root.who.id;
  view.load_family(root, /*with_descendants=*/false);
  return answer_for(view, std::move(finding), view.table().find(root), from_history);
}

// Those that listen on it if any do, and otherwise those that have it as their own end.
Result<std::vector<size_t>> find_port_holders(const Job& job, PeerView& view, uint16_t port) {
  if (auto loaded = view.load_all(); !loaded) return loaded.error();
  std::map<ProcessSource::PortUse, std::vector<size_t>> users;
  for (size_t i = 0; i < view.table().entries().size(); ++i) {
    const auto quick_look = view.quick_look(i);
    if (!quick_look || !permitted(job.peer.uid, quick_look->facts)) continue;
    users[job.processes.port_use(view.table().process(i), port)].push_back(i);
  }
  users.erase(ProcessSource::PortUse::kNone);
  if (!users.empty()) return users.rbegin()->second;
  if (job.peer.uid == 0) return Error{fmt::format("no process holds port {}", port), ESRCH};
  return Error{
      fmt::format("no process of yours holds port {} (only root sees those of other users)", port),
      ESRCH};
}

bool is_asked_about(const Finding& past, const Request& request) {
  if (request.pid) return past.who.pid == request.pid;
  if (request.port) return past.holds && std::ranges::count(past.holds->ports, *request.port) > 0;
  if (!past.object) return fmt::format("{:x}", past.who.id) == request.object;
  return past.object->name == request.object || past.object->id.starts_with(request.object);
}

std::optional<Finding> latest_in_history(const Request& request, PeerView& view) {
  std::optional<Finding> latest;
  const auto take = [&](Finding past) {
    if (is_asked_about(past, request)) latest = std::move(past);
  };
  return view.for_each_past(take, request.pid ? 1 : 0, request.pid) ? latest : std::nullopt;
}

Result<Response> why_from_history(const Request& request, PeerView& view, const Error& otherwise) {
  if (otherwise.code != ESRCH && otherwise.code != ENOENT) return otherwise;
  std::optional<Finding> latest = latest_in_history(request, view);
  if (!latest) return Error{otherwise.message, ESRCH};
  ListWriter reply(WhyReply::kList);
  reply.add(answer_below_root(view, std::move(*latest), true));
  return Response(reply.finish());
}

// The leftovers that hold a pipe or a lock of this process. Finding them takes the whole table, so
// it is done only for one that can be blocked. A leftover's own pipes are part of its verdict.
std::vector<pid_t> find_blockers(const Job& job, PeerView& view, size_t index) {
  const Process blocked = view.table().process(index);
  const auto quick_look = view.quick_look(index);
  if (!quick_look || !permitted(job.peer.uid, quick_look->facts)) return {};
  const Awaited awaited(static_cast<pid_t>(blocked.pid));
  const bool by_pipe = awaited.has_pipes() && !view.table().standing(index).by_default;
  if ((!by_pipe && !awaited.has_locks()) || !view.load_all()) return {};
  const TableSnapshot& table = view.table();
  const size_t self = table.find(blocked.id);
  // What merely shares an ended ancestor with it, as all in one tmux server do, is no leftover.
  const size_t own_root = self == kNobody ? kNobody : table.entries()[self].ended_root;
  std::vector<pid_t> blockers;
  for (size_t i = 0; i < table.entries().size(); ++i) {
    const size_t root = table.entries()[i].ended_root;
    if (i == self || root == kNobody || (root == own_root && !awaited.has_locks())) continue;
    const auto holder = view.quick_look(i);
    if (holder && permitted(job.peer.uid, holder->facts) &&
        awaited.is_held_by(static_cast<pid_t>(table.process(i).pid))) {
      blockers.push_back(holder->pid);
    }
  }
  return blockers;
}

Result<Response> why_of_pid(const Job& job, PeerView& view, pid_t pid) {
  const auto target = view.load_family_of(pid, /*with_descendants=*/false);
  if (!target) return why_from_history(job.request, view, target.error());
  std::optional<Answer> live;
  view.describe_with_holds(std::array{*target}, [&](size_t index, Finding finding) {
    live = answer_for(view, std::move(finding), view.table().entries()[index].parent);
  });
  if (!live) {
    return why_from_history(job.request, view, {fmt::format("pid {} has ended", pid), ESRCH});
  }
  const bool is_leftover = view.table().standing(*target).by_default;
  live->blocked_by = find_blockers(job, view, *target);
  ListWriter reply(WhyReply::kList);
  reply.add(*live);
  // Whoever asks about a process that is no leftover may mean an earlier owner of its pid.
  auto earlier = is_leftover ? std::nullopt : latest_in_history(job.request, view);
  if (earlier && earlier->who.id != live->process.who.id) {
    reply.add(answer_below_root(view, std::move(*earlier), true));
  }
  return Response(reply.finish());
}

Result<Response> why(const Job& job, PeerView& view) {
  const Request& request = job.request;
  if (request.pid) return why_of_pid(job, view, *request.pid);
  ListWriter reply(WhyReply::kList);
  if (!request.port) {
    auto object = view.find_object(request.object);
    if (!object) return why_from_history(request, view, object.error());
    reply.add(answer_below_root(view, std::move(*object), false));
    return Response(reply.finish());
  }
  const auto holders = find_port_holders(job, view, *request.port);
  if (!holders) return why_from_history(request, view, holders.error());
  size_t answers = 0;
  view.describe_with_holds(*holders, [&](size_t index, Finding finding) {
    const bool with_ancestors = answers++ < kAnswersWithAncestors;
    const size_t parent = with_ancestors ? view.table().entries()[index].parent : kNobody;
    reply.add(answer_for(view, std::move(finding), parent));
  });
  return Response(reply.finish());
}

constexpr Route kLineageRoutes[] = {
    {Verb::kList, with_view<list>},
    {Verb::kTree, with_viewer<tree>},
    {Verb::kWhy, with_viewer<why>},
};

}  // namespace

std::span<const Route> lineage_routes() {
  return kLineageRoutes;
}

}  // namespace orphan

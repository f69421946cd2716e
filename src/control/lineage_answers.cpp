// `tree` and `why`.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "orphan/model/describe.h"
#include "orphan/protocol/reply_text.h"
#include "peer_view.h"

namespace orphan {
namespace {

constexpr size_t kNobody = TableSnapshot::kNobody;
// Past this many, the answers to `why :PORT` leave out the ancestors.
constexpr size_t kAnswersWithAncestors = 64;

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
  });
  std::vector<bool> leads_on(view.table().entries().size());
  for (auto index = indices.rbegin(); index != indices.rend(); ++index) {
    const TableSnapshot::Entry& entry = view.table().entries()[*index];
    if (!relatives.contains(*index)) {
      Relative other{root_of(entry.process)};
      view.viewer().redact(other);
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
Result<size_t> find_live_or_ended(const PeerView& view, pid_t pid) {
  auto live = view.find(pid);
  if (live || live.error().code != ESRCH) return live;
  for (size_t i = view.table().entries().size(); i-- > 0;) {
    const Process& process = view.table().process(i);
    if (process.ended() && view.viewer().pid_of(who_is(process)) == pid) return i;
  }
  return live;
}

Result<Response> tree(const Job& job, PeerView& view) {
  std::vector<size_t> indices;
  size_t first = 0;
  size_t end = view.table().entries().size();
  if (job.request.pid) {
    const auto target = find_live_or_ended(view, *job.request.pid);
    if (!target) return target.error();
    first = *target;
    end = view.table().entries()[first].end;
    indices = line_down_to(view.table(), view.table().entries()[first].parent);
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

// Those that listen on it if any do, and otherwise those that have it as their own end.
Result<std::vector<size_t>> find_port_holders(const Job& job, const PeerView& view, uint16_t port) {
  std::map<ProcessSource::PortUse, std::vector<size_t>> users;
  for (size_t i = 0; i < view.table().entries().size(); ++i) {
    if (view.glance(i)) users[job.processes.port_use(view.table().process(i), port)].push_back(i);
  }
  users.erase(ProcessSource::PortUse::kNone);
  if (!users.empty()) return users.rbegin()->second;
  if (job.peer.uid == 0) return Error{fmt::format("no process holds port {}", port)};
  return Error{
      fmt::format("no process of yours holds port {} (only root sees those of other users)", port)};
}

Result<Response> why_from_history(const Request& request, PeerView& view, const Error& otherwise) {
  if (otherwise.code != ESRCH && otherwise.code != ENOENT) return otherwise;
  const std::string& name = request.object;
  std::optional<Finding> latest;
  const auto read = view.for_each_past([&](Finding past) {
    const bool same = past.object ? !name.empty() && (past.object->name == name ||
                                                      past.object->id.starts_with(name))
                                  : past.who.pid == request.pid;
    if (same) latest = std::move(past);
  });
  if (!read || !latest) return otherwise;
  ListWriter reply(WhyReply::kList);
  reply.add(answer_for(view, *latest, view.table().find(latest->root.who.id), true));
  return Response(reply.finish());
}

Result<Response> why(const Job& job, PeerView& view) {
  const Request& request = job.request;
  ListWriter reply(WhyReply::kList);
  Result<std::vector<size_t>> targets = std::vector<size_t>();
  if (request.port) {
    targets = find_port_holders(job, view, *request.port);
    if (!targets) return targets.error();
  } else if (request.pid) {
    const auto target = view.find(*request.pid);
    if (!target) return why_from_history(request, view, target.error());
    targets->push_back(*target);
  } else {
    const auto object = view.find_object(request.object);
    if (!object) return why_from_history(request, view, object.error());
    reply.add(answer_for(view, *object, view.table().find(object->root.who.id)));
  }
  size_t answers = 0;
  view.describe_with_holds(*targets, [&](size_t index, Finding finding) {
    const bool with_ancestors = answers++ < kAnswersWithAncestors;
    const size_t parent = with_ancestors ? view.table().entries()[index].parent : kNobody;
    reply.add(answer_for(view, std::move(finding), parent));
  });
  if (request.pid && answers == 0) {
    return why_from_history(request, view, {fmt::format("pid {} has ended", *request.pid), ESRCH});
  }
  return Response(reply.finish());
}

constexpr Route kLineageRoutes[] = {
    {Verb::kTree, with_view<tree>},
    {Verb::kWhy, with_view<why>},
};

}  // namespace

std::span<const Route> lineage_routes() {
  return kLineageRoutes;
}

}  // namespace orphan

// `keep`, `run`, and the first half of `reap`.

#include <fmt/core.h>

#include <numeric>

#include "orphan/control/inquiry.h"
#include "orphan/judge/judge.h"

namespace orphan {
namespace {

std::string reap_reply(uint64_t id, const std::vector<Finding>& reaped,
                       const std::vector<Finding>& spared) {
  std::string out = fmt::format(R"({},"id":"{:x}")", kReplyStart, id);
  append_findings(out, "orphans", reaped);
  append_findings(out, "spared", spared);
  return out + '}';
}

}  // namespace

Result<Inquiry::Seen> Inquiry::find_own_target(const char* action) {
  auto target = find_target();
  if (target && !permitted(viewer_.uid, target->glance.facts)) {
    return Error{fmt::format("cannot {} pid {}: it runs with another user's privileges (ask root)",
                             action, target->glance.pid)};
  }
  return target;
}

Result<std::string> Inquiry::keep() {
  auto target = find_own_target("keep");
  if (!target) return target.error();
  std::vector<size_t> subtree(snapshot_.entries()[target->index].end - target->index);
  std::iota(subtree.begin(), subtree.end(), target->index);

  std::vector<Finding> kept;
  for (const Seen& seen : look_at(subtree)) {
    const ProcessId id = snapshot_.entries()[seen.index].process.id;
    if (!permitted(viewer_.uid, seen.glance.facts) || !tools_.inspector.apply(ORPHAN_OP_KEEP, id)) {
      continue;
    }
    TableSnapshot::Standing standing = snapshot_.standing(seen.index);
    standing.note = {0, State::kSpared, Reason::kOptOut, "orphanctl keep asked for it to stay"};
    kept.push_back(describe(seen, standing));
  }
  if (kept.empty()) return Error{fmt::format("pid {} has ended", target->glance.pid)};
  std::string out(kReplyStart);
  append_findings(out, "orphans", kept);
  return out + '}';
}

Result<std::string> Inquiry::run() {
  const size_t index = viewer_.outside ? TableSnapshot::kNobody : find_peer();
  if (index == TableSnapshot::kNobody) {
    return Error{
        "orphand is not tracking this process, so it could not clean up after it (run in "
        "orphand's PID namespace, and see orphanctl status)"};
  }
  const Process& process = snapshot_.entries()[index].process;
  const auto glance = tools_.inspector.glance(process);
  const bool same_user =
      glance && (viewer_.owns(glance->facts.uid) || viewer_.uid == glance->facts.euid);
  if (!same_user || !tools_.inspector.apply(ORPHAN_OP_RUN, process.id, viewer_.uid)) {
    return Error{"the process that connected has ended"};
  }
  return std::string(kReplyStart) + '}';
}

Result<std::string> Inquiry::reap_docker_object(Confirmed& confirmed) {
  auto object = docker_object();
  if (!object) return object.error();
  if (request_.id && *request_.id != object->who.id) {
    return Error{request_.object + " now names another object; nothing was removed"};
  }
  if (object->reason == Reason::kOptOut || object->reason == Reason::kRule) {
    return Error{fmt::format("orphand will not remove {}: {} (use docker if you are sure)",
                             request_.object, object->evidence)};
  }
  object->state = request_.confirm ? State::kReaping : State::kWouldReap;
  object->reason = Reason::kByHand;
  object->evidence = reason_meaning(Reason::kByHand);
  if (request_.confirm) confirmed.docker_id = object->object.value().id;
  return reap_reply(object->who.id, {*object}, {});
}

Result<std::string> Inquiry::reap(const Config& config, Confirmed& confirmed) {
  if (!request_.pid) return reap_docker_object(confirmed);
  auto target = find_own_target("reap");
  if (!target) return target.error();
  const pid_t pid = target->glance.pid;
  const Order wanted{Reason::kByHand, snapshot_.entries()[target->index].process.id, viewer_.uid};
  if (request_.id && *request_.id != wanted.target) {
    return Error{fmt::format("pid {} now belongs to another process; nothing was signalled", pid)};
  }
  const auto session =
      EvidenceCollector(tools_.table, tools_.inspector, tools_.finder).survey(wanted, config);
  if (!session || session->members[1].process.ended()) {
    return Error{fmt::format("pid {} has ended", pid)};
  }

  // By the snapshot's index. What lies below a spared member is not judged.
  std::unordered_map<size_t, Verdict> verdicts;
  std::vector<size_t> entries;
  std::vector<bool> shielded(session->members.size());
  for (size_t i = 1; i < session->members.size(); ++i) {
    const Member& member = session->members[i];
    shielded[i] = shielded[member.parent];
    if (shielded[i] || !member.facts) continue;
    Verdict verdict = judge(*session, i);
    shielded[i] = spares(verdict.reason);
    if (i == 1 && shielded[i]) {
      return Error{fmt::format("orphand never signals pid {} ({}): {}; use kill(1) if you are sure",
                               pid, reason_name(verdict.reason), verdict.evidence)};
    }
    if (const size_t index = snapshot_.find(member.process.id); index != TableSnapshot::kNobody) {
      entries.push_back(index);
      verdicts.emplace(index, std::move(verdict));
    }
  }

  std::vector<Finding> reaped;
  std::vector<Finding> spared;
  for (const Seen& seen : look_at(entries)) {
    const Verdict& verdict = verdicts.at(seen.index);
    TableSnapshot::Standing standing = snapshot_.standing(seen.index);
    const State taken = request_.confirm ? State::kReaping : State::kWouldReap;
    standing.note = {0, spares(verdict.reason) ? State::kSpared : taken, verdict.reason,
                     verdict.evidence};
    (spares(verdict.reason) ? spared : reaped).push_back(describe(seen, standing));
  }
  if (request_.confirm) confirmed.order = wanted;
  return reap_reply(wanted.target, reaped, spared);
}

}  // namespace orphan

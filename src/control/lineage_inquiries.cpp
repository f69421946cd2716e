// `tree` and `why`.

#include <fmt/core.h>

#include <algorithm>

#include "orphan/control/inquiry.h"
#include "orphan/model/describe.h"
#include "orphan/model/json.h"
#include "orphan/sys/signals.h"

namespace orphan {
namespace {

// Past this many, the answers to `why :PORT` leave out the ancestors.
constexpr size_t kAnswersWithAncestors = 64;

void append_name_or_null(std::string& out, std::string_view key, std::string_view name) {
  out += fmt::format(R"(,"{}":)", key);
  if (name.empty()) {
    out += "null";
  } else {
    append_json_string(out, name);
  }
}

std::string id_json(ProcessId id) {
  return fmt::format("\"{:x}\"", id);
}

struct Relative {
  std::optional<Who> who;  // Empty if it is redacted.
  VerdictNotes::Entry note{0, State::kRunning};
  bool needed = false;
};

// An id holds a pid, so a redacted process goes by its place in the reply.
void append_relative(std::string& out, const TableSnapshot::Entry& entry, const Relative& relative,
                     const std::string& id, const std::string& parent) {
  const Ending ending = entry.process.ending();
  out += fmt::format(R"({{"id":{},"parent":{},"depth":{},"ended":{},"exit_code":{},"redacted":{})",
                     id, parent, entry.depth, entry.process.ended(),
                     ending.exit_code ? std::to_string(*ending.exit_code) : "null", !relative.who);
  append_name_or_null(out, "signal", ending.signal ? signal_name(*ending.signal) : "");
  const bool judged = relative.note.state != State::kRunning;
  append_name_or_null(out, "state", judged ? state_name(relative.note.state) : "");
  append_name_or_null(out, "reason", reason_name(relative.note.reason));
  if (relative.who) {
    out += fmt::format(R"(,"pid":{},"uid":{},"command":)", relative.who->pid, relative.who->uid);
    append_json_command(out, relative.who->command);
  } else {
    out += R"(,"pid":null,"uid":null,"command":[])";
  }
  out += '}';
}

}  // namespace

std::vector<size_t> Inquiry::line_down_to(size_t index) const {
  std::vector<size_t> line;
  for (; index != TableSnapshot::kNobody; index = snapshot_.entries()[index].parent)
    line.push_back(index);
  std::reverse(line.begin(), line.end());
  return line;
}

// `entries` is in the snapshot's order and holds the ancestors of each. Without `with_hidden`, one
// that the viewer may not see appears only if it leads to one that they may.
void Inquiry::append_relatives(std::string& out, const std::vector<size_t>& entries,
                               bool with_hidden) {
  std::unordered_map<size_t, Relative> relatives;
  for (const Seen& seen : look_at(entries)) {
    const TableSnapshot::Standing standing = snapshot_.standing(seen.index);
    relatives[seen.index] = {describe(seen, standing).who, standing.note};
  }
  for (auto it = entries.rbegin(); it != entries.rend(); ++it) {
    const TableSnapshot::Entry& entry = snapshot_.entries()[*it];
    Relative& relative = relatives[*it];
    if (entry.process.ended()) {
      Root root = root_of(entry.process);
      viewer_.redact(root);
      if (!root.redacted) relative.who = std::move(root.who);
    }
    relative.needed = relative.needed || relative.who || with_hidden;
    if (relative.needed && entry.parent != TableSnapshot::kNobody)
      relatives[entry.parent].needed = true;
  }

  const auto name = [&](size_t index) {
    if (index == TableSnapshot::kNobody) return std::string("null");
    return id_json(relatives[index].who ? snapshot_.entries()[index].process.id : index + 1);
  };
  out += '[';
  for (const size_t index : entries) {
    if (!relatives[index].needed) continue;
    if (out.back() != '[') out += ',';
    const TableSnapshot::Entry& entry = snapshot_.entries()[index];
    append_relative(out, entry, relatives[index], name(index), name(entry.parent));
  }
  out += ']';
}

Result<std::string> Inquiry::tree() {
  std::vector<size_t> entries;
  size_t first = 0;
  size_t end = snapshot_.entries().size();
  if (request_.pid) {
    auto target = find_target();
    first = target ? target->index : TableSnapshot::kNobody;
    // An ended root is still part of the tree.
    for (size_t i = 0; i < end && !target && target.error().code == ESRCH; ++i) {
      const Process& process = snapshot_.entries()[i].process;
      if (process.ended() && viewer_.owns(process.uid) &&
          viewer_.pid_of(who_is(process)) == *request_.pid) {
        first = i;
      }
    }
    if (first == TableSnapshot::kNobody) return target.error();
    end = snapshot_.entries()[first].end;
    entries = line_down_to(snapshot_.entries()[first].parent);
  }
  for (size_t i = first; i < end; ++i) entries.push_back(i);
  std::string out = std::string(kReplyStart) + R"(,"processes":)";
  append_relatives(out, entries, false);
  return out + '}';
}

void Inquiry::append_answer(std::string& out, const Finding& finding, size_t parent,
                            bool from_history) {
  if (out.back() != '[') out += ',';
  out += R"({"process":)";
  append_json(out, finding);
  out += R"(,"ancestors":)";
  append_relatives(out, line_down_to(parent), true);
  out += fmt::format(R"(,"from_history":{}}})", from_history);
}

// Those that listen on it if any do, and otherwise those that have it as their own end.
Result<std::vector<Inquiry::Seen>> Inquiry::find_port_holders() {
  std::vector<size_t> listeners;
  std::vector<size_t> others;
  for (size_t i = 0; i < snapshot_.entries().size(); ++i) {
    const Process& process = snapshot_.entries()[i].process;
    const auto glance = process.ended() ? std::nullopt : tools_.inspector.glance(process);
    if (!glance || !viewer_.owns(glance->facts.uid)) continue;
    bool holds = false;
    bool listens = false;
    tools_.inspector.for_each_file(process, [&](const orphan_file& file) {
      if (file.kind < ORPHAN_FILE_TCP_LISTENER || file.port != request_.port) return;
      holds = true;
      listens = listens || file.kind == ORPHAN_FILE_TCP_LISTENER;
    });
    if (holds) (listens ? listeners : others).push_back(i);
  }
  std::vector<Seen> holders = look_at(listeners);
  if (holders.empty()) holders = look_at(others);
  if (!holders.empty()) return holders;
  return Error{fmt::format("no process{} holds port {}{}", viewer_.uid == 0 ? "" : " of yours",
                           request_.port.value_or(0),
                           viewer_.uid == 0 ? "" : " (only root sees those of other users)")};
}

Result<std::string> Inquiry::why() {
  std::string out = std::string(kReplyStart) + R"(,"answers":[)";
  const auto answer_live = [&](const Seen& seen, bool with_ancestors) {
    append_answer(out, describe(seen, snapshot_.standing(seen.index)),
                  with_ancestors ? snapshot_.entries()[seen.index].parent : TableSnapshot::kNobody,
                  false);
  };
  const auto answer_past = [&](const Error& otherwise) -> Result<std::string> {
    if (otherwise.code != ESRCH && otherwise.code != ENOENT) return otherwise;
    std::optional<Finding> latest;
    const auto read = for_each_past([&](Finding&& one) {
      const bool same =
          one.object ? !request_.object.empty() && (one.object->name == request_.object ||
                                                    one.object->id.starts_with(request_.object))
                     : one.who.pid == request_.pid;
      if (same) latest = std::move(one);
    });
    if (!read || !latest) return otherwise;
    append_answer(out, *latest, snapshot_.find(latest->root.who.id), true);
    return out + "]}";
  };

  if (request_.port) {
    auto holders = find_port_holders();
    if (!holders) return holders.error();
    for (size_t i = 0; i < holders->size(); ++i)
      answer_live((*holders)[i], i < kAnswersWithAncestors);
  } else if (request_.pid) {
    auto target = find_target();
    if (!target) return answer_past(target.error());
    answer_live(*target, true);
  } else {
    auto object = docker_object();
    if (!object) return answer_past(object.error());
    append_answer(out, *object, snapshot_.find(object->root.who.id), false);
  }
  return out + "]}";
}

}  // namespace orphan

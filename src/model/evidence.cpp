// The JSON form of evidence.

#include "orphan/model/evidence.h"

#include "orphan/model/json.h"
#include "orphan/model/usage_json.h"

namespace orphan {
namespace {

// Arguments and file names are bytes. Those that are not UTF-8 are stored as an array of numbers.
struct Bytes {
  std::string text;
};

void to_json(Json& json, const Bytes& bytes) {
  const std::string& text = bytes.text;
  json =
      valid_utf8(text) == text ? Json(text) : Json(std::vector<uint8_t>(text.begin(), text.end()));
}

void from_json(const Json& json, Bytes& bytes) {
  if (json.is_string()) return void(json.get_to(bytes.text));
  const auto numbers = json.get<std::vector<uint8_t>>();
  bytes.text.assign(numbers.begin(), numbers.end());
}

void bytes_field(JsonFields& field, const char* name, std::string& text) {
  Bytes bytes{text};
  field(name, bytes);
  if (field.reading()) text = std::move(bytes.text);
}

}  // namespace

#define FIELDS(...) NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(ORPHAN_JSON_FIELD, __VA_ARGS__))

// Without `handle`, which is an address in the kernel.
static void json_fields(JsonFields& field, Process& value) {
  FIELDS(id, parent, start_ns, end_ns, told_ns, signalled_ns, run_ns, child_hints, refs, holds,
         flags, pid, inner_pid, pid_namespace, uid, parent_uid, parent_pgid, parent_stdout, sid,
         cgroups, sent_to_parent, told_by, run_uid, stdin_at_end, last_child, status, told_signal,
         hung_up, incomplete, delivered, verdict, run, settled, stopped, keep, exec_count, account,
         stdout_at_exec)
  std::string command(value.raw_command());
  bytes_field(field, "command", command);
  if (field.reading()) value.command_length = command.copy(value.command, sizeof(value.command));
}

static void json_fields(JsonFields& field, Descriptor& value) {
  FIELDS(kind, flags, identity, reads_from, writes_to, offset, size, network, port, peer_port)
  bytes_field(field, "name", value.name);
}

ORPHAN_JSON_FIELDS(CgroupId, id, hash)
ORPHAN_JSON_FIELDS(Counters, cpu, read, written, stored, written_by_ended, read_by_ended,
                   read_calls, write_calls, faults, connections, inner_connections, empty_calls)
ORPHAN_JSON_FIELDS(Placement, standing, evidence, policy, workload)
ORPHAN_JSON_FIELDS(Place, cgroups, in_service, placement)

static void json_fields(JsonFields& field, Facts& value) {
  FIELDS(uid, euid, suid, namespace_owner, namespace_root, sid, pgid, cgroup, is_self, sid_leader,
         ignores_hup, ignores_int, ignores_term, dies_of_term, rss_bytes, counters, runnable,
         waits_for_disk, awaits_lock, ends_in_sleep, timers, watch_failed, in, out, err, others,
         kept, opt_out, missing, may_clear)
  bytes_field(field, "executable", value.executable);
  bytes_field(field, "cwd", value.cwd);
  std::vector<Bytes> command;
  for (const std::string& argument : value.command) command.push_back({argument});
  std::optional<Place> place = value.place ? std::optional(*value.place) : std::nullopt;
  field("command", command);
  field("place", place);
  if (!field.reading()) return;
  value.command.clear();
  for (Bytes& argument : command) value.command.push_back(std::move(argument.text));
  value.place = place ? std::make_shared<Place>(std::move(*place)) : nullptr;
}

ORPHAN_JSON_FIELDS(Usage::Position, identity, offset, size)
ORPHAN_JSON_FIELDS(Order, reason, target, uid, rule)
ORPHAN_JSON_FIELDS(MemberEvidence, process, parent, facts, released)
ORPHAN_JSON_FIELDS(Ancestor, process, cgroup)

// Without `wait`, which follows from the rest, and `last_work`, which decides nothing.
void json_fields(JsonFields& field, Usage& value) {
  FIELDS(began, looked_at, activity, undecided, idle_since, quiet_since, work_began, was_busy,
         had_client, resumed, timers_until, timers_noted, commands_seen, doubted_at, doubts_socket,
         futile_since, sleepers, counters, positions)
  field("restarted", value.port_wanted);
}

void json_fields(JsonFields& field, Evidence& value) {
  FIELDS(members, ancestors, order, complete)
  // Judging follows these indices without checking them.
  bool ordered = !value.members.empty();
  for (size_t i = 0; i < value.members.size(); ++i) {
    ordered = ordered && value.members[i].parent < std::max<size_t>(i, 1);
  }
  if (!ordered) throw BadJson("members must begin with the root, each parent before its children");
}

}  // namespace orphan

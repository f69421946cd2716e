#include "orphan/model/finding.h"

#include <array>

#include "orphan/model/json.h"
#include "orphan/sys/signals.h"

namespace orphan {
namespace {

constexpr std::array<std::string_view, 7> kStateNames = {
    "pending", "reaping", "spared", "would-reap", "stuck", "reaped", "running"};

// Writes `name`, or reads one into `member`; or into `newer` if `parse` does not know it.
template <typename T, typename Parse>
void by_name(JsonFields& field, const char* key, std::string name, T& member, std::string& newer,
             Parse parse) {
  field.or_null(key, name);
  if (!field.reading() || name.empty()) return;
  if (const auto known = parse(name)) {
    member = *known;
  } else {
    newer = std::move(name);
  }
}

}  // namespace

std::string_view state_name(State state) {
  return kStateNames.at(static_cast<size_t>(state));
}

std::optional<State> parse_state(std::string_view name) {
  for (size_t i = 0; i < kStateNames.size(); ++i) {
    if (kStateNames[i] == name) return static_cast<State>(i);
  }
  return std::nullopt;
}

std::string Root::signal_text() const {
  return ending.signal ? signal_name(*ending.signal) : newer_signal;
}

std::string Finding::state_text() const {
  return std::string(newer.state.empty() ? state_name(state) : newer.state);
}

std::string Finding::reason_text() const {
  return std::string(reason != Reason::kNone ? reason_name(reason) : newer.reason);
}

std::string Finding::activity_text() const {
  return std::string(activity ? activity_name(*activity) : newer.activity);
}

std::string Finding::signal_text() const {
  return signal ? signal_name(*signal) : newer.signal;
}

void json_fields(JsonFields& field, Who& who) {
  field.as<HexId>("id", who.id);
  field.or_null("pid", who.pid);
  field("uid", who.uid);
  field("command", who.command);
  field("command_cut", who.command_cut);
  field.or_null("pid_namespace", who.pid_namespace);
  field.or_null("inner_pid", who.inner_pid);
}

void json_fields(JsonFields& field, Root& root) {
  field("redacted", root.redacted);
  Who nobody;
  json_fields(field, root.redacted ? nobody : root.who);
  if (root.redacted) {
    Json null;
    field("id", null);
    field("uid", null);
  }
  field("exit_code", root.ending.exit_code);
  by_name(field, "signal", root.signal_text(), root.ending.signal, root.newer_signal, parse_signal);
  field("out_of_memory", root.ending.out_of_memory);
  field("ended_at", root.ended_at);
}

void json_fields(JsonFields& field, Workload& workload) {
  field.or_null("namespace", workload.pod_namespace);
  field.or_null("pod", workload.pod);
  field.or_null("container", workload.container);
  field.or_null("pod_uid", workload.pod_uid);
  field.or_null("container_id", workload.container_id);
}

void json_fields(JsonFields& field, Holds& holds) {
  field("ports", holds.ports);
  field("devices", holds.devices);
  field.or_null("cwd", holds.cwd);
  field("pss_bytes", holds.pss_bytes);
  field("cpu_percent", holds.cpu_percent);
}

// Its kind is a field of the orphan.
void json_fields(JsonFields& field, ExternalObject& object) {
  field("id", object.id);
  field("name", object.name);
  field.or_null("image", object.image);
}

// These are fields of the orphan.
void json_fields(JsonFields& field, Outcome& outcome) {
  field.or_null("outcome", outcome.name);
  field("outcome_at", outcome.at);
  field.or_null("outcome_detail", outcome.detail);
}

void json_fields(JsonFields& field, Finding& finding) {
  NewerNames& newer = finding.newer;
  json_fields(field, finding.who);
  by_name(field, "state", finding.state_text(), finding.state, newer.state, parse_state);
  by_name(field, "reason", finding.reason_text(), finding.reason, newer.reason, parse_reason);
  by_name(field, "activity", finding.activity_text(), finding.activity, newer.activity,
          parse_activity);
  by_name(field, "signal", finding.signal_text(), finding.signal, newer.signal, parse_signal);
  field("evidence", finding.evidence);
  field.or_null("rule", finding.rule);
  field("rss_bytes", finding.rss_bytes);
  field("started_at", finding.started_at);
  field("time", finding.time);
  field("zombie", finding.zombie);
  field("root", finding.root);
  field.if_set("holds", finding.holds);
  if (field.reading() || finding.cause != Reason::kNone) {
    std::string unknown;
    by_name(field, "cause", std::string(reason_name(finding.cause)), finding.cause, unknown,
            parse_reason);
  }
  if (field.reading() || !finding.outcome.name.empty()) json_fields(field, finding.outcome);
  if (field.reading() || !finding.was.empty()) field("was", finding.was);

  if (field.reading() && field.has("pod")) finding.workload.emplace();
  if (finding.workload) json_fields(field, *finding.workload);

  std::string kind = finding.object ? finding.object->kind : "process";
  field("kind", kind);
  field.if_set("docker", finding.object);
  if (!field.reading() || kind == "process") return;
  if (!finding.object) finding.object.emplace();
  finding.object->kind = kind;
}

}  // namespace orphan

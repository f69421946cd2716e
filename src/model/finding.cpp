#include "orphan/model/finding.h"

#include <array>

#include "orphan/model/json.h"
#include "orphan/sys/signals.h"

namespace orphan {
namespace {

constexpr std::array<std::string_view, 8> kStateNames = {
    "pending", "reaping", "spared", "would-reap", "stuck", "reaped", "running", "undecidable"};

struct SignalName {
  static std::string expected() { return "the name of a signal"; }
  static Json write(int signal) { return signal_name(signal); }
  static std::optional<int> read(const Json& json) {
    return json.is_string() ? parse_signal(json.get<std::string>()) : std::nullopt;
  }
};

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
  return ending.signal ? signal_name(*ending.signal) : "";
}

std::string Finding::state_text() const {
  return std::string(state_name(state));
}

std::string Finding::reason_text() const {
  return std::string(reason_name(reason));
}

std::string Finding::activity_text() const {
  return std::string(activity ? activity_name(*activity) : "");
}

std::string Finding::signal_text() const {
  return signal ? signal_name(*signal) : "";
}

static void fields_after_id(JsonFields& field, Who& who, bool redacted) {
  std::optional<uid_t> uid = redacted ? std::nullopt : std::optional(who.uid);
  field.or_null("pid", who.pid);
  field("uid", uid);
  if (field.reading()) who.uid = uid.value_or(0);
  field("command", who.command);
  field("command_cut", who.command_cut);
  field.or_null("pid_namespace", who.pid_namespace);
  field.or_null("inner_pid", who.inner_pid);
}

void json_fields(JsonFields& field, Who& who) {
  field.as<HexId>("id", who.id);
  fields_after_id(field, who, /*redacted=*/false);
}

void json_fields(JsonFields& field, Root& root) {
  std::optional<uint64_t> id = root.redacted ? std::nullopt : std::optional(root.who.id);
  field.as<HexId>("id", id);
  if (field.reading()) root.who.id = id.value_or(0);
  json_fields_after_id(field, root);
}

void json_fields_after_id(JsonFields& field, Root& root) {
  field("redacted", root.redacted);
  Who nobody;
  fields_after_id(field, root.redacted ? nobody : root.who, root.redacted);
  field("exit_code", root.ending.exit_code);
  field.as<SignalName>("signal", root.ending.signal);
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
  json_fields(field, finding.who);
  field("state", finding.state);
  field("reason", finding.reason);
  field("activity", finding.activity);
  field.as<SignalName>("signal", finding.signal);
  field("evidence", finding.evidence);
  field.or_null("rule", finding.rule);
  field("rss_bytes", finding.rss_bytes);
  field("started_at", finding.started_at);
  field("time", finding.time);
  field("zombie", finding.zombie);
  field("root", finding.root);
  field.if_set("holds", finding.holds);
  if (field.reading() || finding.cause != Reason::kNone) field("cause", finding.cause);
  if (field.reading() || finding.parent != 0) field.as<HexId>("parent", finding.parent);
  if (field.reading() || finding.privileged) field("privileged", finding.privileged);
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

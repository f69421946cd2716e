#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "orphan/model/json.h"
#include "orphan/sys/signals.h"

namespace orphan {
namespace {

using nlohmann::json;

// An absent field reads as null.
const json& field(const json& object, const char* name) {
  static const json null;
  const auto found = object.find(name);
  return found == object.end() ? null : *found;
}

std::string text_of(const json& value) {
  return value.is_string() ? value.get<std::string>() : "";
}

uint64_t number_of(const json& value) {
  return value.is_number_integer() ? value.get<uint64_t>() : 0;
}

bool flag_of(const json& value) {
  return value.is_boolean() && value.get<bool>();
}

std::optional<int> signal_of(const json& value) {
  return value.is_string() ? parse_signal(text_of(value)) : std::nullopt;
}

Who who_of(const json& object) {
  Who who;
  const std::string id = text_of(field(object, "id"));
  std::from_chars(id.data(), id.data() + id.size(), who.id, 16);
  who.pid = number_of(field(object, "pid"));
  who.uid = number_of(field(object, "uid"));
  for (const json& argument : field(object, "command")) who.command.push_back(text_of(argument));
  who.command_cut = flag_of(field(object, "command_cut"));
  who.pid_namespace = number_of(field(object, "pid_namespace"));
  who.inner_pid = number_of(field(object, "inner_pid"));
  return who;
}

Root root_of(const json& object) {
  Root root;
  root.who = who_of(object);
  if (const json& code = field(object, "exit_code"); code.is_number_integer()) {
    root.ending.exit_code = code.get<int>();
  }
  root.ending.signal = signal_of(field(object, "signal"));
  root.ending.out_of_memory = flag_of(field(object, "out_of_memory"));
  root.ended_at = parse_time(text_of(field(object, "ended_at")));
  root.redacted = flag_of(field(object, "redacted"));
  return root;
}

}  // namespace

JsonFields JsonFields::reader(const Json& object) {
  if (!object.is_object()) throw BadJson("it is not a JSON object");
  return {nullptr, object};
}

void JsonFields::reject(const char* name) {
  throw BadJson("bad \"" + std::string(name) + '"');
}

std::string json_text(const Json& json) {
  std::string text = json.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x7f; })) return text;
  std::string safe;
  for (const char c : text) c == '\x7f' ? safe += "\\u007f" : safe += c;
  // Given valid UTF-8 with no ASCII controls, printable() makes only \uXXXX escapes: JSON's own.
  return printable(safe);
}

std::optional<WallTime> parse_time(std::string_view text) {
  using namespace std::chrono;
  if (text.size() != std::string_view("0000-00-00T00:00:00.000Z").size()) return std::nullopt;
  const auto number = [text](size_t start, size_t length) {
    unsigned value = 0;
    std::from_chars(text.data() + start, text.data() + start + length, value);
    return value;
  };
  const year_month_day date(year(number(0, 4)), month(number(5, 2)), day(number(8, 2)));
  // Nanoseconds in 64 bits reach no further.
  if (!date.ok() || date.year() < year(1678) || date.year() > year(2261)) return std::nullopt;
  const WallTime time = sys_days(date) + hours(number(11, 2)) + minutes(number(14, 2)) +
                        seconds(number(17, 2)) + milliseconds(number(20, 3));
  std::string again;
  append_json_time(again, time);
  if (again.compare(1, text.size(), text) != 0) return std::nullopt;
  return time;
}

std::optional<Finding> finding_from_json(const json& object) {
  const auto text = [&object](const char* name) { return text_of(field(object, name)); };
  const std::optional<State> state = parse_state(text("state"));
  if (!state || !field(object, "root").is_object()) return std::nullopt;

  Finding finding;
  finding.who = who_of(object);
  finding.root = root_of(field(object, "root"));
  finding.state = *state;
  finding.reason = parse_reason(text("reason")).value_or(Reason::kNone);
  finding.activity = parse_activity(text("activity"));
  finding.evidence = text("evidence");
  finding.rule = text("rule");
  finding.rss_bytes = number_of(field(object, "rss_bytes"));
  finding.started_at = parse_time(text("started_at")).value_or(WallTime());
  finding.time = parse_time(text("time")).value_or(WallTime());
  finding.signal = signal_of(field(object, "signal"));
  finding.zombie = flag_of(field(object, "zombie"));
  if (object.contains("pod_uid")) {
    finding.workload = {text("namespace"), text("pod"), text("container"), text("pod_uid"),
                        text("container_id")};
  }
  if (const json& docker = field(object, "docker"); docker.is_object()) {
    finding.object = {text("kind"), text_of(field(docker, "id")), text_of(field(docker, "name")),
                      text_of(field(docker, "image"))};
  }
  return finding;
}

std::optional<Finding> parse_finding(std::string_view text) {
  return finding_from_json(json::parse(text, nullptr, /*allow_exceptions=*/false));
}

}  // namespace orphan

namespace nlohmann {

using orphan::BootTime;
using orphan::Duration;
using orphan::WallTime;

void adl_serializer<Duration>::to_json(json& out, Duration value) {
  out = value.count();
}

void adl_serializer<Duration>::from_json(const json& in, Duration& value) {
  value = Duration(in.get<Duration::rep>());
}

void adl_serializer<BootTime>::to_json(json& out, BootTime value) {
  out = value.time_since_epoch();
}

void adl_serializer<BootTime>::from_json(const json& in, BootTime& value) {
  value = BootTime(in.get<Duration>());
}

void adl_serializer<WallTime>::to_json(json& out, WallTime value) {
  out = orphan::format_time(value);
}

void adl_serializer<WallTime>::from_json(const json& in, WallTime& value) {
  const std::optional<WallTime> time = orphan::parse_time(in.get<std::string>());
  if (!time) throw orphan::BadJson("it is not a time");
  value = *time;
}

}  // namespace nlohmann

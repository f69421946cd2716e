#include "orphan/protocol/request.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "orphan/model/json.h"
#include "orphan/sys/text.h"

namespace orphan {

ORPHAN_JSON_FIELDS(Filter, users, states, reasons, roots, commands, namespaces, pods)

namespace {

// Anybody may send a request, so each of its fields has a form that takes nothing doubtful.
struct Flag {
  static std::string expected() { return "true or false"; }
  static Json write(bool flag) { return flag; }
  static std::optional<bool> read(const Json& json) {
    return json.is_boolean() ? std::optional(json.get<bool>()) : std::nullopt;
  }
};

template <typename Number, uint64_t kLeast>
struct Whole {
  static constexpr uint64_t kMost = std::numeric_limits<Number>::max();
  static std::string expected() {
    return fmt::format("a whole number from {} to {}", kLeast, kMost);
  }
  static Json write(Number number) { return number; }
  static std::optional<Number> read(const Json& json) {
    if (!json.is_number_unsigned()) return std::nullopt;
    const auto number = json.get<uint64_t>();
    if (std::clamp(number, kLeast, kMost) != number) return std::nullopt;
    return static_cast<Number>(number);
  }
};

struct Seconds {
  static std::string expected() { return "a number of seconds from 0.001 to 100 years"; }
  static Json write(Duration duration) {
    return std::chrono::duration<double>(std::chrono::ceil<std::chrono::milliseconds>(duration))
        .count();
  }
  static std::optional<Duration> read(const Json& json) {
    const double seconds = json.is_number() ? json.get<double>() : 0;
    if (seconds < 0.001 || seconds > 100 * 365 * 86400.0) return std::nullopt;
    return std::chrono::milliseconds(std::llround(seconds * 1000));
  }
};

struct ObjectName {
  static std::string expected() { return "a Docker id or name"; }
  static Json write(const std::string& name) { return name; }
  static std::optional<std::string> read(const Json& json) {
    const std::string name = json.is_string() ? json.get<std::string>() : "";
    return is_object_name(name) ? std::optional(name) : std::nullopt;
  }
};

struct Moment {
  static std::string expected() { return "a time such as 2026-01-31T14:00:00.000Z"; }
  static Json write(WallTime time) { return time; }
  static std::optional<WallTime> read(const Json& json) {
    return json.is_string() ? parse_time(json.get<std::string>()) : std::nullopt;
  }
};

struct SinceBoot {
  using Nanoseconds = Whole<Duration::rep, 0>;
  static std::string expected() { return Nanoseconds::expected(); }
  static Json write(BootTime time) { return time; }
  static std::optional<BootTime> read(const Json& json) {
    const auto count = Nanoseconds::read(json);
    return count ? std::optional(BootTime(Duration(*count))) : std::nullopt;
  }
};

struct GroupingName {
  static std::string expected() { return "program, user or namespace"; }
  static Json write(Grouping by) { return kGroupingNames.at(static_cast<size_t>(by)); }
  static std::optional<Grouping> read(const Json& json) {
    return json.is_string() ? parse_grouping(json.get<std::string>()) : std::nullopt;
  }
};

struct Pids {
  static std::string expected() { return fmt::format("a list of up to {} pids", kMaxListedPids); }
  static Json write(const std::vector<pid_t>& pids) { return pids; }
  static std::optional<std::vector<pid_t>> read(const Json& json) {
    const bool valid = json.is_array() && json.size() <= kMaxListedPids &&
                       std::all_of(json.begin(), json.end(), Whole<pid_t, 1>::read);
    return valid ? std::optional(json.get<std::vector<pid_t>>()) : std::nullopt;
  }
};

struct Lists {
  static std::string expected() { return "an object of known lists, of uids or of strings"; }
  static Json write(const Filter& filter) { return filter; }
  static std::optional<Filter> read(const Json& json) {
    const Json known = Filter();
    for (const auto& [key, list] : json.items()) {
      if (!known.contains(key)) return std::nullopt;
      if (key == "users" && !std::all_of(list.begin(), list.end(), Whole<uid_t, 0>::read)) {
        return std::nullopt;
      }
    }
    const auto filter = read_json<Filter>(json);
    return filter ? std::optional(*filter) : std::nullopt;
  }
};

bool takes(const CommandSyntax& syntax, std::string_view field) {
  return !field.empty() && std::ranges::count(syntax.fields, field) > 0;
}

std::string quoted_name(std::string_view name) {
  return '"' + printable(name.substr(0, 40)) + '"';
}

Error bad_request(std::string_view fault, int code = 0) {
  return {fmt::format("bad request: {}", fault), code};
}

}  // namespace

// All but the command.
static void json_fields(JsonFields& field, Request& request) {
  field.as<Flag>("all", request.all);
  field.as<Flag>("follow", request.follow);
  field.as<Flag>("confirm", request.confirm);
  field.as<Whole<pid_t, 1>>("pid", request.pid);
  field.as<Whole<uint16_t, 1>>("port", request.port);
  field.as<ObjectName>("object", request.object);
  field.as<HexId>("id", request.id);
  field.as<Seconds>("seconds", request.duration);
  field.as<Seconds>("since_seconds", request.since);
  field.as<Whole<uint32_t, 0>>("limit", request.limit);
  field.as<Lists>("filter", request.filter);
  field.as<Moment>("since", request.since_time);
  field.as<Moment>("until", request.until);
  field.as<GroupingName>("by", request.by);
  field.as<Flag>("brief", request.brief);
  field.as<Pids>("pids", request.pids);
  field.as<SinceBoot>("seen_ns", request.seen_at);
  field("rules", request.rules);
}

std::optional<Grouping> parse_grouping(std::string_view name) {
  const auto* found = std::ranges::find(kGroupingNames, name);
  if (found == kGroupingNames.end()) return std::nullopt;
  return static_cast<Grouping>(found - kGroupingNames.begin());
}

bool Request::in_period(WallTime time, WallTime now) const {
  return (!since || now - time <= *since) && (!since_time || time >= *since_time) &&
         (!until || time <= *until);
}

bool is_object_name(std::string_view text) {
  const auto alphanumeric = [](char c) {
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  };
  return !text.empty() && text.size() <= 255 && alphanumeric(text[0]) &&
         std::all_of(text.begin(), text.end(),
                     [&](char c) { return alphanumeric(c) || c == '_' || c == '.' || c == '-'; });
}

Result<Request> parse_request(std::string_view text) {
  const Json json = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  // The parser takes a NUL for the end of its input.
  if (!json.is_object() || text.find('\0') != std::string_view::npos) {
    return bad_request(R"(send one JSON object on one line, such as {"command":"status"})");
  }
  const auto command = json.find("command");
  if (command == json.end() || !command->is_string()) {
    return bad_request(R"("command" must be a string, such as "status")");
  }
  const auto& name = command->get_ref<const std::string&>();
  const auto* syntax = std::ranges::find(kCommands, std::string_view(name), &CommandSyntax::name);
  if (syntax == std::end(kCommands)) {
    return bad_request(
        fmt::format("orphand {} has no command {}", ORPHAND_VERSION, quoted_name(name)), EPROTO);
  }
  for (const auto& [key, value] : json.items()) {
    // Ignoring a field could turn a narrow request into a wide one.
    if (key == "command" || (key == "schema" && value == 1) || takes(*syntax, key)) continue;
    return bad_request(fmt::format("{} takes no field {}", name, quoted_name(key)), EPROTO);
  }

  auto request = read_json<Request>(json);
  if (!request) return bad_request(request.error().message);
  request->verb = syntax->verb;
  const int targets = (request->pid ? 1 : 0) + (request->port ? 1 : 0) + !request->object.empty();
  if (!syntax->target.empty() && targets != 1) {
    return bad_request(fmt::format("{} needs {}", name, syntax->target));
  }
  return request;
}

std::string format_request(const Request& request) {
  const CommandSyntax& syntax = *std::ranges::find(kCommands, request.verb, &CommandSyntax::verb);
  const Json defaults = Request();
  const Json all = request;
  Json json = {{"command", syntax.name}};
  for (const auto& [key, value] : all.items()) {
    if (takes(syntax, key) && value != defaults[key]) json[key] = value;
  }
  return json_text(json);
}

}  // namespace orphan

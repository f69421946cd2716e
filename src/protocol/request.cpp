#include "orphan/protocol/request.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "orphan/sys/text.h"

namespace orphan {
namespace {

using Json = nlohmann::json;

enum Field : unsigned {
  kAll = 1U << 0,
  kConfirm = 1U << 1,
  kPid = 1U << 2,
  kPort = 1U << 3,
  kObject = 1U << 4,
  kId = 1U << 5,
  kSeconds = 1U << 6,
  kSince = 1U << 7,
  kLimit = 1U << 8,
};

struct Grammar {
  Verb verb;
  std::string_view name;
  unsigned fields = 0;
  std::string_view target{};  // In words, if exactly one of pid, port and object is needed.
};

constexpr Grammar kGrammars[] = {
    {Verb::kList, "list", kAll},
    {Verb::kHistory, "history", kLimit | kSince},
    {Verb::kTop, "top", kSince},
    {Verb::kStatus, "status"},
    {Verb::kTree, "tree", kPid},
    {Verb::kWhy, "why", kPid | kPort | kObject, "one of pid, port and object"},
    {Verb::kKeep, "keep", kPid, "pid"},
    {Verb::kReap, "reap", kPid | kObject | kConfirm | kId, "one of pid and object"},
    {Verb::kRun, "run"},
    {Verb::kPause, "pause", kSeconds},
    {Verb::kResume, "resume"},
    {Verb::kReload, "reload"},
    {Verb::kConfig, "config"},
};

constexpr double kMostSeconds = 100 * 365 * 86400.0;

bool take(const Json& value, bool& flag) {
  if (value.is_boolean()) flag = value.get<bool>();
  return value.is_boolean();
}

template <typename Number, typename Target>
bool take_number(const Json& value, uint64_t least, Target& target) {
  if (!value.is_number_unsigned()) return false;
  const auto number = value.get<uint64_t>();
  target = static_cast<Number>(number);
  return number >= least && number <= uint64_t{std::numeric_limits<Number>::max()};
}

bool take(const Json& value, std::optional<Duration>& duration) {
  if (!value.is_number()) return false;
  const auto seconds = value.get<double>();
  if (seconds < 0.001 || seconds > kMostSeconds) return false;
  duration = std::chrono::milliseconds(std::llround(seconds * 1000));
  return true;
}

bool take_object(const Json& value, Request& request) {
  if (value.is_string()) request.object = value.get<std::string>();
  return is_object_name(request.object);
}

bool take_id(const Json& value, Request& request) {
  if (!value.is_string()) return false;
  const auto& text = value.get_ref<const std::string&>();
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, request.id.emplace(), 16);
  return error == std::errc() && stop == end;
}

struct FieldReader {
  Field field;
  std::string_view name;
  std::string_view expected;
  bool (*read)(const Json&, Request&);
};

constexpr std::string_view kSecondsRange = "a number of seconds from 0.001 to 100 years";
constexpr FieldReader kReaders[] = {
    {kAll, "all", "true or false", [](const Json& v, Request& r) { return take(v, r.all); }},
    {kConfirm, "confirm", "true or false",
     [](const Json& v, Request& r) { return take(v, r.confirm); }},
    {kPid, "pid", "a whole number from 1 to 2147483647",
     [](const Json& v, Request& r) { return take_number<pid_t>(v, 1, r.pid); }},
    {kPort, "port", "a whole number from 1 to 65535",
     [](const Json& v, Request& r) { return take_number<uint16_t>(v, 1, r.port); }},
    {kObject, "object", "a Docker id or name", take_object},
    {kId, "id", "a hexadecimal string of at most 64 bits", take_id},
    {kSeconds, "seconds", kSecondsRange,
     [](const Json& v, Request& r) { return take(v, r.duration); }},
    {kSince, "since_seconds", kSecondsRange,
     [](const Json& v, Request& r) { return take(v, r.since); }},
    {kLimit, "limit", "a whole number from 0 to 4294967295",
     [](const Json& v, Request& r) { return take_number<uint32_t>(v, 0, r.limit); }},
};

template <typename Entry, size_t Count>
const Entry* find_named(const Entry (&entries)[Count], std::string_view name) {
  for (const Entry& entry : entries) {
    if (entry.name == name) return &entry;
  }
  return nullptr;
}

std::string quoted_name(std::string_view name) {
  return '"' + printable(name.substr(0, 40)) + '"';
}

std::string json_string(std::string_view text) {
  return Json(valid_utf8(text)).dump();
}

std::string seconds_text(Duration duration) {
  const int64_t ms = std::chrono::ceil<std::chrono::milliseconds>(duration).count();
  return ms % 1000 == 0 ? std::to_string(ms / 1000) : fmt::format("{}.{:03}", ms / 1000, ms % 1000);
}

}  // namespace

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
    return Error{R"(bad request: send one JSON object on one line, such as {"command":"status"})"};
  }
  const auto command = json.find("command");
  if (command == json.end() || !command->is_string()) {
    return Error{R"(bad request: "command" must be a string, such as "status")"};
  }
  const auto& name = command->get_ref<const std::string&>();
  const Grammar* grammar = find_named(kGrammars, name);
  if (grammar == nullptr) {
    return Error{fmt::format("bad request: orphand {} has no command {}", ORPHAND_VERSION,
                             quoted_name(name))};
  }

  Request request{.verb = grammar->verb};
  for (const auto& [key, value] : json.get_ref<const Json::object_t&>()) {
    if (key == "command" || (key == "schema" && value == 1)) continue;
    // Ignoring a field could turn a narrow request into a wide one.
    const FieldReader* reader = find_named(kReaders, key);
    if (reader == nullptr || (grammar->fields & reader->field) == 0) {
      return Error{fmt::format("bad request: {} takes no field {}", name, quoted_name(key))};
    }
    if (!value.is_null() && !reader->read(value, request)) {
      return Error{fmt::format("bad request: {} must be {}", key, reader->expected)};
    }
  }
  const int targets = (request.pid ? 1 : 0) + (request.port ? 1 : 0) + !request.object.empty();
  if (!grammar->target.empty() && targets != 1) {
    return Error{fmt::format("bad request: {} needs {}", name, grammar->target)};
  }
  return request;
}

std::string format_request(const Request& request) {
  const Grammar& grammar = *std::find_if(std::begin(kGrammars), std::end(kGrammars),
                                         [&](const Grammar& g) { return g.verb == request.verb; });
  std::string text = fmt::format(R"({{"command":"{}")", grammar.name);
  const auto add = [&](std::string_view name, const std::string& value) {
    if ((grammar.fields & find_named(kReaders, name)->field) != 0) {
      text += fmt::format(R"(,"{}":{})", name, value);
    }
  };
  if (request.all) add("all", "true");
  if (request.confirm) add("confirm", "true");
  if (request.pid) add("pid", std::to_string(*request.pid));
  if (request.port) add("port", std::to_string(*request.port));
  if (!request.object.empty()) add("object", json_string(request.object));
  if (request.id) add("id", fmt::format(R"("{:x}")", *request.id));
  if (request.duration) add("seconds", seconds_text(*request.duration));
  if (request.since) add("since_seconds", seconds_text(*request.since));
  add("limit", std::to_string(request.limit));
  return text + '}';
}

std::string error_reply(std::string_view message) {
  return fmt::format(R"({{"schema":1,"error":{}}})", json_string(printable(message)));
}

std::string busy_reply(std::string_view message) {
  return fmt::format(R"({{"schema":1,"error":{},"busy":true}})", json_string(printable(message)));
}

}  // namespace orphan

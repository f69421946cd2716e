#include "orphan/containers/engine.h"

#include <fmt/core.h>
#include <httplib.h>

#include <charconv>
#include <ctime>
#include <nlohmann/json.hpp>

namespace orphan::docker {
namespace {

using nlohmann::json;
using std::chrono::seconds;

// Minor versions of API 1: those of Docker 20.10 and 29.
constexpr int kOldestApi = 41;
constexpr int kNewestApi = 52;
constexpr size_t kMaxReplyBytes = size_t{8} << 20;
constexpr size_t kMaxTextBytes = 256;
constexpr size_t kShortId = 12;
constexpr auto kQuietStream = std::chrono::hours(24 * 14);
constexpr const char* kKeepLabel = "orphand.keep";

const json& field(const json& object, const char* key) {
  static const json missing;
  const auto found = object.find(key);
  return found == object.end() ? missing : *found;
}

std::string text_of(const json& value) {
  return value.is_string() ? value.get_ref<const std::string&>().substr(0, kMaxTextBytes) : "";
}

std::string name_of(const json& value) {
  const std::string name = text_of(value);
  return name.starts_with('/') ? name.substr(1) : name;
}

json parse(std::string_view text) {
  return json::parse(text, nullptr, false);
}

// The Engine also finds objects by name, and a name can be another object's id.
Result<Details> common_details(const json& object, const std::string& id) {
  const auto created = parse_engine_time(text_of(field(object, "Created")));
  if (!created) return Error{"the Engine's description of " + id + " cannot be understood"};
  if (text_of(field(object, "Id")) != id) return Error{id + " has gone", ENOENT};
  Details details;
  details.name = name_of(field(object, "Name"));
  details.created = *created;
  return details;
}

Result<> outcome(const Result<std::string>& reply) {
  if (reply) return {};
  return reply.error();
}

}  // namespace

std::optional<WallTime> parse_engine_time(const std::string& text) {
  std::tm fields{};
  const char* rest = ::strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &fields);
  if (rest == nullptr) return std::nullopt;
  if (*rest == '.') rest += std::strspn(rest, ".0123456789");
  rest = ::strptime(rest, "%z", &fields);
  constexpr int kFirstYear = 70;
  constexpr int kLastYear = 300;  // Later times do not fit the clock.
  if (rest == nullptr || *rest != '\0' || fields.tm_year < kFirstYear ||
      fields.tm_year > kLastYear) {
    return std::nullopt;
  }
  const seconds offset(fields.tm_gmtoff);
  return std::chrono::system_clock::from_time_t(::timegm(&fields)) - offset;
}

struct Engine::Exchange {
  const char* method = "GET";
  std::string path;
  httplib::Params query = {};
  Duration extra_time{0};
  std::function<void()> on_open = {};
  std::function<void(std::string& unread)> on_data = {};
  std::string api_version = {};
};

Engine::Engine(const std::string& socket, Duration patience)
    : socket_(socket), patience_(patience), client_(std::make_unique<httplib::Client>(socket, 80)) {
  client_->set_address_family(AF_UNIX);
  client_->set_url_encode(false);
}

Engine::~Engine() = default;

void Engine::cancel() {
  cancelled_ = true;
  client_->stop();
}

Result<std::string> Engine::send(Exchange& exchange) {
  if (cancelled_) return Error{"cancelled", ENOTCONN};
  httplib::Request request;
  request.method = exchange.method;
  request.path = prefix_ + exchange.path;
  if (!exchange.query.empty()) {
    request.path = httplib::append_query_params(request.path, exchange.query);
  }
  request.headers = {{"Host", "docker"}, {"User-Agent", "orphand/" ORPHAND_VERSION}};
  std::string body;
  bool accepted = false;
  request.response_handler = [&](const httplib::Response& response) {
    accepted = response.status / 100 == 2;
    if (accepted && exchange.on_open) exchange.on_open();
    return response.status != 304;  // It has no body, but httplib would wait for one.
  };
  request.content_receiver = [&](const char* data, size_t size, uint64_t, uint64_t) {
    body.append(data, size);
    if (accepted && exchange.on_data) exchange.on_data(body);
    return body.size() <= kMaxReplyBytes;
  };
  client_->set_read_timeout(patience_ + exchange.extra_time);

  httplib::Response response;
  auto error = httplib::Error::Success;
  const bool complete = client_->send(request, response, error);
  if (response.status == 304) return body;
  if (body.size() > kMaxReplyBytes) return Error{"the Engine's reply is longer than 8 MiB"};
  if (!complete) {
    const bool connected = error != httplib::Error::Connection;
    return Error{(connected ? "no answer from the Engine at " : "cannot connect to ") + socket_,
                 ENOTCONN};
  }
  exchange.api_version = response.get_header_value("Api-Version");
  if (response.status / 100 == 2) return body;
  return Error{fmt::format("the Engine refused {} {} with HTTP {}: {}", exchange.method,
                           exchange.path, response.status, text_of(field(parse(body), "message"))),
               response.status == 404 ? ENOENT : 0};
}

Result<> Engine::negotiate() {
  Exchange ping{.path = "/_ping"};
  if (auto reply = send(ping); !reply) {
    return Error{reply.error().message, reply.error().code == ENOTCONN ? ENOTCONN : 0};
  }
  const std::string& version = ping.api_version;
  int minor = 0;
  if (version.starts_with("1.")) {
    std::from_chars(version.data() + 2, version.data() + version.size(), minor);
  }
  if (minor < kOldestApi) {
    return Error{
        fmt::format("{} offers API version '{}' (Docker 20.10, API 1.41, is the oldest "
                    "that orphand supports)",
                    socket_, version.substr(0, kShortId))};
  }
  prefix_ = fmt::format("/v1.{}", std::min(minor, kNewestApi));
  return {};
}

Result<std::string> Engine::call(Exchange exchange) {
  if (prefix_.empty()) {
    if (auto agreed = negotiate(); !agreed) return agreed.error();
  }
  return send(exchange);
}

Result<Details> Engine::inspect_container(const std::string& id) {
  const auto reply = call({.path = "/containers/" + id + "/json"});
  if (!reply) return reply.error();
  const json object = parse(*reply);
  auto details = common_details(object, id);
  if (!details) return details;
  const json& config = field(object, "Config");
  const json& host = field(object, "HostConfig");
  if (!config.is_object() || !host.is_object()) {
    return Error{"the Engine's description of " + id + " is incomplete"};
  }
  details->image = text_of(field(config, "Image"));
  details->keep_label = field(config, "Labels").contains(kKeepLabel);
  const std::string policy = text_of(field(field(host, "RestartPolicy"), "Name"));
  if (policy != "no") details->restart_policy = policy;
  return details;
}

Result<Details> Engine::inspect_network(const std::string& id) {
  const auto reply = call({.path = "/networks/" + id});
  if (!reply) return reply.error();
  const json object = parse(*reply);
  auto details = common_details(object, id);
  if (details) details->keep_label = field(object, "Labels").contains(kKeepLabel);
  return details;
}

// A container that has never run knows its network only by what its creator called it.
Result<std::vector<std::string>> Engine::users_of(const std::string& network_id,
                                                  const std::string& name) {
  const json filters = {{"network", {network_id, network_id.substr(0, kShortId), name}}};
  const auto reply =
      call({.path = "/containers/json",
            .query = {{"all", "1"},
                      {"filters", filters.dump(-1, ' ', false, json::error_handler_t::replace)}}});
  if (!reply) return Error{reply.error().message, reply.error().code == ENOTCONN ? ENOTCONN : 0};
  const json containers = parse(*reply);
  if (!containers.is_array()) return Error{"the Engine's list of containers cannot be understood"};
  std::vector<std::string> users;
  for (const json& container : containers) {
    const json& names = field(container, "Names");
    users.push_back(names.is_array() && !names.empty() ? name_of(names.front())
                                                       : text_of(field(container, "Id")));
  }
  return users;
}

Result<> Engine::stop_container(const std::string& id, Duration grace) {
  const seconds wait = std::chrono::ceil<seconds>(grace);
  return outcome(call({.method = "POST",
                       .path = "/containers/" + id + "/stop",
                       .query = {{"t", std::to_string(wait.count())}},
                       .extra_time = wait}));
}

// Forced, because a start that the client asked for may complete after the stop. Volumes stay.
Result<> Engine::remove_container(const std::string& id) {
  return outcome(call(
      {.method = "DELETE", .path = "/containers/" + id, .query = {{"force", "1"}, {"v", "0"}}}));
}

Result<> Engine::remove_network(const std::string& id) {
  return outcome(call({.method = "DELETE", .path = "/networks/" + id}));
}

Error Engine::watch(const std::function<void()>& on_open,
                    const std::function<void(const std::string&)>& on_destroyed) {
  const auto take_lines = [&](std::string& unread) {
    for (size_t end = 0; (end = unread.find('\n')) != std::string::npos; unread.erase(0, end + 1)) {
      const json event = parse(std::string_view(unread).substr(0, end));
      if (text_of(field(event, "Action")) != "destroy") continue;
      on_destroyed(text_of(field(field(event, "Actor"), "ID")));
    }
  };
  // The Engine sends its headers before it subscribes, so `since` has to cover that gap.
  const auto reply =
      call({.path = "/events",
            .query = {{"since", std::to_string(std::time(nullptr) - 1)},
                      {"filters", R"({"type":["container","network"],"event":["destroy"]})"}},
            .extra_time = kQuietStream,
            .on_open = on_open,
            .on_data = take_lines});
  return reply ? Error{"the Engine at " + socket_ + " has stopped", ENOTCONN} : reply.error();
}

}  // namespace orphan::docker

#include "orphan/containers/engine.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <ctime>
#include <memory>

#include "orphan/sys/foreign_json.h"
#include "orphan/sys/json_splitter.h"

namespace orphan::docker {
namespace {

using nlohmann::json;
using std::chrono::seconds;

// Minor versions of API 1: those of Docker 20.10 and 29.
constexpr int kOldestApi = 41;
constexpr int kNewestApi = 52;
constexpr size_t kMaxReplyBytes = size_t{8} << 20;
constexpr int kAlreadyStopped = 304;
constexpr size_t kShortId = 12;
constexpr auto kQuietStream = std::chrono::hours(24 * 14);

std::string name_of(const json& value) {
  const std::string name = text_of(value);
  return name.starts_with('/') ? name.substr(1) : name;
}

json parse(std::string_view text) {
  return json::parse(text, nullptr, false);
}

// For a request that names no object, and so cannot show that one has gone.
Error saying_nothing_of_objects(const Error& error) {
  return {error.message, error.code == ENOTCONN ? ENOTCONN : 0};
}

Result<ObjectDetails> read_details(const Result<HttpReply>& reply, const std::string& id,
                                   bool is_network) {
  if (!reply) return reply.error();
  const json object = parse(reply->body);
  const auto created = parse_engine_time(text_of(object, "Created"));
  if (!created) return Error{"the Engine's description of " + id + " cannot be understood"};
  // The Engine also finds objects by name, and a name can be another object's id.
  if (text_of(object, "Id") != id) return Error{id + " has gone", ENOENT};
  const json& config = is_network ? object : member_of(object, "Config");
  const json& host = member_of(object, "HostConfig");
  if (!is_network && (!config.is_object() || !host.is_object())) {
    return Error{"the Engine's description of " + id + " is incomplete"};
  }
  const std::string policy = text_of(member_of(host, "RestartPolicy"), "Name");
  ObjectDetails details{.id = id,
                        .name = name_of(member_of(object, "Name")),
                        .image = text_of(config, "Image"),
                        .created = *created,
                        .restart_policy = policy == "no" ? "" : policy,
                        .is_network = is_network};
  for (const auto& label : member_of(config, "Labels").items()) {
    details.labels[label.key()] = text_of(label.value());
  }
  for (const json& word : member_of(config, "Cmd")) details.command.push_back(text_of(word));
  return details;
}

Engine::Callback<HttpReply> ignoring_body(Engine::Callback<> done) {
  return [done = std::move(done)](const Result<HttpReply>& reply) {
    done(reply ? Result<>() : reply.error());
  };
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

// The request's `url` is only a path, and its `silence` is added to the usual patience.
void Engine::send(HttpRequest request, Callback<HttpReply> done) {
  const std::string what = request.method + " " + request.url;
  request.url = "http://docker" + prefix_ + request.url;
  request.unix_socket = socket_;
  request.silence += patience_;
  request.max_body = kMaxReplyBytes;
  http_.send(std::move(request), [this, what, done = std::move(done)](HttpReply reply) {
    using Failure = HttpReply::Failure;
    if (reply.failure == Failure::kUnusable) {
      return done(Error{"cannot read the Engine's answer to " + what + ": " + reply.problem});
    }
    if (reply.failure != Failure::kNone) {
      const bool connected = reply.failure != Failure::kUnreachable;
      return done(
          Error{(connected ? "no answer from the Engine at " : "cannot connect to ") + socket_,
                ENOTCONN});
    }
    if (reply.accepted() || reply.status == kAlreadyStopped) return done(std::move(reply));
    done(Error{fmt::format("the Engine refused {} with HTTP {}: {}", what, reply.status,
                           refusal_in(reply.body)),
               reply.status == 404 ? ENOENT : 0});
  });
}

void Engine::call(HttpRequest request, Callback<HttpReply> done) {
  if (!prefix_.empty()) return send(std::move(request), std::move(done));
  send({.url = "/_ping"}, [this, request, done](const Result<HttpReply>& ping) {
    if (!ping) return done(saying_nothing_of_objects(ping.error()));
    const auto header = ping->headers.find("api-version");
    const std::string version = header == ping->headers.end() ? "" : header->second;
    int minor = 0;
    if (version.starts_with("1.")) {
      std::from_chars(version.data() + 2, version.data() + version.size(), minor);
    }
    if (minor < kOldestApi) {
      return done(
          Error{fmt::format("{} offers API version '{}' (Docker 20.10, API 1.41, is the oldest "
                            "that orphand supports)",
                            socket_, version.substr(0, kShortId))});
    }
    prefix_ = fmt::format("/v1.{}", std::min(minor, kNewestApi));
    send(request, done);
  });
}

void Engine::inspect_container(const std::string& id, Callback<ObjectDetails> done) {
  call({.url = "/containers/" + id + "/json"},
       [id, done = std::move(done)](const auto& reply) { done(read_details(reply, id, false)); });
}

void Engine::inspect_network(const std::string& id, bool with_users, Callback<ObjectDetails> done) {
  call({.url = "/networks/" + id}, [=, this, done = std::move(done)](const auto& reply) {
    const auto details = read_details(reply, id, true);
    details&& with_users ? add_users(*details, done) : done(details);
  });
}

// A container that has never run knows its network only by what its creator called it.
void Engine::add_users(ObjectDetails network, Callback<ObjectDetails> done) {
  const json filters = {{"network", {network.id, network.id.substr(0, kShortId), network.name}}};
  const std::string text = filters.dump(-1, ' ', false, json::error_handler_t::replace);
  call({.url = "/containers/json", .query = {{"all", "1"}, {"filters", text}}},
       [network = std::move(network), done = std::move(done)](const auto& reply) mutable {
         if (!reply) return done(saying_nothing_of_objects(reply.error()));
         const json containers = parse(reply->body);
         if (!containers.is_array()) {
           return done(Error{"the Engine's list of containers cannot be understood"});
         }
         for (const json& container : containers) {
           const json& names = member_of(container, "Names");
           network.users.push_back(names.is_array() && !names.empty() ? name_of(names.front())
                                                                      : text_of(container, "Id"));
         }
         done(network);
       });
}

void Engine::stop_container(const std::string& id, Duration grace, Callback<> done) {
  const seconds wait = std::chrono::ceil<seconds>(grace);
  call({.method = "POST",
        .url = "/containers/" + id + "/stop",
        .query = {{"t", std::to_string(wait.count())}},
        .silence = wait},
       ignoring_body(std::move(done)));
}

// Forced, because a start that the client asked for may complete after the stop. Volumes stay.
void Engine::remove_container(const std::string& id, Callback<> done) {
  call({.method = "DELETE", .url = "/containers/" + id, .query = {{"force", "1"}, {"v", "0"}}},
       ignoring_body(std::move(done)));
}

void Engine::remove_network(const std::string& id, Callback<> done) {
  call({.method = "DELETE", .url = "/networks/" + id}, ignoring_body(std::move(done)));
}

void Engine::watch(std::function<void()> opened, std::function<void(const std::string&)> destroyed,
                   std::function<void(const Error&)> broke) {
  const auto take = [destroyed = std::move(destroyed)](std::string_view text) -> Result<> {
    const json event = parse(text);
    const std::string action = text_of(event, "Action");
    // Podman says "remove" where Docker says "destroy".
    if (action == "destroy" || action == "remove") {
      destroyed(text_of(member_of(event, "Actor"), "ID"));
    }
    return {};
  };
  const auto splitter = std::make_shared<JsonSplitter>(0, kMaxReplyBytes, take);
  // The Engine sends its headers before it subscribes, so `since` has to cover that gap.
  call(
      {.url = "/events",
       .query = {{"since", std::to_string(std::time(nullptr) - 1)},
                 {"filters", R"({"type":["container","network"],"event":["destroy","remove"]})"}},
       .silence = kQuietStream,
       .on_accepted = std::move(opened),
       .on_data = [splitter](std::string_view data) { return splitter->feed(data); }},
      [this, broke = std::move(broke)](const Result<HttpReply>& reply) {
        broke(reply ? Error{"the Engine at " + socket_ + " has stopped", ENOTCONN} : reply.error());
      });
}

}  // namespace orphan::docker

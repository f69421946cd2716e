#include "docker_engine_mock.h"

#include <fmt/format.h>

#include <filesystem>
#include <sstream>
#include <utility>

#include "mock_http.h"

namespace orphan::docker {
namespace {

constexpr size_t kThreads = 24;

std::vector<std::string> split_path(const std::string& path) {
  std::vector<std::string> parts;
  std::istringstream stream(path.substr(1));
  for (std::string part; std::getline(stream, part, '/');) parts.push_back(part);
  return parts;
}

void refuse(httplib::Response& response, int status, std::string_view message) {
  response.status = status;
  response.set_content(fmt::format(R"({{"message":"{}"}})", message), "application/json");
}

std::string describe(const std::string& id, const MockEngine::Object& object) {
  const std::string labels =
      object.label.empty() ? "null"
                           : fmt::format(R"({{"{}":"{}"}})", object.label, object.label_value);
  const std::string head =
      fmt::format(R"("Id":"{}","Created":"{}")", id, format_time(object.created));
  if (object.is_network) {
    return fmt::format(R"({{{},"Name":"{}","Labels":{}}})", head, object.name, labels);
  }
  return fmt::format(R"({{{},"Name":"/{}","Config":{{"Image":"{}","Cmd":{},"Labels":{}}},)"
                     R"("HostConfig":{{"RestartPolicy":{{"Name":"{}"}}}}}})",
                     head, object.name, object.image, object.command, labels,
                     object.restart_policy);
}

}  // namespace

MockEngine::MockEngine() : folder_("/tmp/orphand-engine-XXXXXX") {
  if (::mkdtemp(folder_.data()) == nullptr) throw std::runtime_error("cannot make " + folder_);
}

MockEngine::~MockEngine() {
  stop();
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

void MockEngine::start(int oldest_api, int newest_api) {
  oldest_api_ = oldest_api;
  newest_api_ = newest_api;
  stopping_ = false;
  server_ = std::make_unique<httplib::Server>();
  server_->new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
  server_->set_address_family(AF_UNIX);
  server_->set_pre_routing_handler([this](const auto& request, auto& response) {
    handle(request, response);
    return httplib::Server::HandlerResponse::Handled;
  });
  if (!server_->bind_to_port(socket(), 80)) throw std::runtime_error("cannot bind " + socket());
  thread_ = std::thread([this] { server_->listen_after_bind(); });
  while (!server_->is_running()) std::this_thread::yield();
}

void MockEngine::stop() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    changed_.notify_all();
  }
  server_->stop();
  thread_.join();
  ::unlink(socket().c_str());
}

std::string MockEngine::add(const Object& object) {
  const std::lock_guard lock(mutex_);
  std::string id = fmt::format("ab{:02x}{:060}", names_.size(), 7);
  objects_[id] = object;
  names_[id] = object.name;
  return id;
}

void MockEngine::replace(const std::string& id, const Object& object) {
  const std::lock_guard lock(mutex_);
  objects_.at(id) = object;
}

void MockEngine::destroy(const std::string& id) {
  const std::lock_guard lock(mutex_);
  erase(id);
}

void MockEngine::name_the_event(const std::string& action) {
  const std::lock_guard lock(mutex_);
  action_ = action;
}

void MockEngine::erase(const std::string& id) {
  destroyed_.push_back(id);
  objects_.erase(id);
  changed_.notify_all();
}

bool MockEngine::has(const std::string& id) {
  const std::lock_guard lock(mutex_);
  return objects_.contains(id);
}

void MockEngine::override(const std::string& part, int times, int status, const std::string& body) {
  const std::lock_guard lock(mutex_);
  override_ = {part, times, status, body};
}

void MockEngine::hang(bool on) {
  const std::lock_guard lock(mutex_);
  hanging_ = on;
  changed_.notify_all();
}

std::vector<std::string> MockEngine::requests(const std::string& containing) {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> found = requests_;
  std::erase_if(found, [&](const auto& line) { return line.find(containing) == line.npos; });
  return found;
}

std::vector<std::string> MockEngine::changes() {
  std::vector<std::string> found = requests();
  std::erase_if(found, [](const std::string& line) { return line.starts_with("GET"); });
  return found;
}

void MockEngine::handle(const httplib::Request& request, httplib::Response& response) {
  std::unique_lock lock(mutex_);
  const std::vector<std::string> path = split_path(request.path);
  std::string line = request.method + " ";
  for (const std::string& part : path) line += "/" + (names_.contains(part) ? names_[part] : part);
  for (const auto& [key, value] : request.params) line += fmt::format(" {}={}", key, value);
  requests_.push_back(line);

  response.status = 200;
  response.set_header("Api-Version", fmt::format("1.{}", newest_api_));
  if (request.get_header_value("Host").find('/') != std::string::npos) {
    return refuse(response, 400, "malformed Host header");
  }
  if (override_.times > 0 && line.find(override_.part) != std::string::npos) {
    --override_.times;
    response.status = override_.status;
    return response.set_content(override_.body, "application/json");
  }
  if (request.path == "/_ping") return response.set_content("OK", "text/plain");
  const int version = path[0].starts_with("v1.") ? std::stoi(path[0].substr(3)) : 0;
  if (version < oldest_api_ || version > newest_api_) {
    return refuse(response, 400, "client version is not supported");
  }
  if (path.at(1) == "events") return serve_events(response);
  if (path.at(2) != "json") return serve_object(request.method, path, response, lock);
  response.set_content(list_containers(request.get_param_value("filters")), "application/json");
}

void MockEngine::serve_object(const std::string& method, const std::vector<std::string>& path,
                              httplib::Response& response, std::unique_lock<std::mutex>& lock) {
  if (method == "POST") changed_.wait(lock, [this] { return !hanging_ || stopping_; });
  const auto found = objects_.find(path[2]);
  if (found == objects_.end() || found->second.is_network != (path[1] == "networks")) {
    return refuse(response, 404, "no such object");
  }
  Object& object = found->second;
  if (method == "GET") return response.set_content(describe(path[2], object), "application/json");
  response.status = 204;
  if (method == "DELETE") return erase(path[2]);
  if (!std::exchange(object.running, false)) response.status = 304;
}

std::string MockEngine::list_containers(const std::string& filters) {
  std::string list;
  for (const auto& [id, object] : objects_) {
    if (object.network.empty() || filters.find('"' + object.network + '"') == filters.npos)
      continue;
    list +=
        fmt::format(R"({}{{"Id":"{}","Names":["/{}"]}})", list.empty() ? "" : ",", id, object.name);
  }
  return "[" + list + "]";
}

// Each event goes out in two pieces.
void MockEngine::serve_events(httplib::Response& response) {
  response.set_chunked_content_provider(
      "application/json", [this, next = destroyed_.size()](size_t, auto& sink) mutable {
        std::unique_lock lock(mutex_);
        changed_.wait_for(lock, std::chrono::milliseconds(20),
                          [&] { return stopping_ || next < destroyed_.size(); });
        for (; next < destroyed_.size(); ++next) {
          const std::string event =
              fmt::format(R"({{"Action":"{}","Actor":{{"ID":"{}"}}}})", action_, destroyed_[next]) +
              "\n";
          sink.write(event.data(), 40);
          sink.write(event.data() + 40, event.size() - 40);
        }
        return !stopping_ && sink.is_writable();
      });
}

}  // namespace orphan::docker

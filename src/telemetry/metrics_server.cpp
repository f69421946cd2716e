#include "orphan/telemetry/metrics_server.h"

#include <fmt/format.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <sys/epoll.h>

#include <algorithm>
#include <list>
#include <utility>

#include "orphan/sys/tcp_listener.h"

namespace orphan {
namespace {

// libmicrohttpd times only silence. The deadline here also ends a client that sends a byte a
// second.
struct Client {
  enum class Stage { kSending, kAwaitingMetrics, kAwaitingReadiness, kReading, kDropped };

  bool awaits_status() const {
    return stage == Stage::kAwaitingMetrics || stage == Stage::kAwaitingReadiness;
  }

  void enter(Stage next) {
    const bool was_waiting = awaits_status();
    stage = next;
    deadline = BootClock::now() + MetricsServer::kClientTimeout;
    if (awaits_status()) MHD_suspend_connection(connection);
    if (was_waiting) MHD_resume_connection(connection);
  }

  void reply(unsigned code, std::string text) {
    MHD_Response* response =
        MHD_create_response_from_buffer(text.size(), text.data(), MHD_RESPMEM_MUST_COPY);
    if (response == nullptr) return drop();
    const auto add = MHD_add_response_header;
    add(response, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    add(response, "Connection", "close");
    if (code == MHD_HTTP_METHOD_NOT_ALLOWED) add(response, "Allow", "GET, HEAD");
    MHD_queue_response(connection, code, response);
    MHD_destroy_response(response);
    enter(Stage::kReading);
  }

  void drop() {
    ::shutdown(info(MHD_CONNECTION_INFO_CONNECTION_FD).connect_fd, SHUT_RDWR);
    enter(Stage::kDropped);
  }

  const MHD_ConnectionInfo& info(MHD_ConnectionInfoType what) const {
    return *MHD_get_connection_info(connection, what);
  }

  MHD_Connection* connection = nullptr;
  Stage stage = Stage::kSending;
  BootTime deadline = BootClock::now() + MetricsServer::kClientTimeout;
};

class Server : public MetricsServer {
 public:
  Server(EventLoop& loop, const Metrics& metrics, StatusSource status)
      : metrics_(metrics),
        status_(std::move(status)),
        timer_(loop, Urgency::kNormal, [this] { run(); }) {}

  ~Server() override {
    on_activity_.reset();
    for (Client& client : clients_) client.drop();  // None may be suspended.
    if (daemon_ != nullptr) MHD_stop_daemon(daemon_);
  }

  Result<> serve(EventLoop& loop, UniqueFd listener) {
    sockaddr_in6 address{};  // The port has the same place in both families.
    socklen_t size = sizeof address;
    ::getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &size);
    port_ = ntohs(address.sin6_port);
    // The library's limit leaves room for connections that were dropped and are not yet closed.
    // Unless it is lenient, version 1.0 refuses a hand-written probe that has no Host header.
    // Leniency smuggles in no second request, because a connection ends after its first.
    constexpr int kLenient = -1;
    daemon_ = MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, nullptr, nullptr,
                               &on_request, this, MHD_OPTION_LISTEN_SOCKET, listener.release(),
                               MHD_OPTION_NOTIFY_CONNECTION, &on_connection, this,
                               MHD_OPTION_CONNECTION_LIMIT, unsigned{2 * kMaxConnections},
                               MHD_OPTION_CONNECTION_MEMORY_LIMIT, 2 * kMaxRequestBytes,
                               MHD_OPTION_STRICT_FOR_CLIENT, kLenient, MHD_OPTION_END);
    if (daemon_ == nullptr) return errno_error("libmicrohttpd did not start");
    const int epoll = MHD_get_daemon_info(daemon_, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    auto watch = loop.watch(epoll, EPOLLIN, Urgency::kNormal, [this](uint32_t) { run(); });
    if (!watch) return watch.error();
    on_activity_ = std::move(*watch);
    return {};
  }

  int port() const override { return port_; }

 private:
  void run() {
    const BootTime now = BootClock::now();
    MHD_run(daemon_);  // First, so that no client pays for a loop that was busy.
    size_t others = clients_.size();
    for (Client& client : clients_) {
      const bool surplus = others-- > kMaxConnections;
      if (client.awaits_status() && client.deadline <= now) {
        answer(client, std::nullopt);
      } else if (surplus || client.deadline <= now) {
        client.drop();
      }
      timer_.fire_by(client.deadline);
    }
    MHD_UNSIGNED_LONG_LONG wait = 0;
    if (MHD_get_timeout(daemon_, &wait) == MHD_YES) {
      timer_.fire_by(now + std::chrono::milliseconds(wait));
    }
  }

  static void on_connection(void* server, MHD_Connection* connection, void** context,
                            MHD_ConnectionNotificationCode change) {
    std::list<Client>& clients = static_cast<Server*>(server)->clients_;
    if (change == MHD_CONNECTION_NOTIFY_STARTED) {
      *context = &clients.emplace_back(Client{connection});
    } else {
      clients.remove_if([&](const Client& client) { return &client == *context; });
    }
  }

  // Called once the headers have arrived. No request's body is ever read.
  static MHD_Result on_request(void* server, MHD_Connection* connection, const char* path,
                               const char* method, const char* /*version*/, const char* /*body*/,
                               size_t* /*body_size*/, void** /*context*/) {
    const auto* info = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT);
    Client& client = *static_cast<Client*>(info->socket_context);
    if (client.stage != Client::Stage::kSending) return MHD_NO;
    static_cast<Server*>(server)->route(client, method, path);
    return MHD_YES;
  }

  void route(Client& client, std::string_view method, std::string_view path) {
    if (client.info(MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE).header_size > kMaxRequestBytes) {
      return client.reply(431, "the request is too long\n");
    }
    if (path != "/metrics" && path != "/healthz" && path != "/readyz") {
      return client.reply(404, "not found: try /metrics, /healthz or /readyz\n");
    }
    if (method != "GET" && method != "HEAD") {
      return client.reply(405, "only GET and HEAD are served\n");
    }
    if (path == "/healthz") return client.reply(200, "ok\n");
    client.enter(path == "/metrics" ? Client::Stage::kAwaitingMetrics
                                    : Client::Stage::kAwaitingReadiness);
    if (!asking_) ask_for_status();
  }

  // One answer serves all who wait, so many clients cost no more than one.
  void ask_for_status() {
    asking_ = std::make_shared<int>();
    status_([this, wanted = std::weak_ptr(asking_)](const std::optional<Status>& status) {
      if (wanted.expired()) return;
      asking_.reset();
      for (Client& client : clients_) {
        if (client.awaits_status()) answer(client, status);
      }
      run();
    });
  }

  void answer(Client& client, const std::optional<Status>& status) const {
    if (!status) return client.reply(503, "the processes cannot be counted now\n");
    if (client.stage == Client::Stage::kAwaitingMetrics) {
      return client.reply(200, metrics_.render(*status));
    }
    if (status->tracked == 0) return client.reply(503, "not tracking yet\n");
    client.reply(200, "ok\n");
  }

  const Metrics& metrics_;
  const StatusSource status_;
  Timer timer_;
  std::shared_ptr<int> asking_;  // Set while `status_` owes an answer.
  std::list<Client> clients_;    // Oldest first.
  MHD_Daemon* daemon_ = nullptr;
  int port_ = 0;
  Subscription on_activity_;
};

}  // namespace

Result<std::unique_ptr<MetricsServer>> MetricsServer::start(EventLoop& loop,
                                                            const std::string& listen,
                                                            const Metrics& metrics,
                                                            StatusSource status) {
  const auto failure = [&](const Error& cause, std::string_view cure = "") {
    return Error{fmt::format("cannot serve metrics on {}: {}{}", listen, cause.message, cure),
                 cause.code};
  };
  auto listener = listen_on_tcp(listen);
  if (!listener) return failure(listener.error(), " (change metrics_listen)");
  auto server = std::make_unique<Server>(loop, metrics, std::move(status));
  if (auto served = server->serve(loop, std::move(*listener)); !served) {
    return failure(served.error());
  }
  return std::unique_ptr<MetricsServer>(std::move(server));
}

}  // namespace orphan

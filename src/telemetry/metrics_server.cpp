#include "orphan/telemetry/metrics_server.h"

#include <httplib.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <charconv>

#include "orphan/sys/background_thread.h"
#include "orphan/sys/fd.h"

namespace orphan {
namespace {

constexpr size_t kThreads = 4;

// httplib times each read and bounds each line. This bounds the whole request, in time and size.
class BoundedStream : public httplib::Stream {
 public:
  BoundedStream(int socket, int stop, BootTime accepted)
      : socket_(socket), stop_(stop), deadline_(accepted + MetricsServer::kClientTimeout) {}

  bool is_readable() const override { return wait_for(POLLIN); }
  bool is_writable() const override { return wait_for(POLLOUT); }
  socket_t socket() const override { return socket_; }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}

  ssize_t read(char* data, size_t size) override {
    if (consumed_ == received_) {
      if (received_ == request_.size() || !is_readable()) return -1;
      const ssize_t got =
          ::recv(socket_, &request_[received_], request_.size() - received_, MSG_DONTWAIT);
      if (got <= 0) return got;
      received_ += got;
    }
    size = std::min(size, received_ - consumed_);
    std::memcpy(data, &request_[consumed_], size);
    consumed_ += size;
    return size;
  }

  ssize_t write(const char* data, size_t size) override {
    if (!std::exchange(replying_, true)) {
      deadline_ = BootClock::now() + MetricsServer::kClientTimeout;
    }
    return is_writable() ? ::send(socket_, data, size, MSG_DONTWAIT | MSG_NOSIGNAL) : -1;
  }

 private:
  bool wait_for(short event) const {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline_ - BootClock::now());
    std::array<pollfd, 2> fds = {{{socket_, event, 0}, {stop_, POLLIN, 0}}};
    return ::poll(fds.data(), fds.size(), std::max<int>(left.count(), 0)) > 0 &&
           fds[1].revents == 0;
  }

  int socket_;
  int stop_;
  BootTime deadline_;
  bool replying_ = false;
  std::array<char, MetricsServer::kMaxRequestBytes> request_{};
  size_t received_ = 0;
  size_t consumed_ = 0;
};

// Runs a task where it is queued, so that a connection can be refused before it waits anywhere.
class AtOnce : public httplib::TaskQueue {
 public:
  void enqueue(std::function<void()> task) override { task(); }
  void shutdown() override {}
};

struct Address {
  std::string host;
  uint16_t port = 0;
};

std::optional<Address> parse_address(std::string_view text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  Address address;
  const auto [end, error] = std::from_chars(text.begin() + colon + 1, text.end(), address.port);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  } else if (host.find(':') != std::string_view::npos) {
    return std::nullopt;
  }
  address.host = host.empty() ? "0.0.0.0" : host;
  return address;
}

}  // namespace

class MetricsServer::Http : public httplib::Server {
 public:
  Http(const Metrics& metrics, StatusSource status)
      : metrics_(metrics), status_(std::move(status)) {
    new_task_queue = [] { return new AtOnce; };
    // The default, SO_REUSEPORT, would share a port that is taken instead of failing.
    set_socket_options([](socket_t socket) {
      const int yes = 1;
      ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    });
    set_tcp_nodelay(true);
    // Before routing, so that no request's body is ever read.
    set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
      answer(request, response);
      return HandlerResponse::Handled;
    });
  }

  ~Http() override {
    if (!acceptor_.joinable()) return;
    ::eventfd_write(stop_.get(), 1);
    stop();
    acceptor_.join();
  }

  Result<> start(const Address& address, const std::string& action) {
    if (!stop_) return errno_error(action);
    errno = 0;
    port_ = address.port == 0                          ? bind_to_any_port(address.host)
            : bind_to_port(address.host, address.port) ? address.port
                                                       : -1;
    if (port_ < 0) {
      const bool refused = errno == EADDRINUSE || errno == EADDRNOTAVAIL || errno == EACCES;
      Error error = refused ? errno_error(action) : Error{action + ": no such address here"};
      error.message += " (change metrics_listen)";
      return error;
    }
    ::listen(svr_sock_, 4 * kMaxConnections);  // httplib's backlog is 5.
    acceptor_ = start_background_thread([this] {
      httplib::ThreadPool pool(kThreads);
      pool_ = &pool;
      listen_after_bind();
      finished_ = true;
      pool.shutdown();
    });
    // stop() does nothing to a server that is not running yet.
    while (!is_running() && !finished_) std::this_thread::yield();
    return {};
  }

  int port() const { return port_; }

 private:
  bool process_and_close_socket(socket_t socket) override {
    if (connections_ >= kMaxConnections) {
      ::close(socket);
      return false;
    }
    ++connections_;
    pool_->enqueue([this, socket, accepted = BootClock::now()] {
      const UniqueFd owner(socket);
      BoundedStream stream(socket, stop_.get(), accepted);
      bool closed = false;
      // The page is small. Ranges and compression would only let a client multiply the work.
      process_request(stream, /*close_connection=*/true, closed, [](httplib::Request& request) {
        request.ranges.clear();
        request.headers.erase("Accept-Encoding");
      });
      --connections_;
    });
    return true;
  }

  void answer(const httplib::Request& request, httplib::Response& response) const {
    const auto reply = [&response](int code, const std::string& text) {
      response.status = code;
      response.set_content(text, "text/plain; version=0.0.4; charset=utf-8");
    };
    const std::string& path = request.path;
    if (path != "/metrics" && path != "/healthz" && path != "/readyz") {
      return reply(404, "not found: try /metrics, /healthz or /readyz\n");
    }
    if (request.method != "GET" && request.method != "HEAD") {
      response.set_header("Allow", "GET, HEAD");
      return reply(405, "only GET and HEAD are served\n");
    }
    const std::optional<Status> status = status_();
    if (!status) return reply(503, "the event loop does not answer\n");
    if (path == "/readyz" && status->tracked == 0) return reply(503, "not tracking yet\n");
    reply(200, path == "/metrics" ? metrics_.render(*status) : "ok\n");
  }

  const Metrics& metrics_;
  const StatusSource status_;
  const UniqueFd stop_{::eventfd(0, EFD_CLOEXEC)};
  int port_ = -1;
  httplib::ThreadPool* pool_ = nullptr;  // Lives on the acceptor's stack.
  std::atomic<int> connections_ = 0;
  std::atomic<bool> finished_ = false;
  std::thread acceptor_;
};

Result<std::unique_ptr<MetricsServer>> MetricsServer::start(const std::string& listen,
                                                            const Metrics& metrics,
                                                            StatusSource status) {
  const std::string action = "cannot serve metrics on " + listen;
  const std::optional<Address> address = parse_address(listen);
  if (!address) return Error{action + ": metrics_listen must be HOST:PORT, as in 127.0.0.1:9753"};
  auto http = std::make_unique<Http>(metrics, std::move(status));
  if (auto started = http->start(*address, action); !started) return started.error();
  return std::unique_ptr<MetricsServer>(new MetricsServer(std::move(http)));
}

MetricsServer::MetricsServer(std::unique_ptr<Http> http) : http_(std::move(http)) {}

MetricsServer::~MetricsServer() = default;

int MetricsServer::port() const {
  return http_->port();
}

}  // namespace orphan

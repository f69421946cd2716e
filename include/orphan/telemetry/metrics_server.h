// Serves /metrics, /healthz and /readyz on threads of its own. See docs/metrics.md.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "orphan/sys/result.h"
#include "orphan/telemetry/metrics.h"

namespace orphan {

class MetricsServer {
 public:
  // Called on the server's threads, several at once. Empty if the event loop does not answer.
  using StatusSource = std::function<std::optional<Status>()>;

  static constexpr int kMaxConnections = 16;
  static constexpr size_t kMaxRequestBytes = 8192;
  static constexpr auto kClientTimeout = std::chrono::seconds(2);

  // `listen` is HOST:PORT, [IPV6]:PORT, or :PORT for every IPv4 address. Port 0 is any free one.
  static Result<std::unique_ptr<MetricsServer>> start(const std::string& listen,
                                                      const Metrics& metrics, StatusSource status);
  // Waits for no client, but does wait for calls of `status` that are under way.
  ~MetricsServer();

  int port() const;

 private:
  class Http;
  explicit MetricsServer(std::unique_ptr<Http> http);

  std::unique_ptr<Http> http_;
};

}  // namespace orphan

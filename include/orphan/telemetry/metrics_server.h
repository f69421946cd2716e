// Serves /metrics, /healthz and /readyz on the event loop, over libmicrohttpd. So if the loop is
// stuck, no probe is answered. See docs/metrics.md.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "orphan/sys/event_loop.h"
#include "orphan/telemetry/metrics.h"

namespace orphan {

class MetricsServer {
 public:
  // Calls back in a later turn of the loop, with nothing if the status cannot be had. It is not
  // called again until it has.
  using StatusSource = std::function<void(std::function<void(std::optional<Status>)>)>;

  // A further connection takes the place of the oldest, so idle ones keep nobody out.
  static constexpr size_t kMaxConnections = 64;
  static constexpr size_t kMaxRequestBytes = 8192;
  // For each of sending the request, waiting for the status and reading the reply.
  static constexpr auto kClientTimeout = std::chrono::seconds(2);

  // `listen` is HOST:PORT, [IPV6]:PORT, or :PORT for every IPv4 address. Port 0 is any free one.
  static Result<std::unique_ptr<MetricsServer>> start(EventLoop& loop, const std::string& listen,
                                                      const Metrics& metrics, StatusSource status);
  virtual ~MetricsServer() = default;

  virtual int port() const = 0;
};

}  // namespace orphan

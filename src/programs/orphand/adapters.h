// The daemon's ties to other systems: Docker, Kubernetes and Prometheus. The rest of the daemon
// knows them only through this class. For the event loop's thread.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "options.h"
#include "orphan/kernel/tracker.h"
#include "orphan/model/placement.h"
#include "orphan/reaper/event_fanout.h"
#include "orphan/reaper/object_source.h"
#include "orphan/reaper/restraints.h"
#include "orphan/sys/path_watch.h"
#include "orphan/telemetry/metrics.h"

namespace orphan {

class Cluster;
class DockerLeftovers;
class MetricsServer;

class Adapters {
 public:
  using StatusCallback = std::function<void(std::optional<Status>)>;

  // All of these must outlive the adapters.
  struct Parts {
    const Options& options;
    EventLoop& loop;
    Tracker& tracker;
    Inspector& inspector;
    Restraints& restraints;
    EventFanout& events;  // The adapters add their own sinks.
    const Metrics& metrics;
    // Counts the processes off the loop, and calls back on it. Empty if they cannot be counted.
    std::function<void(StatusCallback)> status;
    std::function<void()> reload;
  };

  // Comes before the state directory is opened and before anything is attached to the kernel.
  static Result<> prepare(const Options& options, const Config& config);
  static Result<std::unique_ptr<Adapters>> start(Parts parts, std::shared_ptr<const Config> config);
  ~Adapters();

  // Changes nothing if it fails.
  Result<> reconfigure(std::shared_ptr<const Config> config);
  // Takes every id from the tracker's doorbell.
  void process_changed(ProcessId id);
  // After wake-ups were lost.
  void rescan();
  // After the tracker has found its own removed.
  void repair_pins();

  const Locator& locator() const;
  ObjectSource& objects();
  std::vector<Feature> features() const;

 private:
  Adapters(Parts parts, std::shared_ptr<const Config> config);
  Result<> serve_metrics(const std::string& listen);
  void watch_config();

  const Parts parts_;
  std::string metrics_listen_;
  std::unique_ptr<Cluster> cluster_;
  std::unique_ptr<DockerLeftovers> docker_;
  std::unique_ptr<MetricsServer> metrics_server_;
  std::optional<PathWatch> config_watch_;
};

}  // namespace orphan

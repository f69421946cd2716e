// The Docker containers and networks that dead clients left. This turns the feature on and off as
// the configuration and the Engine's socket come and go. See docs/docker.md.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "orphan/containers/hook.h"
#include "orphan/containers/object_tracker.h"
#include "orphan/containers/socket_watch.h"
#include "orphan/model/status.h"
#include "orphan/reaper/object_source.h"

namespace orphan {

// For the event loop's thread, except where ObjectSource says otherwise.
class DockerLeftovers : public ObjectSource {
 public:
  struct Parts {
    EventLoop& loop;
    Tracker& tracker;
    Inspector& inspector;
    EventSink& events;
    Restraints& restraints;
  };

  // Never fails: a problem shows in health().
  DockerLeftovers(Parts parts, std::shared_ptr<const Config> config);

  void reconfigure(std::shared_ptr<const Config> config);
  // Takes every id from the tracker's doorbell.
  void process_changed(ProcessId id);
  // After a loss.
  void rescan();
  void repair_pins();
  Feature health() const;

  std::vector<Finding> findings(bool all) const override { return listing_.findings(all); }
  Result<Finding> find(std::string_view id_or_name, uid_t asker) const override;
  Result<Finding> reap(std::string_view id_or_name, uid_t asker) override;

 private:
  std::string wanted_socket() const;
  void follow_socket();
  void socket_changed();
  Result<> turn_on();
  void turn_off();
  void drain();

  const Parts parts_;
  std::shared_ptr<const Config> config_;
  std::string socket_;  // Empty while off.
  std::string failure_;
  docker::Listing listing_;
  std::unique_ptr<docker::SocketWatch> watch_;
  std::unique_ptr<docker::Hook> hook_;
  std::unique_ptr<docker::ObjectTracker> objects_;
  Subscription on_doorbell_;
};

}  // namespace orphan

// The Docker containers and networks that dead clients left. See docs/docker.md.
#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "orphan/kernel/tracker.h"
#include "orphan/model/event_sink.h"
#include "orphan/reaper/object_source.h"
#include "orphan/reaper/restraints.h"
#include "orphan/rules/config.h"
#include "orphan/sys/event_loop.h"

namespace orphan {

namespace docker {
class Hook;
class ObjectTracker;
class Listing;
class SocketWatch;
}  // namespace docker

// For the event loop's thread, except where noted. What start() is given must outlive it.
class DockerLeftovers : public ObjectSource {
 public:
  struct Health {
    std::string state;   // "on", "off" or "failed".
    std::string detail;  // With the cause and the cure.
  };

  // Never fails: a problem shows in health().
  static std::unique_ptr<DockerLeftovers> start(EventLoop& loop, Tracker& tracker,
                                                Inspector& inspector, EventSink& observer,
                                                Restraints& restraints,
                                                std::shared_ptr<const Config> config);
  DockerLeftovers(const DockerLeftovers&) = delete;
  DockerLeftovers& operator=(const DockerLeftovers&) = delete;
  ~DockerLeftovers() override;

  void reconfigure(std::shared_ptr<const Config> config);
  // Takes every id from the tracker's doorbell.
  void rang(ProcessId id);
  // After a loss.
  void rescan();
  Health health() const;

  // Any thread may call these two. `all` adds what successful clients left.
  std::vector<Finding> findings(bool all) const override;
  // By name, id or the start of one. Only root finds another user's. ENOENT if there is none.
  Result<Finding> find(std::string_view id_or_name, uid_t asker) const override;

  // Begins to remove it, in spite of a dry run or a pause.
  Result<Finding> reap(std::string_view id_or_name, uid_t asker) override;

 private:
  DockerLeftovers(EventLoop& loop, Tracker& tracker, Inspector& inspector, EventSink& observer,
                  Restraints& restraints);
  std::string wanted_socket() const;
  void follow_socket();
  void socket_changed();
  Result<> turn_on();
  void turn_off();
  void drain();

  EventLoop& loop_;
  Tracker& tracker_;
  Inspector& inspector_;
  EventSink& observer_;
  Restraints& restraints_;
  std::shared_ptr<const Config> config_;
  std::string socket_;  // Empty while off.
  std::string failure_;
  std::unique_ptr<docker::Listing> listing_;
  std::unique_ptr<docker::SocketWatch> watch_;
  std::unique_ptr<docker::Hook> hook_;
  std::unique_ptr<docker::ObjectTracker> object_tracker_;
  Subscription on_doorbell_;
};

}  // namespace orphan

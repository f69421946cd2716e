#include "orphan/containers/leftovers.h"

#include <fmt/core.h>
#include <sys/epoll.h>

#include "orphan/containers/hook.h"
#include "orphan/containers/object_tracker.h"
#include "orphan/containers/socket_watch.h"
#include "orphan/sys/log.h"

namespace orphan {

DockerLeftovers::DockerLeftovers(EventLoop& loop, Tracker& tracker, Inspector& inspector,
                                 EventSink& observer, Restraints& restraints)
    : loop_(loop),
      tracker_(tracker),
      inspector_(inspector),
      observer_(observer),
      restraints_(restraints),
      listing_(std::make_unique<docker::Listing>()) {}

DockerLeftovers::~DockerLeftovers() = default;

std::unique_ptr<DockerLeftovers> DockerLeftovers::start(EventLoop& loop, Tracker& tracker,
                                                        Inspector& inspector, EventSink& observer,
                                                        Restraints& restraints,
                                                        std::shared_ptr<const Config> config) {
  std::unique_ptr<DockerLeftovers> self(
      new DockerLeftovers(loop, tracker, inspector, observer, restraints));
  self->config_ = std::move(config);
  self->follow_socket();
  return self;
}

void DockerLeftovers::reconfigure(std::shared_ptr<const Config> config) {
  config_ = std::move(config);
  if (wanted_socket() != socket_) {
    turn_off();
    return follow_socket();
  }
  if (object_tracker_) object_tracker_->reconfigure(config_);
  if (watch_) watch_->look();
  if (watch_ && !hook_) socket_changed();
}

// Which pod a client ran in is not known, so a daemon that is confined to pods keeps out.
std::string DockerLeftovers::wanted_socket() const {
  return config_->scope == Scope::kPods ? "" : config_->docker_socket;
}

void DockerLeftovers::follow_socket() {
  socket_ = wanted_socket();
  failure_.clear();
  watch_.reset();
  if (socket_.empty()) return turn_off();
  watch_ = std::make_unique<docker::SocketWatch>(loop_, socket_, [this] { socket_changed(); });
  socket_changed();
}

// An earlier daemon's attributions are taken over even while the Engine is away.
void DockerLeftovers::socket_changed() {
  if (!hook_ && !watch_->exists() && !docker::Hook::pinned(tracker_)) return;
  Result<> result = hook_ ? Result<>() : turn_on();
  if (!result) {
    turn_off();
  } else if (watch_->exists()) {
    result = hook_->aim();
    if (!result && result.error().code == ENOENT) return;
    hook_->await_engine();
  }
  const std::string failure = result ? "" : result.error().message;
  if (!failure.empty() && failure != failure_) log::warning("Docker is not watched: {}", failure);
  failure_ = failure;
}

Result<> DockerLeftovers::turn_on() {
  auto hook = docker::Hook::attach(tracker_, inspector_, socket_);
  if (!hook) return hook.error();
  hook_ = std::move(*hook);
  auto ledger =
      docker::ObjectTracker::create({loop_, *hook_, *listing_, observer_, restraints_}, config_);
  if (!ledger) return ledger.error();
  object_tracker_ = std::move(*ledger);
  auto doorbell =
      loop_.watch(hook_->doorbell_fd(), EPOLLIN, Urgency::kNormal, [this](uint32_t) { drain(); });
  if (!doorbell) return doorbell.error();
  on_doorbell_ = std::move(*doorbell);
  rescan();
  return {};
}

void DockerLeftovers::turn_off() {
  const bool was_on = hook_ || docker::Hook::pinned(tracker_);
  on_doorbell_.reset();
  object_tracker_.reset();
  hook_.reset();
  if (was_on) docker::Hook::remove(tracker_, inspector_);
}

void DockerLeftovers::drain() {
  for (const uint64_t key : hook_->drain_doorbell()) {
    const auto request = hook_->find(key);
    if (request) object_tracker_->take(*request);
    if (key == 0 || (request && request->created())) object_tracker_->engine_is_up();
  }
}

void DockerLeftovers::rang(ProcessId id) {
  if (object_tracker_) object_tracker_->rang(id);
}

void DockerLeftovers::rescan() {
  if (!hook_) return;
  if (const auto requests = hook_->requests()) {
    for (const docker::Request& request : *requests) object_tracker_->take(request);
  } else {
    log::warning("{}", requests.error().message);
  }
  hook_->heal();
  object_tracker_->reconsider_all();
}

DockerLeftovers::Health DockerLeftovers::health() const {
  if (socket_.empty()) {
    return {"off", config_->docker_socket.empty() ? "docker_socket is empty" : "scope is pods"};
  }
  if (!failure_.empty()) return {"failed", failure_};
  if (!hook_) return {"off", watch_->absence() + " (docker_socket names another)"};
  std::string detail = "watching " + socket_;
  if (!watch_->exists()) {
    detail += "; " + watch_->absence();
  } else if (!object_tracker_->problem().empty()) {
    detail += "; " + object_tracker_->problem();
  }
  if (hook_->unrecorded() != 0) {
    detail += fmt::format("; {} not attributed, past the limit of {} for a client or {} in all",
                          hook_->unrecorded(), int{ORPHAN_DOCKER_REQUESTS_PER_CLIENT},
                          int{ORPHAN_DOCKER_REQUESTS});
  }
  return {"on", detail};
}

std::vector<Finding> DockerLeftovers::findings(bool all) const {
  return listing_->findings(all);
}

Result<Finding> DockerLeftovers::find(std::string_view id_or_name, uid_t asker) const {
  const auto entry = listing_->find(id_or_name, asker);
  if (!entry) return entry.error();
  return entry->finding;
}

Result<Finding> DockerLeftovers::reap(std::string_view id_or_name, uid_t asker) {
  if (!object_tracker_) return Error{"Docker is not watched: " + health().detail, ENOENT};
  return object_tracker_->reap(id_or_name, asker);
}

}  // namespace orphan

#include "orphan/containers/leftovers.h"

#include <fmt/format.h>
#include <sys/epoll.h>

#include "orphan/sys/log.h"

namespace orphan {

DockerLeftovers::DockerLeftovers(Parts parts, std::shared_ptr<const Config> config)
    : parts_(parts), config_(std::move(config)) {
  follow_socket();
}

void DockerLeftovers::reconfigure(std::shared_ptr<const Config> config) {
  config_ = std::move(config);
  if (wanted_socket() != socket_) {
    turn_off();
    return follow_socket();
  }
  if (objects_) objects_->reconfigure(config_);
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
  watch_ =
      std::make_unique<docker::SocketWatch>(parts_.loop, socket_, [this] { socket_changed(); });
  socket_changed();
}

// An earlier daemon's attributions are taken over even while the Engine is away.
void DockerLeftovers::socket_changed() {
  if (!hook_ && !watch_->exists() && !docker::Hook::pinned(parts_.tracker)) return;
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
  auto hook = docker::Hook::attach(parts_.tracker, parts_.inspector, socket_);
  if (!hook) return hook.error();
  hook_ = std::move(*hook);
  if (auto loaded = HttpClient::load(); !loaded) return loaded;
  objects_ = std::make_unique<docker::ObjectTracker>(
      parts_.loop,
      docker::Surroundings{*hook_, listing_, parts_.events, parts_.restraints, config_});
  auto doorbell = parts_.loop.watch(hook_->doorbell_fd(), EPOLLIN, Urgency::kNormal,
                                    [this](uint32_t) { drain(); });
  if (!doorbell) return doorbell.error();
  on_doorbell_ = std::move(*doorbell);
  rescan();
  return {};
}

void DockerLeftovers::turn_off() {
  const bool was_on = hook_ || docker::Hook::pinned(parts_.tracker);
  on_doorbell_.reset();
  objects_.reset();
  hook_.reset();
  if (was_on) docker::Hook::remove(parts_.tracker, parts_.inspector);
}

void DockerLeftovers::drain() {
  for (const uint64_t key : hook_->drain_doorbell()) {
    const auto request = hook_->find(key);
    if (request) objects_->take(*request);
    if (key == 0 || (request && request->created())) objects_->engine_is_up();
  }
}

void DockerLeftovers::process_changed(ProcessId id) {
  if (objects_) objects_->process_changed(id);
}

void DockerLeftovers::repair_pins() {
  if (const Result<> pinned = hook_ ? hook_->pin() : Result<>(); !pinned) {
    log::warning("{}", pinned.error().message);
  }
}

void DockerLeftovers::rescan() {
  if (!hook_) return;
  if (const auto requests = hook_->requests()) {
    for (const docker::Request& request : *requests) objects_->take(request);
  } else {
    log::warning("{}", requests.error().message);
  }
  hook_->heal();
  objects_->reconsider_all();
}

Feature DockerLeftovers::health() const {
  if (socket_.empty()) {
    return {"docker", "off",
            config_->docker_socket.empty() ? "docker_socket is empty" : "scope is pods"};
  }
  if (!failure_.empty()) return {"docker", "failed", failure_};
  if (!hook_) return {"docker", "off", watch_->absence() + " (docker_socket names another)"};
  std::string detail = "watching " + socket_;
  if (!watch_->exists()) {
    detail += "; " + watch_->absence();
  } else if (!objects_->problem().empty()) {
    detail += "; " + objects_->problem();
  }
  if (hook_->unrecorded() != 0) {
    detail += fmt::format("; {} not attributed, past the limit of {} for a client or {} in all",
                          hook_->unrecorded(), int{ORPHAN_DOCKER_REQUESTS_PER_CLIENT},
                          int{ORPHAN_DOCKER_REQUESTS});
  }
  return {"docker", "on", detail};
}

Result<Finding> DockerLeftovers::find(std::string_view id_or_name, uid_t asker) const {
  const auto entry = listing_.find(id_or_name, asker);
  if (!entry) return entry.error();
  return entry->finding;
}

Result<Finding> DockerLeftovers::reap(std::string_view id_or_name, uid_t asker) {
  if (!objects_) return Error{"Docker is not watched: " + health().detail, ENOENT};
  return objects_->reap(id_or_name, asker);
}

}  // namespace orphan

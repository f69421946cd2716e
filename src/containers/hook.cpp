#include "orphan/containers/hook.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <unordered_map>

#include "docker.skel.h"
#include "orphan/model/describe.h"
#include "orphan/sys/files.h"
#include "orphan/sys/log.h"
#include "orphan/sys/procfs.h"

namespace orphan::docker {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxCgroupBytes = size_t{64} << 10;
constexpr std::string_view kLink = "docker_link";

std::string pin_name(std::string_view name) {
  return fmt::format("{}_v{}", name, int{ORPHAN_DOCKER_LAYOUT});
}

// Of any layout.
std::vector<fs::path> own_pins(const Tracker& tracker) {
  std::vector<fs::path> pins;
  if (tracker.pins() == nullptr) return pins;
  std::error_code error;
  for (fs::directory_iterator it(tracker.pins()->path(), error), end; !error && it != end;
       it.increment(error)) {
    if (it->path().filename().string().starts_with("docker_")) pins.push_back(it->path());
  }
  return pins;
}

bool newer_layout_is_pinned(const Tracker& tracker) {
  const std::vector<fs::path> pins = own_pins(tracker);
  return std::any_of(pins.begin(), pins.end(), [](const fs::path& pin) {
    const std::string name = pin.filename();
    const size_t suffix = name.rfind("_v");
    return suffix != std::string::npos &&
           std::strtol(&name[suffix + 2], nullptr, 10) > ORPHAN_DOCKER_LAYOUT;
  });
}

std::array<bpf_map*, 3> stored_maps(const docker_bpf& object) {
  return {object.maps.docker_state, object.maps.docker_requests, object.maps.docker_streams};
}

uint64_t hash_path(const std::string& path) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(path.data()), path.size());
}

std::vector<Process> holders(const ProcessTable& table) {
  std::vector<Process> found;
  const auto scanned = table.for_each([&](const Process& process) {
    if (process.holds != 0) found.push_back(process);
  });
  if (!scanned) log::warning("{}", scanned.error().message);
  return found;
}

Error refusal(int code) {
  constexpr int kKernelNotSupported = 524;
  const char* cause = code == kKernelNotSupported ? "Not supported" : std::strerror(code);
  return {fmt::format("the kernel refused the hook on unix_stream_sendmsg: {} (it must allow "
                      "fentry programs, which on arm64 takes Linux 6.4)",
                      cause),
          code};
}

}  // namespace

Result<std::unique_ptr<Hook>> Hook::attach(Tracker& tracker, Inspector& inspector,
                                           const std::string& socket) {
  if (newer_layout_is_pinned(tracker)) {
    return Error{"a newer orphand pinned its Docker hook (run that version, or orphand --unpin)"};
  }
  std::unique_ptr<Hook> hook(new Hook(tracker, inspector, socket));
  if (auto loaded = hook->load(); !loaded) return loaded.error();
  if (auto pinned = hook->pin(); !pinned) return pinned.error();
  return hook;
}

bool Hook::pinned(const Tracker& tracker) {
  return !own_pins(tracker).empty();
}

void Hook::remove(Tracker& tracker, Inspector& inspector) {
  if (newer_layout_is_pinned(tracker)) return;
  // A link outlives its pin by a moment, in which it must take no further hold.
  if (const Pins* pins = tracker.pins()) {
    const uint32_t zero = 0;
    const orphan_docker_state blind{};
    bpf_map_update_elem(pins->get(pin_name("docker_state")).get(), &zero, &blind, BPF_ANY);
  }
  for (const fs::path& pin : own_pins(tracker)) ::unlink(pin.c_str());
  for (const Process& client : holders(tracker.table())) {
    for (uint32_t i = 0; i < client.holds; ++i) inspector.apply(ORPHAN_OP_RELEASE_HOLD, client.id);
  }
}

Hook::~Hook() {
  ring_buffer__free(doorbell_);
  if (state_ != nullptr) ::munmap(const_cast<orphan_docker_state*>(state_), sizeof(*state_));
  docker_bpf__destroy(object_);
}

bool Hook::reuse_pinned_maps() {
  const Pins* pins = tracker_.pins();
  if (pins == nullptr || !pins->get(pin_name(kLink))) return false;
  std::vector<std::pair<bpf_map*, UniqueFd>> found;
  for (bpf_map* map : stored_maps(*object_)) {
    found.emplace_back(map, pins->get(pin_name(bpf_map__name(map))));
    if (!found.back().second) return false;
  }
  const uint32_t zero = 0;
  orphan_docker_state state{};
  if (bpf_map_lookup_elem(found.front().second.get(), &zero, &state) != 0 ||
      state.configured_path != hash_path(socket_)) {
    return false;
  }
  for (const auto& [map, fd] : found) bpf_map__reuse_fd(map, fd.get());
  object_->rodata->generation = state.generation + 1;
  return true;
}

Result<> Hook::load() {
  object_ = docker_bpf__open();
  if (object_ == nullptr) return refusal(errno);
  bpf_map__reuse_fd(object_->maps.processes, bpf_map__fd(tracker_.map("processes")));
  bpf_map__reuse_fd(object_->maps.cells, bpf_map__fd(tracker_.map("cells")));
  if (!reuse_pinned_maps() && pinned(tracker_)) remove(tracker_, inspector_);
  const uint32_t generation = object_->rodata->generation;
  if (const int status = docker_bpf__load(object_); status != 0) return refusal(-status);

  void* memory = ::mmap(nullptr, sizeof(*state_), PROT_READ | PROT_WRITE, MAP_SHARED,
                        bpf_map__fd(object_->maps.docker_state), 0);
  if (memory == MAP_FAILED) return errno_error("cannot map the Docker hook's state");
  state_ = static_cast<orphan_docker_state*>(memory);
  const auto on_ring = [](void* self, void* data, size_t size) {
    if (size != sizeof(uint64_t)) return 0;
    static_cast<Hook*>(self)->rung_.push_back(*static_cast<uint64_t*>(data));
    return 0;
  };
  doorbell_ = ring_buffer__new(doorbell_fd(), on_ring, this, nullptr);
  if (doorbell_ == nullptr) return errno_error("cannot open the Docker hook's ring buffer");

  object_->links.orphand_docker = bpf_program__attach(object_->progs.orphand_docker);
  if (object_->links.orphand_docker == nullptr) return refusal(errno);
  state_->configured_path = hash_path(socket_);
  state_->generation = generation;
  return {};
}

Result<> Hook::pin() {
  const Pins* pins = tracker_.pins();
  if (pins == nullptr) return {};
  for (bpf_map* map : stored_maps(*object_)) {
    if (auto put = pins->put(pin_name(bpf_map__name(map)), bpf_map__fd(map)); !put) return put;
  }
  return pins->put(pin_name(kLink), bpf_link__fd(object_->links.orphand_docker));
}

// Connecting would do as well, but would start an Engine that systemd activates on demand.
Result<> Hook::aim() {
  const UniqueFd file(::open(socket_.c_str(), O_PATH | O_CLOEXEC));
  if (!file) return errno_error("cannot open " + socket_);
  const uint64_t descriptor = file.get();
  bpf_test_run_opts options;
  std::memset(&options, 0, sizeof(options));
  options.sz = sizeof(options);
  options.ctx_in = &descriptor;
  options.ctx_size_in = sizeof(descriptor);
  if (bpf_prog_test_run_opts(bpf_program__fd(object_->progs.aim), &options) != 0) {
    return errno_error("cannot point the hook at " + socket_);
  }
  return {};
}

int Hook::doorbell_fd() const {
  return bpf_map__fd(object_->maps.docker_doorbell);
}

std::vector<uint64_t> Hook::drain_doorbell() {
  ring_buffer__consume(doorbell_);
  return std::exchange(rung_, {});
}

std::optional<Request> Hook::find(uint64_t key) const {
  Request request{};
  if (bpf_map_lookup_elem(bpf_map__fd(object_->maps.docker_requests), &key, &request) != 0) {
    return std::nullopt;
  }
  return request;
}

Result<std::vector<Request>> Hook::requests() const {
  std::vector<uint64_t> keys(ORPHAN_DOCKER_REQUESTS);
  std::vector<Request> all(ORPHAN_DOCKER_REQUESTS);
  uint32_t count = ORPHAN_DOCKER_REQUESTS;
  uint64_t position = 0;
  const int status = bpf_map_lookup_batch(bpf_map__fd(object_->maps.docker_requests), nullptr,
                                          &position, keys.data(), all.data(), &count, nullptr);
  if (status != 0 && status != -ENOENT) {
    return errno_error("cannot read the Docker requests", -status);
  }
  all.resize(count);
  return all;
}

// The table is read first: a client that had ended by then can make no further request.
void Hook::heal() {
  const std::vector<Process> clients = holders(tracker_.table());
  const auto all = requests();
  if (!all) return;
  std::unordered_map<ProcessId, uint32_t> owned;
  for (const Request& request : *all) ++owned[request.client];
  for (const Process& client : clients) {
    for (uint32_t i = owned[client.id]; client.ended() && i < client.holds; ++i) {
      inspector_.apply(ORPHAN_OP_RELEASE_HOLD, client.id);
    }
  }
}

std::vector<Process> Hook::lineage(ProcessId client) const {
  const auto record = tracker_.table().find(client);
  if (!record) return {};
  std::vector<Process> line = tracker_.table().ancestors_of(*record);
  line.insert(line.begin(), *record);
  return line;
}

std::vector<std::string> Hook::cgroups(const Process& client) {
  if (client.ended()) return {};
  const auto text =
      reader_
          .read({{static_cast<pid_t>(client.pid), client.payer(), "cgroup", kMaxCgroupBytes}}, {},
                ProcReader::deadline_for(1))
          .front();
  if (!text || inspector_.presence(client) != ORPHAN_RUNNING) return {};
  return parse_cgroup_paths(*text);
}

// The folder goes on naming the process that it was opened for, whoever gets that pid next.
RenderReader::Reading Hook::read_render(const Process& client, WallTime unchanged_since) {
  UniqueFd folder(::open(fmt::format("/proc/{}", client.pid).c_str(), O_PATH | O_CLOEXEC));
  if (!folder || client.ended() || inspector_.presence(client) != ORPHAN_RUNNING) return {};
  return renders_.start(client, std::move(folder), unchanged_since);
}

void Hook::save(const Request& request) {
  bpf_map_update_elem(bpf_map__fd(object_->maps.docker_requests), &request.key, &request,
                      BPF_EXIST);
}

// In this order a crash leaks a hold, which heal() finds; in the other it would give back two.
void Hook::forget(const Request& request) {
  if (bpf_map_delete_elem(bpf_map__fd(object_->maps.docker_requests), &request.key) != 0) return;
  inspector_.apply(ORPHAN_OP_RELEASE_HOLD, request.client);
}

void Hook::await_engine() {
  state_->wake_after_ns = BootClock::now().time_since_epoch().count();
}

}  // namespace orphan::docker

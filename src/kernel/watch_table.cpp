#include "orphan/kernel/watch_table.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include <algorithm>

#include "orphan/sys/log.h"

namespace orphan {
namespace {

template <typename Value>
std::optional<Value> lookup(int fd, uint64_t key) {
  Value value{};
  return bpf_map_lookup_elem(fd, &key, &value) == 0 ? std::optional(value) : std::nullopt;
}

}  // namespace

WatchTable::WatchTable(Tracker& tracker)
    : tracker_(tracker),
      saved_fd_(bpf_map__fd(tracker.map("watches"))),
      tasks_fd_(bpf_map__fd(tracker.map("watched_tasks"))),
      ports_fd_(bpf_map__fd(tracker.map("watched_ports"))),
      commands_fd_(bpf_map__fd(tracker.map("watched_commands"))),
      ends_fd_(bpf_map__fd(tracker.map("reported_ends"))) {
  tracker_.state().watching_commands = 0;
  std::vector<ProcessId> ended;
  ProcessId id = 0;
  for (const void* after = nullptr; bpf_map_get_next_key(saved_fd_, after, &id) == 0; after = &id) {
    const std::optional<Process> process = tracker_.table().find(id);
    if (!process || process->ended()) ended.push_back(id);
  }
  for (const ProcessId gone : ended) bpf_map_delete_elem(saved_fd_, &gone);
}

WatchTable::~WatchTable() {
  tracker_.state().watching_commands = 0;
}

void WatchTable::watch(ProcessId id, Watch watch) {
  const auto [known, added] = watches_.try_emplace(id);
  if (added) {
    const orphan_watched_process counts{watch.root, 0};
    Result<> result = tracker_.count_connections(true);
    if (bpf_map_update_elem(tasks_fd_, &id, &counts, BPF_ANY) != 0) {
      result = errno_error("cannot note a watched process");
    }
    if (!result && !std::exchange(warned_, true)) {
      log::warning("{}; TCP connections between two looks go unseen", result.error().message);
    }
  }
  if (known->second != watch) replace(id, known->second, watch);
  known->second = std::move(watch);
}

std::optional<Watches::ReportedEnd> WatchTable::end_of(ProcessId id) const {
  const auto end = lookup<orphan_reported_end>(ends_fd_, id);
  if (!end) return std::nullopt;
  Ending ending = Ending::from_wait_status(end->status);
  ending.out_of_memory = end->out_of_memory != 0;
  return ReportedEnd{BootTime(Duration(end->end_ns)), ending, end->told_signal};
}

void WatchTable::unwatch(ProcessId id) {
  const auto known = watches_.extract(id);
  if (!known) return;
  replace(id, known.mapped(), {});
  bpf_map_delete_elem(tasks_fd_, &id);
  bpf_map_delete_elem(saved_fd_, &id);
}

void WatchTable::replace(ProcessId id, const Watch& before, const Watch& after) {
  const auto update = [&](Users& users, int fd, auto keys, const void* value) {
    for (const uint64_t key : after.*keys) {
      if (users[key].insert(id).second) bpf_map_update_elem(fd, &key, value, BPF_NOEXIST);
    }
    for (const uint64_t key : before.*keys) {
      if (std::binary_search((after.*keys).begin(), (after.*keys).end(), key)) continue;
      users[key].erase(id);
      if (!users[key].empty()) continue;
      users.erase(key);
      bpf_map_delete_elem(fd, &key);
    }
  };
  const orphan_watched_port port{after.root, 0, 0};
  const uint8_t present = 1;
  update(ports_, ports_fd_, &Watch::ports, &port);
  update(commands_, commands_fd_, &Watch::commands, &present);
  tracker_.state().watching_commands = commands_.empty() ? 0 : 1;
}

void WatchTable::add_counts(ProcessId id, Facts& facts) const {
  if (watches_.contains(id)) {
    const auto counts = lookup<orphan_watched_process>(tasks_fd_, id);
    facts.counters.connections = counts ? counts->connections : 0;
  }
  const auto count_clients = [&](Descriptor& file) {
    const uint64_t key = orphan_port_key(file.network, file.port);
    if (file.kind != ORPHAN_FILE_TCP_LISTENER || !ports_.contains(key)) return;
    const auto port = lookup<orphan_watched_port>(ports_fd_, key).value_or(orphan_watched_port{});
    // The side that connects is counted a moment before the side that accepts.
    file.offset = port.accepted - std::min(port.accepted, port.from_inside);
  };
  count_clients(facts.in);
  for (Descriptor& file : facts.others) count_clients(file);
}

std::vector<std::pair<ProcessId, ProcessId>> WatchTable::running(uint64_t command) const {
  std::vector<std::pair<ProcessId, ProcessId>> watched;
  if (const auto found = commands_.find(command); found != commands_.end()) {
    for (const ProcessId id : found->second) watched.emplace_back(id, watches_.at(id).root);
  }
  return watched;
}

void WatchTable::rest() {
  if (watches_.empty()) (void)tracker_.count_connections(false);
}

void WatchTable::save(ProcessId id, const orphan_watch& state) {
  bpf_map_update_elem(saved_fd_, &id, &state, BPF_ANY);
}

std::optional<orphan_watch> WatchTable::saved(ProcessId id) const {
  return lookup<orphan_watch>(saved_fd_, id);
}

}  // namespace orphan

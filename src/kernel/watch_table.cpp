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
      ends_fd_(bpf_map__fd(tracker.map("reported_ends"))),
      ports_{bpf_map__fd(tracker.map("watched_ports"))},
      addresses_{bpf_map__fd(tracker.map("watched_addresses"))},
      sockets_{bpf_map__fd(tracker.map("watched_sockets"))} {
  std::vector<ProcessId> ended;
  ProcessId id = 0;
  for (const void* after = nullptr; bpf_map_get_next_key(saved_fd_, after, &id) == 0; after = &id) {
    const std::optional<Process> process = tracker_.table().find(id);
    if (!process || process->ended()) ended.push_back(id);
  }
  for (const ProcessId gone : ended) bpf_map_delete_elem(saved_fd_, &gone);
}

void WatchTable::Detach::operator()(bpf_link* link) const {
  bpf_link__destroy(link);
}

bool WatchTable::attach(Link& link, const char* program) {
  if (!link) link.reset(bpf_program__attach(tracker_.program(program)));
  return link != nullptr;
}

void WatchTable::watch(ProcessId id, Watch watch) {
  const auto [known, added] = watches_.try_emplace(id);
  Entry& entry = known->second;
  if (!added && entry.watch == watch) return;

  bool counted = true;
  if (added) {
    const orphan_watched_process counts{watch.root, 0, 0, 0};
    counted = attach(on_connection_, "orphand_tcp") &&
              bpf_map_update_elem(tasks_fd_, &id, &counts, BPF_ANY) == 0;
    // Before Linux 6.3 these fail, and the sockets stay ORPHAN_FILE_UNCOUNTED.
    if (attach(on_send_, "orphand_send")) attach(on_receive_, "orphand_receive");
  }
  counted = replace(id, entry.watch, watch) && counted;
  entry.watch = std::move(watch);
  if (counted) return;
  entry.failed = true;
  if (!std::exchange(warned_, true)) {
    log::warning("cannot count the connections of a watched process; it is spared while it runs");
  }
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
  replace(id, known.mapped().watch, {});
  bpf_map_delete_elem(tasks_fd_, &id);
  bpf_map_delete_elem(saved_fd_, &id);
}

bool WatchTable::SharedKeys::replace(ProcessId id, const std::vector<uint64_t>& before,
                                     const std::vector<uint64_t>& after, const void* value) {
  bool complete = true;
  for (const uint64_t key : after) {
    if (users.contains(key) || bpf_map_update_elem(fd, &key, value, BPF_ANY) == 0) {
      users[key].insert(id);
    } else {
      complete = false;
    }
  }
  for (const uint64_t key : before) {
    const auto used = users.find(key);
    if (used == users.end() || std::ranges::binary_search(after, key)) continue;
    used->second.erase(id);
    if (!used->second.empty()) continue;
    users.erase(used);
    bpf_map_delete_elem(fd, &key);
  }
  return complete;
}

bool WatchTable::replace(ProcessId id, const Watch& before, const Watch& after) {
  const uint64_t zero = 0;
  sockets_.replace(id, before.sockets, after.sockets, &zero);
  addresses_.replace(id, before.addresses, after.addresses, &zero);
  // This program costs every system call on the machine a little, so it does not wait for a lull.
  if (addresses_.users.empty()) {
    on_failed_bind_.reset();
  } else {
    attach(on_failed_bind_, "orphand_bind");
  }
  const orphan_watched_port port{after.root, 0, 0};
  return ports_.replace(id, before.ports, after.ports, &port);
}

void WatchTable::add_counts(ProcessId id, Facts& facts) const {
  if (const auto known = watches_.find(id); known != watches_.end()) {
    const auto counts =
        lookup<orphan_watched_process>(tasks_fd_, id).value_or(orphan_watched_process{});
    facts.counters.connections = counts.connections;
    facts.counters.inner_connections = counts.inner_connections;
    facts.counters.empty_calls = counts.empty_calls;
    facts.watch_failed = known->second.failed;
  }
  const auto count = [&](Descriptor& file) {
    const uint64_t key = orphan_port_key(file.network, file.port);
    if (file.kind == ORPHAN_FILE_TCP_LISTENER && ports_.users.contains(key)) {
      const auto port = lookup<orphan_watched_port>(ports_.fd, key).value_or(orphan_watched_port{});
      // The side that connects is counted a moment before the side that accepts.
      file.offset = port.accepted - std::min(port.accepted, port.from_inside);
      file.size = port.from_inside;
    } else if (on_receive_ && facts.watched && sockets_.users.contains(file.identity)) {
      file.offset = lookup<uint64_t>(sockets_.fd, file.identity).value_or(0);
      file.flags &= ~ORPHAN_FILE_UNCOUNTED;
    }
  };
  for (Descriptor* standard : {&facts.in, &facts.out, &facts.err}) count(*standard);
  std::ranges::for_each(facts.others, count);
}

std::vector<std::pair<ProcessId, ProcessId>> WatchTable::listening_at(uint64_t address) const {
  std::vector<std::pair<ProcessId, ProcessId>> watched;
  if (const auto found = addresses_.users.find(address); found != addresses_.users.end()) {
    for (const ProcessId id : found->second) watched.emplace_back(id, watches_.at(id).watch.root);
  }
  return watched;
}

void WatchTable::rest() {
  if (!watches_.empty()) return;
  for (Link* link : {&on_connection_, &on_send_, &on_receive_}) link->reset();
}

void WatchTable::save(ProcessId id, const orphan_watch& state) {
  bpf_map_update_elem(saved_fd_, &id, &state, BPF_ANY);
}

std::optional<orphan_watch> WatchTable::saved(ProcessId id) const {
  return lookup<orphan_watch>(saved_fd_, id);
}

}  // namespace orphan

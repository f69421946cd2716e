#include "orphan/evidence/descendants.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "orphan/sys/files.h"

namespace orphan {
namespace {

constexpr pid_t kPidsProbed = 8;

void count_children(Descendants::Entry& entry) {
  entry.process.refs = entry.children.size() + (entry.process.ended() ? 0 : ORPHAN_ALIVE);
}

orphan_presence update(Descendants::Entry& entry, const ProcStat* stat) {
  Process& process = entry.process;
  const bool there = stat != nullptr && Descendants::id_of(*stat) == process.id;
  if (!there || stat->ended()) {
    if (!process.ended()) process.end_ns = BootClock::now().time_since_epoch().count();
    count_children(entry);
    return there ? ORPHAN_ZOMBIE : ORPHAN_GONE;
  }
  if (stat->image != 0 && std::exchange(entry.image, stat->image) != stat->image) {
    ++process.exec_count;
  }
  process.flags = 0;
  if (stat->execed) process.flags |= ORPHAN_EXECED;
  if (stat->name == "orphand") process.flags |= ORPHAN_ORPHAND;
  process.command_length = stat->name.copy(process.command, sizeof process.command);
  entry.stat = *stat;
  return ORPHAN_RUNNING;
}

// Every process, by its parent.
std::multimap<pid_t, ProcStat> read_all() {
  std::map<pid_t, ProcStat> all;
  for (const pid_t pid : numbered_entries("/proc")) {
    if (auto stat = read_stat(pid)) all.emplace(pid, std::move(*stat));
  }
  std::multimap<pid_t, ProcStat> by_parent;
  for (const auto& [pid, stat] : all) {
    // If its parent ended during the scan, it has another by now.
    const auto parent = all.find(stat.parent);
    const bool moved = stat.parent != 0 && (parent == all.end() || parent->second.ended());
    const ProcStat fresh = moved ? read_stat(pid).value_or(stat) : stat;
    by_parent.emplace(fresh.parent, fresh);
  }
  return by_parent;
}

}  // namespace

Collected collect_ended_children() {
  Collected collected;
  pid_t pid = 0;
  while ((pid = ::waitpid(-1, nullptr, WNOHANG | __WALL)) > 0) collected.any = true;
  collected.more = pid == 0;
  return collected;
}

Descendants::Descendants(const Process& root) : self_(::getpid()) {
  Process& process = entries_[kRoot].process = root;
  process.id = kRoot;
}

Descendants::Descendants(const Process& root, const std::vector<ProcStat>& tops) {
  Entry& entry = entries_[kRoot];
  entry.process = root;
  entry.process.id = kRoot;
  for (const ProcStat& top : tops) adopt(top, entry);
}

Descendants::Entry* Descendants::find(ProcessId id) {
  const auto found = entries_.find(id);
  return found == entries_.end() ? nullptr : &found->second;
}

// Null unless that is surely one of ours. The parent is read after the child, so its pid cannot
// have been a stranger's when the child named it.
Descendants::Entry* Descendants::parent_of(const ProcStat& stat) {
  if (stat.parent == self_) return find(kRoot);
  const auto known = by_pid_.find(stat.parent);
  if (known == by_pid_.end() || refresh(known->second) == ORPHAN_GONE) return nullptr;
  Entry* parent = find(known->second);
  return parent->stat.start_ticks <= stat.start_ticks ? parent : nullptr;
}

Descendants::Entry* Descendants::adopt(const ProcStat& stat, Entry& parent) {
  const ProcessId id = by_pid_[stat.pid] = id_of(stat);
  Entry& entry = entries_[id];
  Process& process = entry.process;
  process.id = id;
  process.parent = parent.process.id;
  process.pid = process.inner_pid = stat.pid;
  process.start_ns = std::max<int64_t>(stat.started_at().time_since_epoch().count(), 0);
  process.uid = process.parent_uid = entries_.at(kRoot).process.uid;
  // So that forks of one program agree, and those of two mostly do not.
  process.exec_count = stat.image >> 56;
  entry.image = stat.image;
  update(entry, &stat);
  count_children(entry);
  parent.process.child_hints[parent.children.size() % ORPHAN_CHILD_HINTS] = id;
  parent.children.push_back(id);
  count_children(parent);
  return &entry;
}

bool Descendants::scan() {
  collect_ended_children();
  const std::multimap<pid_t, ProcStat> by_parent = read_all();
  bool complete = true;
  std::vector<pid_t> pending;
  if (self_) {
    pending = {*self_};
  } else {
    for (const Entry* entry : live()) pending.push_back(entry->stat.pid);
  }
  // Bounded, because reused pids could make a ring of what is no snapshot.
  for (size_t next = 0; next < pending.size() && next <= by_parent.size(); ++next) {
    for (auto [child, end] = by_parent.equal_range(pending[next]); child != end; ++child) {
      const ProcStat& stat = child->second;
      if (stat.ended()) continue;
      const bool known = find(id_of(stat)) != nullptr;
      if (!known) {
        Entry* parent = parent_of(stat);
        complete = complete && parent != nullptr;
        if (parent == nullptr) continue;
        adopt(stat, *parent);
      }
      if (self_ || !known) pending.push_back(stat.pid);
    }
  }
  for (Entry* entry : live()) refresh(entry->process.id);
  probe();
  prune();
  // One that ended meanwhile may have forked first.
  return !collect_ended_children().any && complete;
}

void Descendants::probe() {
  const auto load = read_file("/proc/loadavg");
  if (!load) return;
  const pid_t last = std::atoi(load->c_str() + (load->rfind(' ') + 1));
  // The numbers wrap around.
  const pid_t first = std::max(last < probed_ ? 0 : probed_, last - kPidsProbed) + 1;
  for (pid_t pid = first; pid <= last; ++pid) {
    const std::optional<ProcStat> stat = read_stat(pid);
    // A pid is given out before its fork is complete.
    if (stat || pid != last) probed_ = pid;
    if (!stat || stat->is_thread || stat->ended() || find(id_of(*stat)) != nullptr) continue;
    if (Entry* parent = parent_of(*stat)) adopt(*stat, *parent);
  }
}

orphan_presence Descendants::refresh(ProcessId id) {
  if (id == kRoot) return ORPHAN_GONE;
  const auto pid = static_cast<pid_t>(id & ((uint64_t{1} << ORPHAN_PID_BITS) - 1));
  const std::optional<ProcStat> stat = read_stat(pid);
  if (Entry* entry = find(id)) return update(*entry, stat ? &*stat : nullptr);
  return stat && id_of(*stat) == id ? ORPHAN_ZOMBIE : ORPHAN_GONE;
}

std::vector<Descendants::Entry*> Descendants::in_order() {
  std::vector<Entry*> all = {find(kRoot)};
  for (size_t next = 0; next < all.size(); ++next) {
    for (const ProcessId child : all[next]->children) all.push_back(find(child));
  }
  return all;
}

std::vector<Descendants::Entry*> Descendants::live() {
  std::vector<Entry*> all = in_order();
  std::erase_if(all, [](const Entry* entry) { return entry->process.ended(); });
  return all;
}

void Descendants::prune() {
  const std::vector<Entry*> all = in_order();
  for (auto next = all.rbegin(); next != all.rend(); ++next) {
    Entry& entry = **next;
    std::erase_if(entry.children, [&](ProcessId child) { return !entries_.contains(child); });
    count_children(entry);
    const ProcessId id = entry.process.id;
    if (entry.process.refs == 0 && id != kRoot) entries_.erase(id);
  }
}

}  // namespace orphan

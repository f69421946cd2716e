#include "orphan/evidence/proc_table.h"

#include <dirent.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "orphan/sys/fd.h"
#include "orphan/sys/files.h"
#include "orphan/sys/procfs.h"

namespace orphan {
namespace {

constexpr pid_t kPidsProbed = 8;
constexpr ProcessId kStandIn = uint64_t{1} << 63;  // No start time reaches this bit.

// So a smaller id is an older process.
ProcessId id_of(const ProcStat& stat) {
  return stat.start_ticks << ORPHAN_PID_BITS | static_cast<uint64_t>(stat.pid);
}

void count_references(ProcTable::Entry& entry) {
  entry.process.refs = entry.children.size() + (entry.process.ended() ? 0 : ORPHAN_ALIVE);
}

// `stat` is of whichever process has its pid now, if any does.
orphan_presence update_entry(ProcTable::Entry& entry, const std::optional<ProcStat>& stat) {
  Process& process = entry.process;
  const bool there = stat && id_of(*stat) == process.id;
  if (!there || stat->ended()) {
    if (!process.ended()) process.end_ns = BootClock::now().time_since_epoch().count();
    count_references(entry);
    return there ? ORPHAN_ZOMBIE : ORPHAN_GONE;
  }
  if (stat->image != 0 && std::exchange(entry.image, stat->image) != stat->image) {
    ++process.exec_count;
    process.flags |= ORPHAN_UNDESCRIBED;
    entry.opt_out_in_memory.reset();
  }
  if (process.has(ORPHAN_UNDESCRIBED)) {
    process.command_length = stat->name.copy(process.command, sizeof process.command);
  }
  process.flags &= ~ORPHAN_ORPHAND;
  if (stat->name == "orphand") process.flags |= ORPHAN_ORPHAND;
  if (stat->execed) process.flags |= ORPHAN_EXECED;
  process.sid = stat->sid;
  entry.stat = *stat;
  entry.running_at = BootClock::now();
  return ORPHAN_RUNNING;
}

std::string read_cgroups(pid_t pid) {
  const auto text = read_file(fmt::format("/proc/{}/cgroup", pid));
  return text ? *text : "";
}

// A service, or a scope that `systemd-run` made.
bool is_own_unit(std::string_view cgroups) {
  const auto is_run_scope = [](std::string_view path) {
    return path.ends_with(".scope") && path.substr(path.rfind('/')).starts_with("/run-");
  };
  return in_systemd_service(cgroups) ||
         std::ranges::any_of(parse_cgroup_paths(cgroups), is_run_scope);
}

// A container's small init starts one program, and ends with it.
bool starts_one_program(const ProcStat& init) {
  constexpr std::array<std::string_view, 5> kInits = {"tini", "tini-static", "docker-init",
                                                      "dumb-init", "catatonit"};
  return std::ranges::count(kInits, init.name) > 0;
}

}  // namespace

Collected collect_ended_children() {
  Collected collected;
  pid_t pid = 0;
  while ((pid = ::waitpid(-1, nullptr, WNOHANG | __WALL)) > 0) collected.any = true;
  collected.more = pid == 0;
  return collected;
}

ProcTable::ProcTable(const Process& command) : below_command_(true) {
  Process& process = entries_[kCommand].process = command;
  process.id = kCommand;
}

uint32_t ProcTable::cgroups_of(std::string_view text) {
  return static_cast<uint32_t>(std::hash<std::string_view>{}(text));
}

ProcTable::Entry* ProcTable::find(ProcessId id) {
  const auto found = entries_.find(id);
  return found == entries_.end() ? nullptr : &found->second;
}

ProcTable::Entry* ProcTable::find_live(pid_t pid) {
  const auto listed = listed_.find(pid);
  Entry* entry = listed == listed_.end() ? nullptr : find(listed->second.id);
  return entry != nullptr && !entry->process.ended() ? entry : nullptr;
}

std::vector<ProcTable::Entry*> ProcTable::live() {
  std::vector<Entry*> all;
  for (auto& [id, entry] : entries_) {
    if (!entry.process.ended()) all.push_back(&entry);
  }
  std::ranges::sort(all, {}, [](const Entry* entry) { return entry->process.id; });
  return all;
}

std::vector<ProcTable::Entry*> ProcTable::live_from(ProcessId top) {
  std::vector<Entry*> all;
  if (Entry* entry = find(top)) all.push_back(entry);
  for (size_t next = 0; next < all.size(); ++next) {
    for (const ProcessId child : all[next]->children) all.push_back(find(child));
  }
  std::erase_if(all, [](const Entry* entry) { return entry->process.ended(); });
  return all;
}

bool ProcTable::is_orphan(const Entry& entry) {
  const Entry* parent = find(entry.process.parent);
  return !entry.process.ended() && parent != nullptr && parent->process.ended();
}

orphan_presence ProcTable::refresh(ProcessId id) {
  if (id == kCommand || (id & kStandIn) != 0) return ORPHAN_GONE;
  const std::optional<ProcStat> stat =
      read_stat(static_cast<pid_t>(id & ((uint64_t{1} << ORPHAN_PID_BITS) - 1)));
  if (Entry* entry = find(id)) return update_entry(*entry, stat);
  return stat && id_of(*stat) == id ? ORPHAN_ZOMBIE : ORPHAN_GONE;
}

ProcTable::Newcomers ProcTable::list_newcomers() {
  Newcomers newcomers;
  std::unordered_map<pid_t, Listed> before = std::exchange(listed_, {});
  listed_.reserve(before.size());
  const Owned<DIR, closedir> listing(::opendir("/proc"));
  while (const dirent* file = listing ? ::readdir(listing.get()) : nullptr) {
    const pid_t pid = std::atoi(file->d_name);
    if (pid <= 0) continue;
    const auto known = before.find(pid);
    if (known != before.end() && known->second.inode == file->d_ino) {
      listed_.insert(before.extract(known));
      continue;
    }
    std::optional<ProcStat> stat = read_stat(pid);
    if (!stat || (below_command_ && stat->ended())) continue;
    // The inode number also changes when the kernel drops the directory from its cache.
    const bool in_table = find(id_of(*stat)) != nullptr;
    listed_[pid] = {file->d_ino, in_table ? id_of(*stat) : 0};
    if (!in_table && !stat->ended()) newcomers.emplace(pid, std::move(*stat));
  }
  for (const auto& [pid, gone] : before) {
    if (find(gone.id) != nullptr) refresh(gone.id);
  }
  return newcomers;
}

bool ProcTable::scan() {
  if (below_command_) collect_ended_children();
  const BootTime began = BootClock::now();
  ++scans_;
  oldest_by_cgroups_.clear();
  Newcomers newcomers = list_newcomers();
  std::vector<pid_t> by_age;
  by_age.reserve(newcomers.size());
  for (const auto& [pid, stat] : newcomers) by_age.push_back(pid);
  std::ranges::sort(by_age, {}, [&](pid_t pid) { return id_of(newcomers.at(pid)); });

  bool complete = true;
  for (const pid_t first : by_age) {
    // A parent comes first by age too, unless the pids wrapped around within one clock tick.
    std::vector<ProcStat> line;
    for (auto next = newcomers.extract(first); next; next = newcomers.extract(line.back().parent)) {
      line.push_back(std::move(next.mapped()));
    }
    for (; !line.empty(); line.pop_back()) {
      if (admit(line.back())) continue;
      // Its parent ended during the scan, so it has another by now.
      const std::optional<ProcStat> moved = read_stat(line.back().pid);
      if (moved && !moved->ended() && admit(*moved)) continue;
      listed_.erase(line.back().pid);
      complete = false;
    }
  }
  if (below_command_) probe();
  prune();
  last_scan_ = began;
  // One that ended meanwhile may have forked first.
  return !below_command_ || (!collect_ended_children().any && complete);
}

void ProcTable::probe() {
  const auto load = read_file("/proc/loadavg");
  if (!load) return;
  const pid_t last = std::atoi(load->c_str() + (load->rfind(' ') + 1));
  // The numbers wrap around.
  const pid_t first = std::max(last < probed_ ? 0 : probed_, last - kPidsProbed) + 1;
  for (pid_t pid = first; pid <= last; ++pid) {
    const std::optional<ProcStat> stat = read_stat(pid);
    // A pid is given out before its fork is complete.
    if (stat || pid != last) probed_ = pid;
    if (stat && !stat->is_thread && !stat->ended() && find(id_of(*stat)) == nullptr) admit(*stat);
  }
}

// Whether the parent that `stat` names is either `parent` or surely none of the table's.
bool ProcTable::is_parent_certain(const ProcStat& stat, Entry* parent) {
  if (parent != nullptr) {
    // Read after the child, so that its pid cannot have been a stranger's when the child named it.
    if (below_command_ && refresh(parent->process.id) == ORPHAN_GONE) return false;
    return parent->stat.start_ticks <= stat.start_ticks;
  }
  if (stat.parent == 0 || stat.parent == ::getpid()) return true;
  const auto listed = listed_.find(stat.parent);
  if (below_command_ && listed != listed_.end() && listed->second.id == 0) return true;
  // Under `hidepid` a parent can be out of sight without having ended.
  return !read_stat(stat.parent) && read_stat(stat.pid).value_or(ProcStat()).parent == stat.parent;
}

// Returns false if it cannot be placed yet.
bool ProcTable::admit(const ProcStat& stat) {
  Entry* parent = find_live(stat.parent);
  if (!is_parent_certain(stat, parent)) return false;
  if (parent != nullptr) parent->running_at = std::max(parent->running_at, stat.started_at());
  if (below_command_) {
    if (stat.parent == ::getpid()) parent = find(kCommand);
    if (parent == nullptr) return true;
    pids_seen_.insert(stat.pid);
  } else if (seems_adopted(stat, parent)) {
    if (Entry* stand_in = stand_in_for(stat, parent)) parent = stand_in;
  }

  const ProcessId id = listed_[stat.pid].id = id_of(stat);
  Entry& entry = entries_[id];
  Process& process = entry.process;
  process.id = id;
  process.pid = process.inner_pid = stat.pid;
  process.start_ns = std::max<int64_t>(stat.started_at().time_since_epoch().count(), 0);
  process.uid = process.parent_uid = ::geteuid();
  process.flags = ORPHAN_UNDESCRIBED;
  if (!below_command_) process.flags |= ORPHAN_ADOPTED | ORPHAN_FROM_PROC;
  // So that forks of one program agree, and those of two mostly do not.
  process.exec_count = stat.image >> 56;
  entry.image = stat.image;
  update_entry(entry, stat);
  move_below(entry, parent);
  return true;
}

// /proc does not say who is a subreaper. But a child starts in its parent's POSIX session, and can
// leave that only to lead a new one.
bool ProcTable::seems_adopted(const ProcStat& stat, const Entry* parent) {
  if (parent == nullptr) return stat.parent == 1;
  if (stat.parent == 1) return !starts_one_program(parent->stat) || !parent->children.empty();
  return stat.sid == stat.pid ? parent->stat.name == "systemd" : parent->stat.sid != stat.sid;
}

bool ProcTable::is_oldest_in_cgroup(const ProcStat& stat, uint32_t cgroups) {
  if (oldest_by_cgroups_.empty()) {
    for (Entry* other : live()) {
      uint32_t& known = other->process.cgroups;
      if (known == 0) known = cgroups_of(read_cgroups(other->stat.pid));
      oldest_by_cgroups_.try_emplace(known, other->process.id);
    }
  }
  return oldest_by_cgroups_.try_emplace(cgroups, id_of(stat)).first->second >= id_of(stat);
}

// Null if `parent` is its launcher after all.
ProcTable::Entry* ProcTable::stand_in_for(const ProcStat& stat, const Entry* parent) {
  const std::string text = read_cgroups(stat.pid);
  const uint32_t cgroups = cgroups_of(text);
  // What systemd started in a unit is older than all that came of it.
  if (is_own_unit(text) && is_oldest_in_cgroup(stat, cgroups)) return nullptr;
  // The orphans of one POSIX session share a stand-in, so that the pipes between them are seen.
  // A later scan's get another, so that a pause or a dry run that is over does not hold them back.
  const ProcessId id = kStandIn | uint64_t{cgroups + scans_} << ORPHAN_PID_BITS | stat.sid;
  Entry& stand_in = add_stand_in(id, stat, cgroups);
  // Then init may be its real launcher, and a rule about that program's children has to hold.
  const bool may_be_inits = parent != nullptr && parent->stat.name != "systemd" &&
                            (parent->stat.sid == stat.sid || stat.sid == stat.pid);
  if (may_be_inits && stand_in.process.command_length == 0) {
    const auto command = read_file(fmt::format("/proc/{}/cmdline", stat.parent));
    Process& process = stand_in.process;
    if (command) process.command_length = command->copy(process.command, sizeof process.command);
  }
  return &stand_in;
}

ProcTable::Entry& ProcTable::add_stand_in(ProcessId id, const ProcStat& orphan, uint32_t cgroups) {
  const auto [entry, added] = entries_.try_emplace(id);
  Process& process = entry->second.process;
  if (!added) return entry->second;
  process.id = id;
  // It was running when it forked the orphan, which the last scan did not find.
  const BootTime forked = std::clamp(last_scan_, orphan.started_at(), orphan.started_before());
  entry->second.running_at = forked;
  process.end_ns = std::max<int64_t>(forked.time_since_epoch().count(), 1);
  process.flags = ORPHAN_UNDESCRIBED;
  process.uid = process.parent_uid = ::geteuid();
  process.sid = orphan.sid;
  process.cgroups = cgroups;
  return entry->second;
}

void ProcTable::set_launcher(Entry& entry, const Root& launcher) {
  const ProcessId id = kStandIn | kStandIn >> 1 | launcher.who.id;
  Entry& stand_in = add_stand_in(id, entry.stat, cgroups_of(read_cgroups(entry.stat.pid)));
  stand_in.known_as = launcher;
  std::string raw;
  for (const std::string& word : launcher.who.command) raw += word + '\0';
  Process& process = stand_in.process;
  process.pid = launcher.who.pid;
  process.command_length = raw.copy(process.command, sizeof process.command);
  if (!raw.empty()) process.flags = ORPHAN_EXECED;
  if (launcher.who.command_cut || raw.size() > sizeof process.command) {
    process.flags |= ORPHAN_COMMAND_CUT;
  }
  move_below(entry, &stand_in);
}

void ProcTable::move_below(Entry& entry, Entry* parent) {
  const ProcessId id = entry.process.id;
  if (Entry* earlier = find(entry.process.parent)) {
    earlier->children.erase(id);
    count_references(*earlier);
  }
  count_references(entry);
  if (parent == nullptr) return;
  entry.process.parent = parent->process.id;
  parent->process.child_hints[parent->children.size() % ORPHAN_CHILD_HINTS] = id;
  parent->children.insert(id);
  count_references(*parent);
}

void ProcTable::prune() {
  std::vector<ProcessId> unused;
  for (const auto& [id, entry] : entries_) {
    if (entry.process.refs == 0) unused.push_back(id);
  }
  while (!unused.empty()) {
    const ProcessId id = unused.back();
    unused.pop_back();
    if (id == kCommand) continue;
    Entry& entry = entries_.at(id);
    const Entry* parent = find(entry.process.parent);
    move_below(entry, nullptr);
    if (parent != nullptr && parent->process.refs == 0) unused.push_back(parent->process.id);
    entries_.erase(id);
  }
}

}  // namespace orphan

#include "orphan/evidence/proc_survey.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <set>
#include <tuple>

#include "orphan/sys/files.h"

namespace orphan {
namespace {

bool is_older(const ProcStat& one, const ProcStat& other) {
  return std::tie(one.start_ticks, one.pid) < std::tie(other.start_ticks, other.pid);
}

std::string cgroups_of(pid_t pid) {
  const auto text = read_file(fmt::format("/proc/{}/cgroup", pid));
  return text ? *text : "";
}

bool in_own_scope(const Place& place) {
  return std::ranges::any_of(place.cgroups, [](std::string_view path) {
    return path.ends_with(".scope") && path.substr(path.rfind('/')).starts_with("/run-");
  });
}

}  // namespace

ProcSurvey::ProcSurvey() {
  for (const pid_t pid : numbered_entries("/proc")) {
    std::optional<ProcStat> stat = read_stat(pid);
    if (stat && !stat->ended()) all_.emplace(pid, std::move(*stat));
  }
}

const ProcStat* ProcSurvey::find(pid_t pid) const {
  const auto found = all_.find(pid);
  return found == all_.end() ? nullptr : &found->second;
}

// A container's small init starts one program, and ends with it.
bool ProcSurvey::is_main_child_of_init(const ProcStat& stat) const {
  constexpr std::array<std::string_view, 5> kInits = {"tini", "tini-static", "docker-init",
                                                      "dumb-init", "catatonit"};
  const ProcStat* init = find(1);
  if (init == nullptr || std::ranges::count(kInits, init->name) == 0) return false;
  return std::ranges::none_of(all_, [&](const auto& other) {
    return other.second.parent == 1 && is_older(other.second, stat);
  });
}

// /proc does not say who is a subreaper. But a child starts in its parent's POSIX session, and can
// leave that only to lead a new one.
bool ProcSurvey::seems_adopted(const ProcStat& stat) const {
  if (stat.sid == stat.pid) return false;
  if (stat.parent == 1) return !is_main_child_of_init(stat);
  const ProcStat* parent = find(stat.parent);
  return parent != nullptr && parent->sid != stat.sid;
}

std::vector<pid_t> ProcSurvey::strays() const {
  std::set<pid_t> above;
  for (const ProcStat* next = find(::getpid());
       next != nullptr && above.insert(next->pid).second;) {
    next = find(next->parent);
  }
  ProcFiles files;
  std::vector<pid_t> found;
  for (const auto& [pid, stat] : all_) {
    if (seems_adopted(stat) && !above.contains(pid) && files.stdout_is_dead(pid))
      found.push_back(pid);
  }
  return found;
}

std::vector<pid_t> ProcSurvey::neighbours_of(const std::vector<pid_t>& strays) const {
  std::multimap<pid_t, pid_t> children;
  for (const auto& [pid, stat] : all_) children.emplace(stat.parent, pid);
  ProcFiles files;
  const auto is_linked = [&](pid_t stray) {
    std::vector<pid_t> tree = {stray};
    for (size_t next = 0; next < std::min(tree.size(), all_.size()); ++next) {
      Facts facts;
      files.read(tree[next], facts);
      if (facts.find_descriptor(std::mem_fn(&Descriptor::has_peer)) != nullptr) return true;
      for (auto [child, end] = children.equal_range(tree[next]); child != end; ++child) {
        tree.push_back(child->second);
      }
    }
    return false;
  };
  std::set<pid_t> sessions;
  for (const pid_t stray : strays) {
    const pid_t sid = all_.at(stray).sid;
    if (!sessions.contains(sid) && is_linked(stray)) sessions.insert(sid);
  }
  const std::set<pid_t> known(strays.begin(), strays.end());
  std::vector<pid_t> found;
  for (const auto& [pid, stat] : all_) {
    if (sessions.contains(stat.sid) && !known.contains(pid) && seems_adopted(stat))
      found.push_back(pid);
  }
  return found;
}

bool ProcSurvey::is_oldest_in_cgroup(const ProcStat& stat) {
  if (oldest_by_cgroup_.empty()) {
    for (const auto& [pid, other] : all_) {
      const ProcStat*& oldest = oldest_by_cgroup_[cgroups_of(pid)];
      if (oldest == nullptr || is_older(other, *oldest)) oldest = &other;
    }
  }
  const auto oldest = oldest_by_cgroup_.find(cgroups_of(stat.pid));
  return oldest == oldest_by_cgroup_.end() || !is_older(*oldest->second, stat);
}

void ProcSurvey::follow(const std::vector<pid_t>& tops) {
  std::vector<ProcStat> stats;
  for (const pid_t pid : std::set(tops.begin(), tops.end())) stats.push_back(all_.at(pid));
  Process root{};
  root.end_ns = 1;
  table_.emplace(root, stats);
}

std::optional<Facts> ProcSurvey::read_facts(Descendants::Entry& entry, ProcFiles& files,
                                            Look& look) {
  // The files come first, so that the check of its identity vouches for them.
  Facts open;
  const std::optional<BootTime> used = files.read(entry.stat.pid, open);
  ProcSource source(table_.value(), reader_, {});
  std::optional<Facts> facts;
  // The first reading of a process in a PID namespace below ours corrects its record.
  for (int reading = 0; reading < 2 && (!facts || facts->may_clear); ++reading) {
    const Process process = entry.process;
    const Process* const wanted = &process;
    facts = std::move(source.facts({&wanted, 1}).front());
  }
  if (!facts) return facts;
  if (used) look.last_used[entry.process.id] = *used;

  const ProcStat& stat = entry.stat;
  facts->in = std::move(open.in);
  facts->out = std::move(open.out);
  facts->err = std::move(open.err);
  facts->others = std::move(open.others);
  if (facts->missing.empty()) facts->missing = std::move(open.missing);
  facts->counters = open.counters;
  facts->counters.cpu = stat.cpu + stat.cpu_of_children;
  facts->runnable = stat.state == 'R';
  facts->waits_for_disk = stat.state == 'D';
  facts->sid_leader = stat.sid == stat.pid;
  facts->ignores_hup = stat.ignores(SIGHUP);
  facts->ignores_term = stat.ignores(SIGTERM);
  facts->cgroup.hash = std::hash<std::string>{}(join_command(facts->place->cgroups));
  // systemd gives a service one socket to the journal for both, which dies if journald does.
  if (facts->place->in_service && facts->out.kind == ORPHAN_FILE_UNIX &&
      facts->out.identity == facts->err.identity) {
    facts->out.flags &= ~ORPHAN_FILE_DEAD;
  }
  return facts;
}

Process ProcSurvey::stand_in_for(const Descendants::Entry& top, const Facts& facts) {
  Process parent{};
  parent.id = Descendants::kRoot + top.process.pid;
  parent.end_ns = 1;
  parent.uid = parent.parent_uid = facts.uid;
  parent.sid = facts.sid;
  parent.cgroups = facts.cgroup.hash;
  // What systemd started in a unit is older than all that came of it.
  const Place& place = *facts.place;
  if ((place.in_service || in_own_scope(place)) && is_oldest_in_cgroup(top.stat)) {
    parent.flags |= ORPHAN_FROM_SYSTEMD;
    if (!place.in_service) ++parent.cgroups;
  }
  // Then init may be its real parent, and a rule about that program's children has to hold.
  const ProcStat* init = find(top.stat.parent);
  if (init != nullptr && init->sid == top.stat.sid) {
    const auto command = reader_.read({{init->pid, 0, "cmdline", ORPHAN_COMMAND_BYTES}}).front();
    parent.command_length = command.value_or("").copy(parent.command, sizeof parent.command);
  }
  return parent;
}

ProcSurvey::Look ProcSurvey::look() {
  Descendants& table = table_.value();
  table.scan();
  ProcFiles files;
  Look look;
  std::vector<MemberEvidence>& members = look.evidence.members;
  members.push_back({.process = table.find(Descendants::kRoot)->process});
  std::unordered_map<ProcessId, size_t> index;
  for (Descendants::Entry* entry : table.live()) {
    const bool is_top = entry->process.parent == Descendants::kRoot;
    if (!is_top && !index.contains(entry->process.parent)) continue;
    std::optional<Facts> facts = read_facts(*entry, files, look);
    if (!facts) continue;
    Process process = entry->process;
    process.flags |= ORPHAN_ADOPTED;
    if (is_top) {
      members.push_back({.process = stand_in_for(*entry, *facts)});
      // Only a shell gives a process both a terminal and a process group of its own.
      if (facts->out.kind == ORPHAN_FILE_TERMINAL && facts->pgid == process.pid) {
        process.flags |= ORPHAN_FROM_SHELL | ORPHAN_EXEC_OWN_GROUP;
      }
    }
    const size_t parent = is_top ? members.size() - 1 : index.at(process.parent);
    index[process.id] = members.size();
    members.push_back({process, parent, std::move(facts)});
  }
  return look;
}

}  // namespace orphan

#include "orphan/evidence/proc_source.h"

#include <fmt/format.h>
#include <unistd.h>

#include "orphan/kernel/opt_out.h"
#include "orphan/sys/files.h"
#include "orphan/sys/procfs.h"

namespace orphan {
namespace {

constexpr size_t kMaxBytes = size_t{8} << 20;  // More than exec accepts.

void note_missing(Facts& facts, const char* what, bool may_clear) {
  facts.missing = what;
  facts.may_clear = may_clear;
}

// /proc shows no memory under a leader that has exited, though other threads run on.
pid_t live_thread(const ProcStat& stat) {
  if (!stat.leader_ended()) return stat.pid;
  const std::vector<int> threads = numbered_entries(fmt::format("/proc/{}/task", stat.pid));
  return threads.empty() ? stat.pid : threads.back();
}

// As opposed to one that is exiting, whose files refuse everyone too.
bool hides_its_memory(pid_t pid, const ProcStat& stat) {
  const std::string path = fmt::format("/proc/{}/environ", pid);
  const auto opened = read_file(path, 0);
  return !opened && opened.error().code == EACCES && stat.rss_bytes != 0 && stat.state != 'R' &&
         stat.state != 'D';
}

}  // namespace

std::optional<Process> ProcSource::record(ProcessId id) const {
  // ForkStopper polls the root's record for new children.
  if (id == Descendants::kRoot) table_.probe();
  const Descendants::Entry* entry = table_.find(id);
  return entry != nullptr ? std::optional(entry->process) : std::nullopt;
}

ChildFinder::Children ProcSource::children_of(Process& parent) {
  if (!complete_) complete_ = table_.scan();
  const Descendants::Entry* entry = table_.find(parent.id);
  ChildFinder::Children children{{}, *complete_ && entry != nullptr};
  if (entry == nullptr) return children;
  parent = entry->process;
  for (const ProcessId id : entry->children) children.records.push_back(table_.find(id)->process);
  return children;
}

std::optional<Facts> ProcSource::brief_facts(const Process& process) {
  // These come first, so that the check of its identity vouches for them.
  const auto pid = static_cast<pid_t>(process.pid);
  const std::optional<ProcStatus> status = read_status(pid);
  const auto cgroups = read_file(fmt::format("/proc/{}/cgroup", pid));
  if (table_.refresh(process.id) != ORPHAN_RUNNING || !status) return std::nullopt;
  Descendants::Entry& entry = *table_.find(process.id);
  entry.process.uid = status->uid;

  Facts facts;
  facts.uid = status->uid;
  facts.euid = status->euid;
  facts.suid = status->suid;
  facts.sid = entry.stat.sid;
  facts.pgid = entry.stat.pgid;
  facts.rss_bytes = entry.stat.rss_bytes;
  const std::string places = cgroups ? *cgroups : "";
  facts.place = std::make_shared<Place>(
      Place{parse_cgroup_paths(places), in_systemd_service(places), entry.placement});
  if (status->inner_pid != 0) entry.process.inner_pid = status->inner_pid;
  // Without a mapped program it is in mid-exec or exiting, unless that is only hidden from us.
  const bool in_flux = entry.stat.image == 0 && entry.stat.rss_bytes == 0 &&
                       !entry.stat.leader_ended() && !process.signalled();
  if (in_flux || entry.process.exec_count != process.exec_count ||
      entry.process.inner_pid != process.inner_pid) {
    note_missing(facts, "it changed while it was being looked at", true);
  }
  return facts;
}

std::optional<Facts> ProcSource::full_facts(const Process& process) {
  const Descendants::Entry* entry = table_.find(process.id);
  if (entry == nullptr) return std::nullopt;
  const pid_t thread = live_thread(entry->stat);
  const bool mapped = entry->stat.image != 0 || entry->stat.leader_ended();
  const ProcReader::Contents files = reader_.read(
      {{thread, process.uid, "cmdline", kMaxBytes}, {thread, process.uid, "environ", kMaxBytes}});
  const std::optional<std::string>& command = files[0];
  const std::optional<std::string>& environment = files[1];
  std::optional<Facts> facts = brief_facts(process);
  if (!facts) return facts;
  facts->command = split_command(command.value_or(""));
  if (facts->command.empty()) facts->command = process.recorded_command();
  facts->opt_out = environment && opts_out(*environment);
  if (!permitted(::geteuid(), *facts)) return facts;  // Which is the better reason to give.

  if (!environment && hides_its_memory(thread, entry->stat)) {
    note_missing(*facts, "its environment may not be read, so it may have opted out", false);
  } else if (!command || command->empty() || !environment || !mapped) {
    note_missing(*facts, "its command line and environment could not be read", true);
  }
  return facts;
}

std::vector<std::optional<Facts>> ProcSource::facts(std::span<const Process* const> processes) {
  std::vector<std::optional<Facts>> all;
  all.reserve(processes.size());
  for (const Process* process : processes) all.push_back(full_facts(*process));
  return all;
}

orphan_presence ProcSource::presence(ProcessId id, uint64_t /*handle*/) {
  const orphan_presence seen = table_.refresh(id);
  if (seen != ORPHAN_ZOMBIE || !collect_ended_children().any) return seen;
  return table_.refresh(id);
}

bool ProcSource::runnable(ProcessId id, uint64_t /*handle*/) {
  return table_.refresh(id) == ORPHAN_RUNNING && table_.find(id)->stat.state == 'R';
}

bool ProcSource::apply(orphan_operation operation, ProcessId id, uint64_t value, uint64_t extra) {
  Descendants::Entry* entry = table_.find(id);
  if (entry == nullptr) return false;
  Process& process = entry->process;
  switch (operation) {
    case ORPHAN_OP_CONDEMN:
      entry->placement = veto_(static_cast<pid_t>(process.pid));
      if (entry->placement != Placement() || table_.refresh(id) != ORPHAN_RUNNING) return false;
      if (process.exec_count != extra) return false;
      if (!process.signalled()) process.signalled_ns = now().time_since_epoch().count();
      process.verdict = value;
      return true;
    case ORPHAN_OP_SET_VERDICT:
      process.verdict = value;
      process.signalled_ns = 0;
      return true;
    case ORPHAN_OP_SET_STOPPED:
      process.stopped = value;
      return !process.ended();
    default:
      return false;  // The rest is for a table that outlives its daemon.
  }
}

}  // namespace orphan

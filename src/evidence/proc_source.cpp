#include "orphan/evidence/proc_source.h"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>

#include "orphan/evidence/environment.h"
#include "orphan/evidence/proc_waits.h"
#include "orphan/kernel/opt_out.h"
#include "orphan/model/describe.h"
#include "orphan/rules/subject.h"
#include "orphan/sys/files.h"
#include "orphan/sys/keep_mark.h"
#include "orphan/sys/procfs.h"

namespace orphan {
namespace {

constexpr size_t kMostOfExec = size_t{8} << 20;  // More arguments and environment than it accepts.

void note_missing(Facts& facts, std::string what, bool may_clear) {
  if (!facts.missing.empty() && !facts.may_clear) return;
  facts.missing = std::move(what);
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
  const auto opened = read_file(fmt::format("/proc/{}/environ", pid), 0);
  return !opened && opened.error().code == EACCES && stat.rss_bytes != 0 && stat.state != 'R' &&
         stat.state != 'D';
}

// Only a shell gives a process both a terminal and a process group of its own.
bool seems_a_shell_job(const ProcStat& stat) {
  if (stat.pgid != stat.pid || stat.sid == stat.pid) return false;
  const std::string out = read_link(fmt::format("/proc/{}/fd/1", stat.pid));
  return out.starts_with("/dev/pts/") || out.starts_with("/dev/tty") || out == "/dev/console";
}

bool dies_of_sigterm(const ProcStat& stat) {
  if (stat.blocks(SIGTERM) || stat.ignores(SIGTERM) || stat.catches(SIGTERM)) return false;
  // A signal that it is waiting for shows as not blocked.
  const auto function = read_file(fmt::format("/proc/{}/wchan", stat.pid));
  return function && function->find("sigtimedwait") == std::string::npos;
}

void store_command(std::string_view raw, Process& process) {
  process.command_length = raw.copy(process.command, sizeof process.command);
  process.flags &= ~(ORPHAN_UNDESCRIBED | ORPHAN_COMMAND_CUT);
  if (raw.size() > sizeof process.command) process.flags |= ORPHAN_COMMAND_CUT;
}

}  // namespace

Result<> check_proc_is_own() {
  if (proc_is_own()) return {};
  return Error{"cannot see the processes: mount this PID namespace's own /proc"};
}

void ProcSource::set_rules(const Config& config) {
  config_ = config;
  rules_about_launchers_ = config;
  // The built-in ones are left out, since they would make every orphan unknown.
  rules_about_launchers_.for_each_rule([](Rule& rule) {
    const bool names_launcher = !rule.root.empty() || !rule.root_program.empty();
    if (rule.builtin || !names_launcher) rule.action = Action::kReap;
    if (rule.action != Action::kKeep) return;
    rule.root = rule.root_program = {};
    rule.on.reset();
  });
}

void ProcSource::scan() {
  files_.reset();
  scan_complete_ = table_.scan();
}

void ProcSource::forget() {
  scan_complete_.reset();
  files_.reset();
}

// Reads its stat again, and adds what a record has beyond that.
void ProcSource::update_record(ProcTable::Entry& entry) const {
  Process& process = entry.process;
  if (process.ended() || table_.refresh(process.id) != ORPHAN_RUNNING) return;
  if (table_.is_below_command() || !seems_a_shell_job(entry.stat)) {
    process.flags &= ~(ORPHAN_FROM_SHELL | ORPHAN_EXEC_OWN_GROUP);
  } else {
    process.flags |= ORPHAN_FROM_SHELL | ORPHAN_EXEC_OWN_GROUP;
  }
  if (std::exchange(entry.identified, true)) return;
  const std::optional<ProcStatus> status = read_status(entry.stat.pid);
  if (status && status->inner_pid != 0) process.inner_pid = status->inner_pid;
  const auto cgroups = read_file(fmt::format("/proc/{}/cgroup", process.pid));
  process.cgroups = ProcTable::cgroups_of(cgroups ? *cgroups : "");
}

void ProcSource::describe(ProcTable::Entry& entry) const {
  Process& process = entry.process;
  if (table_.refresh(process.id) != ORPHAN_RUNNING || !process.has(ORPHAN_UNDESCRIBED)) return;
  const uint8_t execs = process.exec_count;
  const auto command =
      reader_.read({{entry.stat.pid, process.uid, "cmdline", ORPHAN_COMMAND_BYTES + 1}}).front();
  update_record(entry);  // Which also shows that the command line was this process's.
  if (command && !command->empty() && !process.ended() && process.exec_count == execs) {
    store_command(*command, process);
  }
}

Root ProcSource::launcher_of(const ProcTable::Entry& entry) const {
  ProcTable::Entry* launcher = table_.find(entry.process.parent);
  if (launcher == nullptr) return {};
  if (launcher->known_as) return *launcher->known_as;
  if (launcher->stat.pid == 0) return {};
  describe(*launcher);
  Root root = root_of(launcher->process);
  root.ending = {};
  return root;
}

std::optional<Process> ProcSource::record(ProcessId id) const {
  // ForkStopper polls the command's record for new children.
  if (id == ProcTable::kCommand) table_.probe();
  ProcTable::Entry* entry = table_.find(id);
  if (entry == nullptr) return std::nullopt;
  // The rules may ask about the parent of a process that is reaped by hand.
  if (!table_.is_below_command() && entry->process.has(ORPHAN_UNDESCRIBED)) describe(*entry);
  return entry->process;
}

ChildFinder::Children ProcSource::children_of(Process& parent) {
  if (!scan_complete_) scan_complete_ = table_.scan();
  const ProcTable::Entry* entry = table_.find(parent.id);
  ChildFinder::Children children{{}, *scan_complete_ && entry != nullptr};
  if (entry == nullptr) return children;
  parent = entry->process;
  for (const ProcessId id : entry->children) {
    ProcTable::Entry& child = *table_.find(id);
    if (wanted_ && !wanted_(child.process)) continue;
    update_record(child);
    children.records.push_back(child.process);
    // A launcher that was seen too briefly to be read is placed as a stand-in would be.
    if (parent.ended() && parent.cgroups == 0) parent.cgroups = child.process.cgroups;
  }
  return children;
}

std::optional<Facts> ProcSource::brief_facts(const Process& process) {
  // These come first, so that the check of its identity vouches for them.
  const auto pid = static_cast<pid_t>(process.pid);
  const std::optional<ProcStatus> status = read_status(pid);
  const auto cgroups = read_file(fmt::format("/proc/{}/cgroup", pid));
  const bool kept = has_keep_mark(pid);
  if (table_.refresh(process.id) != ORPHAN_RUNNING || !status) return std::nullopt;
  ProcTable::Entry& entry = *table_.find(process.id);
  const ProcStat& stat = entry.stat;
  if (status->inner_pid != 0) entry.process.inner_pid = status->inner_pid;

  Facts facts;
  facts.kept = kept;
  facts.uid = status->uid;
  facts.euid = status->euid;
  facts.suid = status->suid;
  facts.sid = stat.sid;
  facts.pgid = stat.pgid;
  facts.sid_leader = stat.sid == stat.pid;
  facts.ignores_hup = stat.ignores(SIGHUP);
  facts.ignores_term = stat.ignores(SIGTERM);
  facts.is_self = pid == ::getpid() || (!table_.is_below_command() && stat.name == "orphand");
  facts.rss_bytes = stat.rss_bytes;
  facts.counters.cpu = stat.cpu + stat.cpu_of_children;
  facts.runnable = stat.state == 'R';
  facts.waits_for_disk = stat.state == 'D';
  const std::string places = cgroups ? *cgroups : "";
  facts.cgroup.hash = ProcTable::cgroups_of(places);
  facts.place = std::make_shared<Place>(
      Place{parse_cgroup_paths(places), in_systemd_service(places), entry.placement});
  // Without a mapped program it is in mid-exec or exiting, unless that is only hidden from us.
  const bool in_flux =
      stat.image == 0 && stat.rss_bytes == 0 && !stat.leader_ended() && !process.signalled();
  if (in_flux || entry.process.exec_count != process.exec_count ||
      entry.process.inner_pid != process.inner_pid) {
    note_missing(facts, "it changed while it was being looked at", true);
  }
  return facts;
}

void ProcSource::add_use(ProcTable::Entry& entry, Facts& facts) {
  const std::string missing = facts.missing;
  const bool may_clear = facts.may_clear;
  facts.dies_of_term = dies_of_sigterm(entry.stat);
  entry.last_used = files().read(entry.stat.pid, facts);
  read_script(entry.process, reader_, facts);
  if (!heeds_use_ && !config_.matches_holdings()) {
    facts.missing = missing;
    facts.may_clear = may_clear;
  }
  // systemd gives a service one socket to the journal for both, which dies if journald does.
  if (facts.place->in_service && facts.out.kind == ORPHAN_FILE_UNIX &&
      facts.out.identity == facts.err.identity) {
    facts.out.flags &= ~ORPHAN_FILE_DEAD;
  }
}

void ProcSource::add_opt_out(ProcTable::Entry& entry, pid_t thread,
                             const ProcReader::Contents& files, Facts& facts) {
  const std::optional<std::string>& command = files[0];
  const std::optional<std::string>& environment = files[1];
  facts.opt_out = environment && opts_out(*environment);
  if (facts.opt_out || facts.kept) return;
  const bool hidden = !environment && hides_its_memory(thread, entry.stat);
  const bool mapped = entry.stat.image != 0 || entry.stat.leader_ended();
  if (!hidden && (!command || command->empty() || !environment || !mapped)) {
    return note_missing(facts, "its command line and environment could not be read", true);
  }
  if (entry.judged_by_daemon) return;
  if (!hidden && !is_overwritten(*environment, *command, entry.stat)) return;

  // With a rule that keeps it anyway, that is the better reason to give.
  const Process launcher = record(entry.process.parent).value_or(Process{});
  const Command launcher_command = launcher.recorded_command();
  Subject subject = subject_of(launcher, launcher_command, entry.process, facts);
  subject.under_run = table_.is_below_command();
  if (apply_rules(config_, subject).action == Action::kKeep && launcher.ended()) return;
  if (hidden) {
    return note_missing(facts, "its environment may not be read, so it may have opted out", false);
  }
  const ProcTable::Entry* parent = table_.find(entry.process.parent);
  std::optional<bool>& found = entry.opt_out_in_memory;
  // A fork has its parent's environment.
  if (!found && parent != nullptr && parent->image == entry.image)
    found = parent->opt_out_in_memory;
  if (!found) found = opts_out_in_memory(thread);
  facts.opt_out = found.value_or(false);
  if (!found) {
    note_missing(facts, "it wrote a title over its environment, so it may have opted out", false);
  }
}

void ProcSource::check_launcher(const ProcTable::Entry& entry, Facts& facts) {
  const ProcTable::Entry* launcher = table_.find(entry.process.parent);
  if (table_.is_below_command() || entry.judged_by_daemon || facts.kept ||
      (launcher != nullptr && !launcher->process.has(ORPHAN_UNDESCRIBED))) {
    return;
  }
  const Ruling ruling =
      apply_rules(rules_about_launchers_, subject_of(Process{}, {}, entry.process, facts));
  if (ruling.action != Action::kKeep) return;
  note_missing(
      facts,
      fmt::format("its launcher is not known, so the rule \"{}\" may keep it", ruling.rule->name),
      false);
}

std::optional<Facts> ProcSource::full_facts(const Process& process) {
  ProcTable::Entry* entry = table_.find(process.id);
  if (entry == nullptr) return std::nullopt;
  const pid_t thread = live_thread(entry->stat);
  const ProcReader::Contents files = reader_.read({{thread, process.uid, "cmdline", kMostOfExec},
                                                   {thread, process.uid, "environ", kMostOfExec}});
  std::optional<Facts> facts = brief_facts(process);
  if (!facts) return facts;
  facts->command = split_command(files[0].value_or(""));
  if (facts->command.empty()) {
    facts->command = process.recorded_command();
  } else if (facts->missing.empty()) {
    store_command(*files[0], entry->process);
  }
  // That it is not permitted is the better reason to give.
  if (!permitted(::geteuid(), *facts)) return facts;

  add_use(*entry, *facts);
  add_opt_out(*entry, thread, files, *facts);
  check_launcher(*entry, *facts);
  // What was read last is this process's too only if it still has its pid.
  return table_.refresh(process.id) == ORPHAN_RUNNING ? facts : std::nullopt;
}

void ProcSource::add_facts(std::span<MemberEvidence* const> members) {
  for (MemberEvidence* member : members) member->facts = full_facts(member->process);
}

orphan_presence ProcSource::presence(ProcessId id, uint64_t /*handle*/) {
  const orphan_presence seen = table_.refresh(id);
  if (seen != ORPHAN_ZOMBIE || !table_.is_below_command()) return seen;
  return collect_ended_children().any ? table_.refresh(id) : seen;
}

bool ProcSource::runnable(ProcessId id, uint64_t /*handle*/) {
  return table_.refresh(id) == ORPHAN_RUNNING && table_.find(id)->stat.state == 'R';
}

bool ProcSource::apply(orphan_operation operation, ProcessId id, uint64_t value, uint64_t extra) {
  ProcTable::Entry* entry = table_.find(id);
  if (entry == nullptr) return false;
  Process& process = entry->process;
  switch (operation) {
    case ORPHAN_OP_CONDEMN:
      if (table_.refresh(id) != ORPHAN_RUNNING || process.exec_count != extra) return false;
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

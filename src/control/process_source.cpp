#include "orphan/control/process_source.h"

#include <linux/magic.h>
#include <unistd.h>

#include <algorithm>

#include "orphan/evidence/collector.h"
#include "orphan/evidence/holds_reader.h"
#include "orphan/evidence/kernel_source.h"
#include "orphan/judge/preview.h"
#include "orphan/view/grounds.h"

namespace orphan {
namespace {

std::vector<ProcessSource::Judged> verdicts_of(const Session& session,
                                               const std::vector<Step>& steps) {
  std::vector<ProcessSource::Judged> judged;
  judged.reserve(steps.size());
  for (const Step& step : steps) {
    judged.push_back({session.members[step.member].process.id, step.verdict.reason,
                      in_words(step.verdict.grounds, step.verdict.reason)});
  }
  return judged;
}

class KernelProcesses : public ProcessSource {
 public:
  KernelProcesses(const ProcessTable& table, VerdictNotes& notes, Gate& gate, Inspector inspector,
                  const Locator& locator, Viewpoint home)
      : table_(table),
        notes_(notes),
        gate_(gate),
        inspector_(inspector),
        locator_(locator),
        home_(home) {}

  Viewpoint home() const override { return home_; }
  Result<> for_each(const std::function<void(const Process&)>& visit) const override {
    return table_.for_each(visit);
  }
  std::optional<Process> record(ProcessId id) const override { return table_.find(id); }
  std::optional<Process> find(pid_t pid) override {
    if (!inspector_.apply(ORPHAN_OP_FIND_PID, 0, pid)) return std::nullopt;
    const std::optional<Process> found = table_.find(inspector_.slot().found);
    const bool same = found && static_cast<pid_t>(found->pid) == pid && !found->ended();
    return same ? found : std::nullopt;
  }
  std::vector<Process> children_of(const Process& parent) override {
    Process current = parent;
    return ChildFinder(table_).children_of(current).records;
  }
  std::optional<VerdictNotes::Entry> note(ProcessId id) const override { return notes_.find(id); }

  std::optional<QuickLook> quick_look(const Process& process, Viewpoint from) override {
    return inspector_.quick_look(process, from);
  }
  std::vector<std::optional<QuickLook>> read(std::span<const Process* const> processes,
                                             Viewpoint from) override {
    return reader().for_showing(processes, from);
  }

  PortUse port_use(const Process& process, uint16_t port) override {
    PortUse use = PortUse::kNone;
    inspector_.for_each_file(process, [&](const orphan_file& file) {
      if (file.kind < ORPHAN_FILE_TCP_LISTENER || file.port != port) return;
      use = std::max(use,
                     file.kind == ORPHAN_FILE_TCP_LISTENER ? PortUse::kListens : PortUse::kOwnEnd);
    });
    return use;
  }

  bool stdout_is_dead(const Process& process) override {
    bool dead = false;
    inspector_.for_each_file(process, [&](const orphan_file& file) {
      if (file.fd == STDOUT_FILENO) dead = (file.flags & ORPHAN_FILE_DEAD) != 0;
    });
    return dead;
  }

  std::vector<std::optional<Holds>> holds(std::span<const Process* const> processes,
                                          BootTime deadline, bool brief) override {
    std::vector<std::optional<Holds>> all(processes.size());
    std::vector<size_t> places;
    std::vector<HoldsReader::Target> targets;
    for (size_t i = 0; i < processes.size(); ++i) {
      if (brief && !may_hold_port_or_device(*processes[i])) continue;
      places.push_back(i);
      targets.push_back({static_cast<pid_t>(processes[i]->pid), processes[i]->payer()});
    }
    std::vector<Holds> found = HoldsReader(reader().reader()).read(targets, deadline, !brief);
    for (size_t i = 0; i < found.size(); ++i) {
      const size_t place = places[i];
      if (inspector_.presence(*processes[place]) == ORPHAN_RUNNING)
        all[place] = std::move(found[i]);
    }
    return all;
  }

  std::vector<Judged> abandoned(ProcessId root, std::span<const ProcessId> children,
                                const Config& config) override {
    KernelSource source(table_, inspector_, reader());
    std::optional<Evidence> evidence = collect(source, config, root);
    if (!evidence) return {};
    Session session = make_session(std::move(*evidence), config);
    return verdicts_of(session, would_take(session, children));
  }

  std::vector<Judged> preview(const Order& order, const Config& config) override {
    KernelSource source(table_, inspector_, reader());
    std::optional<Evidence> evidence = collect(source, config, order);
    if (!evidence || !evidence->members[1].facts) return {};
    Session session = make_session(std::move(*evidence), config);
    return verdicts_of(session, orphan::preview(session));
  }

  bool keep(ProcessId id) override {
    return gate_.keep([&] { return inspector_.apply(ORPHAN_OP_KEEP, id); });
  }
  bool unkeep(ProcessId id) override {
    const std::optional<Process> process = table_.find(id);
    if (!process || process->keep == 0) return process && !process->ended();
    // First, so that the note of its next verdict is not the one to go.
    if (process->reason() == Reason::kOptOut && !process->has(ORPHAN_OPT_OUT)) notes_.erase(id);
    return inspector_.apply(ORPHAN_OP_UNKEEP, id, static_cast<uint64_t>(Reason::kOptOut));
  }
  bool declare_run(ProcessId id, uid_t uid) override {
    return inspector_.apply(ORPHAN_OP_RUN, id, uid);
  }

 private:
  // The kernel side tells this at a fraction of what /proc costs.
  bool may_hold_port_or_device(const Process& process) {
    bool may = false;
    inspector_.for_each_file(process, [&](const orphan_file& file) {
      // A block device counts as a regular file, of the file system that /dev is on.
      const bool in_dev = file.kind == ORPHAN_FILE_REGULAR && file.file_system == TMPFS_MAGIC;
      may = may || in_dev || file.kind == ORPHAN_FILE_TCP_LISTENER ||
            file.kind == ORPHAN_FILE_INET || file.kind == ORPHAN_FILE_DEVICE ||
            file.kind == ORPHAN_FILE_FUSE || file.kind == ORPHAN_FILE_TERMINAL;
    });
    return may;
  }

  // Made on the thread that uses it, so that its own threads inherit that one's priority.
  FactReader& reader() { return reader_ ? *reader_ : reader_.emplace(inspector_, locator_); }

  const ProcessTable& table_;
  VerdictNotes& notes_;
  Gate& gate_;
  Inspector inspector_;
  const Locator& locator_;
  const Viewpoint home_;
  std::optional<FactReader> reader_;
};

}  // namespace

std::unique_ptr<ProcessSource> kernel_processes(const ProcessTable& table, VerdictNotes& notes,
                                                Gate& gate, Inspector inspector,
                                                const Locator& locator, Viewpoint home) {
  return std::make_unique<KernelProcesses>(table, notes, gate, inspector, locator, home);
}

}  // namespace orphan

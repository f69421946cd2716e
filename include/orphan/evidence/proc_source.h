// Evidence from /proc alone, for `run`, `clean`, `orphand --user` and the commands that have no
// daemon to ask. It needs no privilege and no BPF. For one thread.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "orphan/evidence/evidence_source.h"
#include "orphan/evidence/proc_files.h"
#include "orphan/evidence/proc_table.h"
#include "orphan/rules/config.h"
#include "orphan/sys/proc_reader.h"
#include "orphan/sys/result.h"

namespace orphan {

// Nothing here may be used unless this succeeds.
Result<> check_proc_is_own();

class ProcSource : public EvidenceSource {
 public:
  // The table's scope is the source's. The rules say which missing facts could hide a protection.
  ProcSource(ProcTable& table, const Config& config) : table_(table) { set_rules(config); }

  void set_rules(const Config& config);
  // For an order by hand, to which a process's use does not matter: open files that cannot be
  // examined then no longer make it `unknown`.
  void disregard_use() { heeds_use_ = false; }

  // Has children_of() leave out those that are not wanted. An empty function wants all.
  void narrow(std::function<bool(const Process&)> wanted) { wanted_ = std::move(wanted); }

  // Scans the table now. Until forget() it is not scanned again, so its entries stay where they
  // are.
  void scan();
  ProcTable& table() { return table_; }
  ProcReader& reader() { return reader_; }
  // Reads the process again, with its command line, so that it can be named once it has ended.
  void describe(ProcTable::Entry& entry) const;
  // With what a daemon has said of it, if it is a stand-in. /proc does not show how a process
  // ended.
  Root launcher_of(const ProcTable::Entry& entry) const;
  // Empty if it no longer runs.
  std::optional<Facts> full_facts(const Process& process);
  bool stdout_is_dead(pid_t pid) { return files().stdout_is_dead(pid); }

  BootTime now() const override { return BootClock::now(); }
  Duration suspended() const override { return BootClock::suspended(); }

  std::optional<Process> record(ProcessId id) const override;
  ChildFinder::Children children_of(Process& parent) override;
  void forget() override;

  void add_facts(std::span<MemberEvidence* const> members) override;
  std::optional<Facts> brief_facts(const Process& process) override;
  orphan_presence presence(ProcessId id, uint64_t handle) override;
  bool runnable(ProcessId id, uint64_t handle) override;
  bool apply(orphan_operation operation, ProcessId id, uint64_t value, uint64_t extra) override;

 private:
  ProcFiles& files() { return files_ ? *files_ : files_.emplace(); }
  void update_record(ProcTable::Entry& entry) const;
  void add_use(ProcTable::Entry& entry, Facts& facts);
  void add_opt_out(ProcTable::Entry& entry, pid_t thread, const ProcReader::Contents& files,
                   Facts& facts);
  void check_launcher(const ProcTable::Entry& entry, Facts& facts);

  ProcTable& table_;
  mutable ProcReader reader_;
  Config config_;
  Config rules_about_launchers_;  // The user's keep rules that name one, without that condition.
  bool heeds_use_ = !table_.is_below_command();
  std::function<bool(const Process&)> wanted_;
  // These serve until forget().
  std::optional<bool> scan_complete_;
  std::optional<ProcFiles> files_;
};

}  // namespace orphan

// What requests need to know about live processes, and to do to their records.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "orphan/judge/session.h"
#include "orphan/kernel/inspector.h"
#include "orphan/model/holds.h"
#include "orphan/reaper/gate.h"
#include "orphan/reaper/verdict_notes.h"

namespace orphan {

// For one thread at a time. It authorises nothing: its callers do.
class ProcessSource {
 public:
  using QuickLook = Inspector::QuickLook;
  enum class PortUse { kNone, kOwnEnd, kListens };
  struct Judged {
    ProcessId id = 0;
    Reason reason = Reason::kNone;
    std::string evidence;
  };

  virtual ~ProcessSource() = default;

  // The daemon's PID namespace.
  virtual Viewpoint home() const = 0;
  virtual Result<> for_each(const std::function<void(const Process&)>& visit) const = 0;
  virtual std::optional<Process> record(ProcessId id) const = 0;
  // The live process that has this pid in the daemon's PID namespace.
  virtual std::optional<Process> find(pid_t pid) = 0;
  virtual std::vector<Process> children_of(const Process& parent) = 0;
  virtual std::optional<VerdictNotes::Entry> note(ProcessId id) const = 0;

  // Asks only the kernel side, so it never waits.
  virtual std::optional<QuickLook> quick_look(const Process& process, Viewpoint from) = 0;
  // The same with the command line and the place, for which it reads /proc.
  virtual std::vector<std::optional<QuickLook>> read(std::span<const Process* const> processes,
                                                     Viewpoint from) = 0;
  virtual PortUse port_use(const Process& process, uint16_t port) = 0;
  virtual bool stdout_is_dead(const Process& process) = 0;
  // Empty for one that no longer runs, and for all that is left at the deadline. With `brief`, only
  // the ports and devices are wanted.
  virtual std::vector<std::optional<Holds>> holds(std::span<const Process* const> processes,
                                                  BootTime deadline, bool brief) = 0;
  // Those of the root's `children` that marks would let go as abandoned, with their descendants.
  virtual std::vector<Judged> abandoned(ProcessId root, std::span<const ProcessId> children,
                                        const Config& config) = 0;
  // What the order would do: its target first, and nothing from below a process that is spared.
  // Empty if the target has ended.
  virtual std::vector<Judged> preview(const Order& order, const Config& config) = 0;

  // These return false if the process has ended.
  virtual bool keep(ProcessId id) = 0;
  // An orphan that only its keep had spared is judged again.
  virtual bool unkeep(ProcessId id) = 0;
  virtual bool declare_run(ProcessId id, uid_t uid) = 0;
};

// The real one. What it refers to must outlive it.
std::unique_ptr<ProcessSource> kernel_processes(const ProcessTable& table, VerdictNotes& notes,
                                                Gate& gate, Inspector inspector,
                                                const Locator& locator, Viewpoint home);

}  // namespace orphan

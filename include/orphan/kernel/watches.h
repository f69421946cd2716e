// What the reaper asks of the kernel side about the processes that it watches. It is an interface
// so that a reaper can be linked without libbpf; WatchTable implements it.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "orphan/model/facts.h"
#include "orphan/model/process.h"

namespace orphan {

class Watches {
 public:
  struct Watch {
    ProcessId root = 0;
    // Each is sorted, and covers its subtree.
    std::vector<uint64_t> ports;      // Its TCP listeners, by orphan_port_key().
    std::vector<uint64_t> addresses;  // All that listen on a port, by orphan_address_key().
    std::vector<uint64_t> sockets;    // Those whose traffic the kernel does not count, by identity.

    bool operator==(const Watch&) const = default;
  };

  struct ReportedEnd {
    BootTime at;
    Ending ending;
    int told_signal = 0;  // The last SIGINT, SIGTERM or SIGKILL that another process sent it.
  };

  virtual ~Watches() = default;

  // Has the BPF programs count its traffic and report who wants its ports, from now on.
  virtual void watch(ProcessId id, Watch watch) = 0;
  // Also forgets what was saved.
  virtual void unwatch(ProcessId id) = 0;
  // The watched processes whose listener has this orphan_address_key(), each with its root.
  virtual std::vector<std::pair<ProcessId, ProcessId>> listening_at(uint64_t address) const = 0;
  // Detaches the programs if nothing is watched. That takes the kernel some milliseconds, and so
  // does attaching them again, so the caller waits for a lull.
  virtual void rest() = 0;
  // Fills in what the BPF programs have counted.
  virtual void add_counts(ProcessId id, Facts& facts) const = 0;

  // How a leak that was only reported has ended. The last thousand or so are known.
  virtual std::optional<ReportedEnd> end_of(ProcessId /*id*/) const { return std::nullopt; }

  virtual void save(ProcessId id, const orphan_watch& state) = 0;
  virtual std::optional<orphan_watch> saved(ProcessId id) const = 0;
};

}  // namespace orphan

// Reads from /proc what processes hold. It needs no privilege for the caller's own.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "orphan/model/holds.h"
#include "orphan/sys/proc_reader.h"

namespace orphan {

// Ports by socket inode.
using PortTable = std::map<uint64_t, uint16_t>;

// Adds the sockets that wait for clients, from the text of /proc/net/tcp, udp, tcp6 or udp6.
void add_open_ports(std::string_view text, bool tcp, PortTable& ports);

// What a process may be waiting for that another can hold: the pipes that it has open for reading,
// and the files whose lock it has asked for.
class Awaited {
 public:
  explicit Awaited(pid_t pid);

  bool has_pipes() const { return !pipes_.empty(); }
  bool has_locks() const { return !locks_.empty(); }
  // Whether that process can write to one of the pipes, or holds one of the locks.
  bool is_held_by(pid_t pid) const;

 private:
  std::set<std::string> pipes_;  // "pipe:[INODE]".
  std::set<std::string> locks_;  // Paths.
};

// Make one for each listing: it reads the sockets of a network namespace only once.
class HoldsReader {
 public:
  struct Target {
    pid_t pid = 0;
    unsigned account = 0;
  };

  explicit HoldsReader(ProcReader& reader) : reader_(reader) {}

  // The caller confirms afterwards that the pid is still the same process's. A read that hangs
  // counts against `account`, which in the daemon is Process::payer().
  Holds read(pid_t pid, unsigned account);
  // The same for many, and faster. It leaves out those that it has not come to by the deadline.
  std::vector<Holds> read(std::span<const Target> targets, BootTime deadline,
                          bool with_memory = true);

 private:
  Holds all_but_memory(pid_t pid, unsigned account);
  const PortTable& ports_seen_by(pid_t pid, unsigned account);

  ProcReader& reader_;
  std::optional<ProcReader> tables_;  // For the sockets, while `reader_` is busy.
  std::map<std::string, PortTable> networks_;
};

}  // namespace orphan

// Reads from /proc what processes hold. It needs no privilege for the caller's own.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "orphan/model/holds.h"
#include "orphan/sys/proc_reader.h"

namespace orphan {

// Ports by socket inode.
using PortTable = std::map<uint64_t, uint16_t>;

// Adds the sockets that wait for clients, from the text of /proc/net/tcp, udp, tcp6 or udp6.
void add_open_ports(std::string_view text, bool tcp, PortTable& ports);

// Make one for each listing: it reads the sockets of a network namespace only once.
class HoldsReader {
 public:
  explicit HoldsReader(ProcReader& reader) : reader_(reader) {}

  // The caller confirms afterwards that the pid is still the same process's. A read that hangs
  // counts against `account`, which in the daemon is Process::payer().
  Holds read(pid_t pid, unsigned account);

 private:
  const PortTable& ports_seen_by(pid_t pid, unsigned account);

  ProcReader& reader_;
  std::map<std::string, PortTable> networks_;
};

}  // namespace orphan

// The open files and the counters of processes, as /proc shows them. It needs no privilege for the
// caller's own, and reads nothing from any of the files.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <set>
#include <string>

#include "orphan/model/facts.h"
#include "orphan/sys/socket_table.h"

namespace orphan {

// Make one for each look: it reads the sockets of a network namespace only once.
class ProcFiles {
 public:
  // False in doubt.
  bool stdout_is_dead(pid_t pid);

  // Fills in the descriptors and the counters of bytes. Returns when it last wrote to a file or
  // used a TCP connection, as far as those that are open show.
  std::optional<BootTime> read(pid_t pid, Facts& facts);

 private:
  struct Seen {
    Descriptor file;
    std::optional<Duration> rest{};  // Since it was last used.
    bool unknown = false;
  };

  Seen describe(pid_t pid, int fd);
  void describe_socket(pid_t pid, uint64_t inode, Seen& seen);

  std::map<std::string, std::optional<SocketTable>> networks_;
  std::set<std::string> pipes_with_reader_;  // A launcher's orphans mostly share their stdout.
};

}  // namespace orphan

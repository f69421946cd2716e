// What is true of a live process at the moment that it is looked at.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "orphan/model/descriptor.h"
#include "orphan/model/placement.h"
#include "orphan/model/process.h"
#include "orphan/sys/text.h"

namespace orphan {

// Shared by the processes of one cgroup.
struct Place {
  std::vector<std::string> cgroups;
  bool in_service = false;  // Its innermost systemd unit is a .service.
  Placement placement;

  bool operator==(const Place&) const = default;
};

// Totals for a process, its threads and the children that it has waited for.
struct Counters {
  Duration cpu{0};
  uint64_t read = 0;              // Bytes, through any descriptor.
  uint64_t written = 0;           // Likewise.
  uint64_t stored = 0;            // Bytes that it gave a disk to write.
  uint64_t written_by_ended = 0;  // The part of `written` from ended threads and children.
  uint64_t read_by_ended = 0;     // Likewise for `read`.
  uint64_t read_calls = 0;
  uint64_t write_calls = 0;
  uint64_t faults = 0;  // Of its live threads alone.
  // These cover its subtree, and only the time for which it was watched.
  uint64_t connections = 0;        // To outside peers, and uses of a socket that no look has seen.
  uint64_t inner_connections = 0;  // Over TCP, to listeners of its own session.
  uint64_t empty_calls = 0;  // On sockets: receives that found the end, and sends that failed.

  Counters& operator+=(const Counters& other) {
    cpu += other.cpu;
    read += other.read;
    written += other.written;
    stored += other.stored;
    written_by_ended += other.written_by_ended;
    read_by_ended += other.read_by_ended;
    read_calls += other.read_calls;
    write_calls += other.write_calls;
    faults += other.faults;
    connections += other.connections;
    inner_connections += other.inner_connections;
    empty_calls += other.empty_calls;
    return *this;
  }
};

struct Facts {
  uid_t uid = 0;
  uid_t euid = 0;
  uid_t suid = 0;
  // In a user namespace: who made the outermost, and the uid 0 of the one that owns its PID
  // namespace. Both are uids of the machine, and 0 if there is none.
  uid_t namespace_owner = 0;
  uid_t namespace_root = 0;
  uint32_t sid = 0;
  uint32_t pgid = 0;
  CgroupId cgroup;
  bool is_self = false;  // This very daemon, whatever its program is called.
  bool sid_leader = false;
  bool ignores_hup = false;
  bool ignores_int = false;
  bool ignores_term = false;
  bool dies_of_term = false;  // It neither catches, blocks nor ignores SIGTERM.
  uint64_t rss_bytes = 0;

  Counters counters;
  bool runnable = false;  // One of its threads is on a CPU or waits for one.
  bool waits_for_disk = false;
  bool awaits_lock = false;      // On a file.
  std::vector<Duration> timers;  // The time that is left of each that is going to wake it.
  bool watched = false;          // The BPF programs count what it does between two looks.
  bool watch_failed = false;     // They were asked to, and could not be.

  Descriptor in;
  Descriptor out;
  Descriptor err;
  // The others that can tell something, without those that are the same open file as one above.
  std::vector<Descriptor> others;

  Command command;
  std::string executable;      // The name of that file, which `command` need not give.
  bool ends_in_sleep = false;  // It is a shell, and its script has nothing after its only `sleep`.
  std::string cwd;             // Empty if it could not be read.
  bool kept = false;           // It bears the mark that `orphanctl keep` leaves on a process.
  bool opt_out = false;  // Found in the part of the environment that the kernel side did not read.
  std::shared_ptr<const Place> place;

  std::string missing;     // If not empty, what could not be learnt.
  bool may_clear = false;  // Whether looking again could help.

  template <typename Visit>
  void for_each_descriptor(const Visit& visit) const {
    for (const Descriptor* standard : {&in, &out, &err}) visit(*standard);
    for (const Descriptor& other : others) visit(other);
  }

  // Null if there is none.
  template <typename Test>
  const Descriptor* find_descriptor(const Test& test) const {
    const Descriptor* found = nullptr;
    for_each_descriptor([&](const Descriptor& one) {
      if (found == nullptr && test(one)) found = &one;
    });
    return found;
  }
  const Descriptor* find_descriptor(orphan_file_kind kind) const {
    return find_descriptor([kind](const Descriptor& one) { return one.kind == kind; });
  }
};

// Whether `uid` could signal the process without anyone's help.
inline bool permitted(uid_t uid, const Facts& facts) {
  return uid == 0 || uid == facts.namespace_owner ||
         (uid == facts.uid && uid == facts.euid && uid == facts.suid);
}

}  // namespace orphan

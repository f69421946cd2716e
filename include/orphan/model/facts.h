// What is true of a live process at the moment that it is looked at.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "orphan/abi.h"
#include "orphan/model/placement.h"
#include "orphan/sys/text.h"

namespace orphan {

struct Stream {
  orphan_file_kind kind = ORPHAN_FILE_CLOSED;
  bool dead = false;      // A pipe or socket whose other end nobody holds.
  uint32_t identity = 0;  // Of the open file.
  uint64_t channel = 0;   // What it reads from, as in Facts::writes_to; stdin only.

  bool can_die() const { return kind >= ORPHAN_FILE_PIPE; }
};

// Shared by the processes of one cgroup.
struct Place {
  std::vector<std::string> cgroups;
  bool in_service = false;  // Its innermost systemd unit is a .service.
  Placement placement;
};

struct Facts {
  uid_t uid = 0;
  uid_t euid = 0;
  uid_t suid = 0;
  uint32_t sid = 0;
  uint32_t pgid = 0;
  uint32_t cgroups = 0;  // As in the process record.
  bool is_self = false;  // This very daemon, whatever its program is called.
  bool sid_leader = false;
  bool ignores_hup = false;
  bool ignores_int = false;
  uint64_t rss_bytes = 0;

  Stream in;
  Stream out;
  std::vector<uint64_t> writes_to;  // Pipes and sockets.
  std::optional<uint16_t> listens_on;
  std::string display;  // The X11 or Wayland socket that it is connected to.

  Command command;
  bool opt_out = false;  // Found in the part of the environment that the kernel side did not read.
  std::shared_ptr<const Place> place;

  std::string missing;     // If not empty, what could not be learnt.
  bool may_clear = false;  // Whether looking again could help.
};

// Whether `uid` could signal the process without anyone's help.
inline bool permitted(uid_t uid, const Facts& facts) {
  return uid == 0 || (uid == facts.uid && uid == facts.euid && uid == facts.suid);
}

}  // namespace orphan

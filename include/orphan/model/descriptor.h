// The state of one open file of a process. Never any of its contents.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "orphan/abi.h"

namespace orphan {

struct Descriptor {
  orphan_file_kind kind = ORPHAN_FILE_CLOSED;
  uint16_t flags = 0;
  uint32_t identity = 0;    // Of the open file.
  uint64_t reads_from = 0;  // Equal values name the two ends of one pipe or connection.
  uint64_t writes_to = 0;
  // For a file, these are what they say. For a socket or a terminal, `offset` grows with the bytes
  // moved, and for a TCP listener with the clients that have come from outside its session while it
  // was watched, as `size` does with those from inside. For a pipe, `offset` changes with each read
  // and `size` with each write.
  uint64_t offset = 0;
  uint64_t size = 0;
  uint32_t network = 0;  // The inode of an IP socket's namespace.
  uint16_t port = 0;
  uint16_t peer_port = 0;
  std::string name{};    // A file's own, or the path of a device or of a Unix peer.
  uint32_t address = 0;  // An IP socket's own, as in orphan_address_key().
  int fd = -1;

  bool has(orphan_file_flag flag) const { return (flags & flag) != 0; }
  // A pipe or socket whose other end nobody holds, or a terminal that was hung up.
  bool dead() const { return has(ORPHAN_FILE_DEAD); }
  // Whether the end of another process can change its state.
  bool has_peer() const { return kind == ORPHAN_FILE_PIPE ? !dead() : has(ORPHAN_FILE_CONNECTED); }

  bool is_socket() const { return kind >= ORPHAN_FILE_UNIX && kind <= ORPHAN_FILE_INET; }
  // One end of a socketpair(2), which nobody else can connect to.
  bool is_socket_pair() const {
    return kind == ORPHAN_FILE_UNIX && name.empty() && !has(ORPHAN_FILE_ACCEPTED);
  }

  bool leads_to_system_log() const {
    return kind == ORPHAN_FILE_UNIX && (name == "/dev/log" || name.starts_with("/run/systemd/"));
  }
  // A socket that a program uses whether or not it has work: the system log, D-Bus, the look-up of
  // names and users, and multicast discovery.
  bool is_housekeeping() const {
    if (kind == ORPHAN_FILE_INET) return orphan_is_housekeeping(port, peer_port) != 0;
    const auto mentions = [&](const char* part) { return name.find(part) != std::string::npos; };
    return leads_to_system_log() ||
           (kind == ORPHAN_FILE_UNIX && (name.ends_with("/bus") || mentions("/dbus") ||
                                         mentions("/nscd/") || mentions("/lib/sss/")));
  }
  // An open accelerator moves no data that can be seen, and every leaked trainer has one.
  bool is_gpu() const {
    const auto under = [&](const char* start) { return name.starts_with(start); };
    return kind == ORPHAN_FILE_DEVICE &&
           (under("/dev/nvidia") || under("/dev/dri/") || under("/dev/kfd") || under("/dev/dxg") ||
            under("/dev/accel"));
  }
  bool leads_to_display() const {
    const std::string_view base = std::string_view(name).substr(name.rfind('/') + 1);
    return kind == ORPHAN_FILE_UNIX && !dead() &&
           (name.find("/.X11-unix/X") != std::string::npos || base.starts_with("wayland-"));
  }
  // Somebody reads what is written here as it comes. Node.js makes its pipes of socket pairs.
  bool is_terminal_or_pipe() const {
    return kind == ORPHAN_FILE_TERMINAL || kind == ORPHAN_FILE_PIPE ||
           (kind == ORPHAN_FILE_UNIX && !leads_to_system_log());
  }
};

}  // namespace orphan

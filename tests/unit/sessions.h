// Builds sessions and descriptors by hand for the tests of judging.
#pragma once

#include <csignal>

#include "orphan/judge/judge.h"

namespace orphan::test {

constexpr BootTime kRootEnd = BootTime(std::chrono::hours(1));
constexpr int kExit1 = 1 << 8;

inline uint64_t ns(BootTime time) {
  return time.time_since_epoch().count();
}

inline Descriptor dead_pipe() {
  return {ORPHAN_FILE_PIPE, ORPHAN_FILE_DEAD, 3};
}

inline Descriptor reading(uint64_t pipe) {
  return {.kind = ORPHAN_FILE_PIPE, .identity = uint32_t(100 + pipe), .reads_from = pipe};
}

inline Descriptor writing(uint64_t pipe) {
  return {.kind = ORPHAN_FILE_PIPE, .identity = uint32_t(200 + pipe), .writes_to = pipe};
}

inline Descriptor listener(uint16_t port) {
  return {ORPHAN_FILE_TCP_LISTENER, ORPHAN_FILE_LISTENS, port, 0, 0, 0, 0, 1, port};
}

// One end of a TCP connection on this machine.
inline Descriptor connection(uint16_t port, uint16_t peer_port) {
  const uint32_t ours = uint32_t{port} << 16 | peer_port;
  const uint32_t theirs = uint32_t{peer_port} << 16 | port;
  constexpr uint16_t kFlags = ORPHAN_FILE_CONNECTED | ORPHAN_FILE_LOCAL_PEER;
  return {ORPHAN_FILE_TCP, kFlags, ours, ours, theirs, 0, 0, 1, port, peer_port};
}

inline Descriptor file(uint16_t flags, uint32_t identity = 50) {
  return {.kind = ORPHAN_FILE_REGULAR, .flags = flags, .identity = identity, .name = "out.mp4"};
}

class Tree {
 public:
  // `status` is the root's, as wait() gives it.
  explicit Tree(int status = kExit1) {
    add(0);
    end(0, status);
  }

  // A running process with no mark.
  size_t add(size_t parent) {
    Process process{};
    process.id = session.members.size() + 1;
    process.pid = process.inner_pid = 100 + session.members.size();
    process.flags = ORPHAN_EXECED;
    const size_t index = session.add({process, parent, Facts{}});
    at(index).ruling.triggered = true;
    return index;
  }

  void end(size_t index, int status) {
    at(index).facts.reset();
    process(index).status = status;
    process(index).end_ns = ns(kRootEnd);
  }

  Member& at(size_t index) { return session.members.at(index); }
  Process& process(size_t index) { return at(index).process; }
  Facts& facts(size_t index) { return at(index).facts.value(); }

  void set_policy(Policy policy) {
    for (Member& member : session.members) member.ruling.impose(policy);
  }

  std::string_view reason(size_t index) {
    summarise(session);
    return reason_name(judge(session, index).reason);
  }

  Session session;
};

}  // namespace orphan::test

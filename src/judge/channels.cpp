// What an open file is to the process that holds it, and whether it leads out of the session.

#include <algorithm>

#include "orphan/judge/use.h"
#include "work.h"

namespace orphan {

SessionSockets::SessionSockets(const Session& session) {
  for (const Member& member : session.members) {
    if (!member.facts) continue;
    member.facts->for_each_descriptor([&](const Descriptor& file) {
      if (file.kind == ORPHAN_FILE_TCP_LISTENER) {
        ports_.insert(orphan_port_key(file.network, file.port));
      }
      if (file.reads_from != 0) read_ends_.insert(file.reads_from);
      if (file.kind == ORPHAN_FILE_PIPE && file.writes_to != 0) write_ends_.insert(file.writes_to);
    });
  }
}

bool SessionSockets::leads_outside(const Descriptor& file) const {
  if (!file.has_peer() || file.is_housekeeping()) return false;
  if (file.kind == ORPHAN_FILE_PIPE) {
    // A FIFO is opened for both so that it stays open between one outside peer and the next.
    if (file.reads_from != 0) return file.writes_to != 0 || !write_ends_.contains(file.reads_from);
    return !read_ends_.contains(file.writes_to);
  }
  // A connection that a member has yet to accept has no descriptor at that end.
  const bool to_member = file.has(ORPHAN_FILE_LOCAL_PEER) &&
                         ports_.contains(orphan_port_key(file.network, file.peer_port));
  return !to_member && !read_ends_.contains(file.writes_to);
}

bool SessionSockets::was_accepted(const Descriptor& file) const {
  return file.kind == ORPHAN_FILE_TCP ? ports_.contains(orphan_port_key(file.network, file.port))
                                      : file.has(ORPHAN_FILE_ACCEPTED);
}

std::vector<size_t> watched_with(const Session& session, size_t member) {
  if (!session.members[member].ruling.watches_children) return {member};
  return session.live_subtree(member);
}

bool is_inherited(const Session& session, const Facts& facts, const Descriptor& file) {
  // The root's stderr is not recorded, and a socket or a pipe there is hardly ever the member's
  // own.
  const bool for_errors =
      &file == &facts.err && (file.is_socket() || file.kind == ORPHAN_FILE_PIPE);
  return for_errors || file.identity == session.root().stdin_at_end ||
         file.identity == session.root().stdout_at_exec;
}

bool is_output_file(const Facts& facts, const Descriptor& file) {
  return file.kind == ORPHAN_FILE_REGULAR && file.has(ORPHAN_FILE_WRITABLE) &&
         !file.has(ORPHAN_FILE_APPENDS) && !file.has(ORPHAN_FILE_TRANSIENT) &&
         file.identity != facts.err.identity;
}

bool is_data_device(const Facts& facts, const Descriptor& file) {
  // The master of a pseudo-terminal nearly always leads to the holder's own children.
  if (file.kind == ORPHAN_FILE_DEVICE) return !file.is_gpu() && !file.name.ends_with("/ptmx");
  // Any other terminal than the one that it was started on is a serial line.
  return file.kind == ORPHAN_FILE_TERMINAL && !file.dead() && file.name != "/dev/tty" &&
         file.name != "/dev/console" && file.name != facts.in.name && file.name != facts.out.name &&
         file.name != facts.err.name;
}

bool any_listens(const Session& session, const std::vector<size_t>& members) {
  // One that nobody polls was only inherited. Any client of a UDP service looks like a listener.
  const auto takes_clients = [](const Descriptor& file) {
    return file.has(ORPHAN_FILE_LISTENS) && !file.has(ORPHAN_FILE_UNPOLLED) &&
           file.kind != ORPHAN_FILE_INET;
  };
  return std::ranges::any_of(members, [&](size_t i) {
    return session.members[i].facts.value().find_descriptor(takes_clients) != nullptr;
  });
}

}  // namespace orphan

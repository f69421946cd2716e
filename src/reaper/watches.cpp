#include "watches.h"

#include <set>

namespace orphan {

WatchTable::Watch watch_for(const Session& session, size_t member) {
  std::set<uint64_t> ports;
  std::set<uint64_t> addresses;
  std::set<uint64_t> sockets;
  for (const size_t i : session.live_subtree(member)) {
    const Facts& facts = session.members[i].facts.value();
    facts.for_each_descriptor([&](const Descriptor& file) {
      if (file.kind == ORPHAN_FILE_UNIX || file.kind == ORPHAN_FILE_INET)
        sockets.insert(file.identity);
      if (!file.has(ORPHAN_FILE_LISTENS) || file.port == 0 || file.is_housekeeping()) return;
      const uint64_t port = orphan_port_key(file.network, file.port);
      const uint32_t is_tcp = file.kind == ORPHAN_FILE_TCP_LISTENER ? 1 : 0;
      if (is_tcp != 0) ports.insert(port);
      for (const uint32_t address : {file.address, uint32_t{ORPHAN_SOME_ADDRESS}}) {
        addresses.insert(orphan_address_key(port, address, facts.uid, is_tcp));
      }
    });
  }
  return {session.root().id,
          {ports.begin(), ports.end()},
          {addresses.begin(), addresses.end()},
          {sockets.begin(), sockets.end()}};
}

orphan_watch saved_form(const Usage& usage, Reason hold) {
  orphan_watch saved{};
  saved.idle_ns = (usage.looked_at - usage.idle_since).count();
  saved.quiet_ns = (usage.looked_at - usage.quiet_since).count();
  saved.worked_ns = usage.worked_for().count();
  saved.was_busy = usage.was_busy ? 1 : 0;
  saved.had_client = usage.had_client ? 1 : 0;
  saved.hold = static_cast<uint8_t>(hold);
  return saved;
}

Usage resumed_usage(const orphan_watch& saved, BootTime now) {
  Usage usage;
  usage.resumed = true;
  usage.looked_at = now;
  usage.idle_since = now - Duration(saved.idle_ns);
  usage.quiet_since = now - Duration(saved.quiet_ns);
  if (saved.worked_ns != 0) usage.work_began = usage.quiet_since - Duration(saved.worked_ns);
  usage.was_busy = saved.was_busy != 0;
  usage.had_client = saved.had_client != 0;
  return usage;
}

}  // namespace orphan

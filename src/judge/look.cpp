// Compares two looks at a subtree: did it work, was it busy, or was it idle?

#include <fmt/format.h>

#include <algorithm>

#include "orphan/judge/use.h"

namespace orphan {
namespace {

using namespace std::chrono_literals;

constexpr int kBusyShare = 20;  // A twentieth of a CPU,
// of at least this long, so that a program that is just starting is not busy for that.
constexpr Duration kLeastBusyInterval = 200ms;
// One that is runnable at this many looks in a row is busy, however little of a CPU it gets.
constexpr unsigned kUndecidedLooks = 5;
// A file that was opened since the last look counts past this. The loader reads less of a library.
constexpr uint64_t kLeastOfNewFile = 16 << 10;
// With an output file open, writing this much is work although no offset moved, as with pwrite().
constexpr uint64_t kLeastInPlace = 4096;

// Short-lived children that write this much a second are a batch of commands, not a polling loop.
constexpr uint64_t kLeastOfBatch = 8 << 10;

uint64_t growth(uint64_t before, uint64_t after) {
  return after - std::min(before, after);
}

// One look at a subtree, set against the one before.
class Look {
 public:
  Look(const Session& session, const SessionSockets& sockets, size_t index, const Usage& before)
      : session_(session), sockets_(sockets), before_(before) {
    const std::vector<size_t> subtree = watched_with(session, index);
    for (const size_t i : subtree) {
      const Facts& facts = session.members[i].facts.value();
      counters += facts.counters;
      runnable = runnable || facts.runnable || facts.may_clear;
      waits_for_disk = waits_for_disk || facts.waits_for_disk;
    }
    read_ = growth(before.counters.read, counters.read);
    written_ = growth(before.counters.written, counters.written);
    // Until the root has closed its sockets, it would pass for an outside peer.
    released_ = session.members[session.members[index].parent].released;

    for (const size_t i : subtree) {
      const Member& member = session.members[i];
      member.facts->for_each_descriptor([&](const Descriptor& file) { examine(member, file); });
    }
    if (counters.connections > before.counters.connections) note("opened a TCP connection");
    // This shows a file that was opened and closed again between the looks.
    const uint64_t stored = growth(before.counters.stored, counters.stored);
    if (stored > 0 && !complained_) note(fmt::format("wrote {} to disk", format_bytes(stored)));
  }

  Counters counters;
  std::vector<Usage::Position> positions;
  bool runnable = false;
  bool waits_for_disk = false;
  bool has_client = false;
  std::string work;  // The most telling of what it did.

 private:
  void note(std::string what, uint64_t bytes = 0) {
    if (!work.empty() && bytes <= most_bytes_) return;
    work = std::move(what);
    most_bytes_ = bytes;
  }

  const Usage::Position* earlier(const Descriptor& file) const {
    const auto found = std::lower_bound(
        before_.positions.begin(), before_.positions.end(), file.identity,
        [](const Usage::Position& one, uint32_t identity) { return one.identity < identity; });
    return found != before_.positions.end() && found->identity == file.identity ? &*found : nullptr;
  }

  void examine(const Member& member, const Descriptor& file) {
    const bool inherited = is_inherited(session_, *member.facts, file);
    if (file.kind == ORPHAN_FILE_REGULAR) {
      examine_file(member, file, inherited);
    } else if (file.kind == ORPHAN_FILE_TCP_LISTENER) {
      examine_listener(file);
    } else if (!inherited && sockets_.leads_outside(file)) {
      examine_connection(file);
    } else if (!file.has(ORPHAN_FILE_CONNECTED)) {
      return;
    }
    positions.push_back({file.identity, file.offset, file.size});
  }

  void examine_file(const Member& member, const Descriptor& file, bool inherited) {
    const Facts& facts = *member.facts;
    const bool writes = file.has(ORPHAN_FILE_WRITABLE);
    const Usage::Position* was = earlier(file);
    uint64_t moved = writes || file.offset > kLeastOfNewFile ? file.offset : 0;
    if (was != nullptr) {
      moved = std::max(was->offset, file.offset) - std::min(was->offset, file.offset);
      if (writes) moved = std::max(moved, growth(was->size, file.size));
    }
    const bool own = !inherited && member.process.has(ORPHAN_EXECED);
    if (moved == 0 && own && written_ >= kLeastInPlace && is_output_file(facts, file)) {
      moved = written_;
    }
    if (moved == 0) return;
    if (facts.out.dead() && file.identity == facts.err.identity) {
      complained_ = true;
      return;
    }
    // Others move a shared file too, so the subtree's own counter must agree.
    const bool shared =
        !own || file.identity == facts.err.identity ||
        (writes && (file.has(ORPHAN_FILE_APPENDS) || file.has(ORPHAN_FILE_OTHER_WRITERS)));
    const bool wrote = writes && (written_ > 0 || !file.has(ORPHAN_FILE_READABLE));
    if (shared)
      moved = std::min(moved, wrote ? written_ : file.has(ORPHAN_FILE_READABLE) ? read_ : 0);
    if (moved == 0) return;
    note(fmt::format("{} {} {} {}", wrote ? "wrote" : "read", format_bytes(moved),
                     wrote ? "to" : "from", file.name),
         moved);
  }

  void examine_listener(const Descriptor& file) {
    const Usage::Position* was = earlier(file);
    if (was == nullptr || file.offset <= was->offset) return;
    has_client = true;
    note(fmt::format("accepted a connection on port {}", file.port));
  }

  void examine_connection(const Descriptor& file) {
    const bool accepted = sockets_.was_accepted(file);
    has_client = has_client || (accepted && released_);
    const Usage::Position* was = earlier(file);
    if (was == nullptr) {
      note(file.kind == ORPHAN_FILE_UNIX ? "got a new peer on a Unix socket"
           : accepted ? fmt::format("accepted a connection on port {}", file.port)
                      : "opened a TCP connection");
    } else if (file.offset != was->offset) {
      const auto moved = static_cast<uint32_t>(file.offset - was->offset);  // Half of it wraps.
      note(fmt::format("moved {} over TCP", format_bytes(moved)), moved);
    }
  }

  const Session& session_;
  const SessionSockets& sockets_;
  const Usage& before_;
  uint64_t read_ = 0;
  uint64_t written_ = 0;
  bool released_ = true;
  bool complained_ = false;
  uint64_t most_bytes_ = 0;
};

// A batch on tmpfs shows no open file and nothing sent to a disk. Its output may have gone to a
// pipe or to /dev/null instead, so this makes it busy and no more.
bool runs_a_batch(const Counters& before, const Counters& after, Duration interval) {
  const uint64_t milliseconds = std::max(interval, kLeastBusyInterval) / 1ms;
  return growth(before.written_by_ended, after.written_by_ended) >=
         kLeastOfBatch * milliseconds / 1000;
}

}  // namespace

SessionSockets::SessionSockets(const Session& session) {
  for (const Member& member : session.members) {
    if (!member.facts) continue;
    member.facts->for_each_descriptor([&](const Descriptor& file) {
      if (file.kind == ORPHAN_FILE_TCP_LISTENER) {
        ports_.insert(orphan_port_key(file.network, file.port));
      } else if (file.kind != ORPHAN_FILE_PIPE && file.reads_from != 0) {
        ends_.insert(file.reads_from);
      }
    });
  }
}

bool SessionSockets::leads_outside(const Descriptor& file) const {
  if (!file.has(ORPHAN_FILE_CONNECTED) || file.leads_to_system_log()) return false;
  // A connection that a member has yet to accept has no descriptor at that end.
  const bool to_member = file.has(ORPHAN_FILE_LOCAL_PEER) &&
                         ports_.contains(orphan_port_key(file.network, file.peer_port));
  return !to_member && !ends_.contains(file.writes_to);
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
  // The root's stderr is not recorded, and a socket there is hardly ever the member's own.
  const bool socket_for_errors = &file == &facts.err && file.kind >= ORPHAN_FILE_UNIX;
  return socket_for_errors || file.identity == session.root().stdin_at_end ||
         file.identity == session.root().stdout_at_exec;
}

bool is_output_file(const Facts& facts, const Descriptor& file) {
  return file.kind == ORPHAN_FILE_REGULAR && file.has(ORPHAN_FILE_WRITABLE) &&
         !file.has(ORPHAN_FILE_APPENDS) && !file.has(ORPHAN_FILE_TRANSIENT) &&
         file.identity != facts.err.identity;
}

Usage look(const Session& session, const SessionSockets& sockets, size_t member, Usage usage,
           BootTime now) {
  const Duration interval = now - usage.looked_at;
  if (usage.began && interval < kShortestLook) return usage;
  Look seen(session, sockets, member, usage);
  usage.had_client = usage.had_client || seen.has_client;

  if (!usage.began) {
    usage.began = now;
    if (!usage.resumed) usage.idle_since = usage.quiet_since = now;
    usage.undecided = seen.runnable || seen.waits_for_disk ? 1 : 0;
  } else {
    // The total falls when a member ends without being waited for, which is no sign of rest either.
    const Duration cpu = std::chrono::abs(seen.counters.cpu - usage.counters.cpu);
    // A program that is still loading waits briefly for locks, which looks like waiting for a disk.
    const bool may_be_loading = now - *usage.began < kLeastBusyInterval;
    const bool undecided = seen.runnable || (seen.waits_for_disk && may_be_loading);
    usage.undecided = undecided ? usage.undecided + 1 : 0;
    if (!seen.work.empty()) {
      usage.activity = Activity::kWorking;
      usage.last_work = fmt::format("{} in the last {}", seen.work, format_duration(interval));
      if (!usage.work_began) usage.work_began = usage.looked_at;
      usage.idle_since = usage.quiet_since = now;
    } else if (cpu * kBusyShare >= std::max(interval, kLeastBusyInterval) ||
               (seen.waits_for_disk && !may_be_loading) || usage.undecided >= kUndecidedLooks ||
               runs_a_batch(usage.counters, seen.counters, interval)) {
      usage.activity = Activity::kBusy;
      usage.was_busy = true;
      usage.idle_since = now;
    } else {
      usage.activity = undecided ? std::nullopt : std::optional(Activity::kIdle);
    }
  }
  usage.looked_at = now;
  usage.counters = seen.counters;
  usage.positions = std::move(seen.positions);
  std::sort(usage.positions.begin(), usage.positions.end(),
            [](const auto& a, const auto& b) { return a.identity < b.identity; });
  return usage;
}

}  // namespace orphan

// Finds the work that a subtree has done since the last look.
//
// Each open file shows whether data moved through it. The kernel also counts all the bytes that a
// process reads and writes, so what the open files do not account for went through one that has
// been closed again, or through one that keeps no count.

#include "work.h"

namespace orphan {
namespace {

using namespace std::chrono_literals;

// A file that was opened since the last look counts past this. The loader reads less of a library.
constexpr uint64_t kLeastOfNewFile = 16 << 10;
// With an output file open, writing this much is work although no offset moved, as with pwrite().
constexpr uint64_t kLeastInPlace = 4096;
// In bytes a second. Runtimes read /proc and cgroup files all the time, but less than this.
constexpr uint64_t kLeastReadRate = 4 << 10;
// With its short-lived children, each of which reads some kilobytes just to start.
constexpr uint64_t kLeastBatchReadRate = 512 << 10;
// Below this, a server's output is its log, and multicast traffic is discovery.
constexpr uint64_t kLeastStreamRate = 4 << 10;
constexpr uint64_t kWakeUpBytes = 8;  // Of each write to an eventfd.

// The bytes that went where they are no work.
struct Explained {
  uint64_t written = 0;
  uint64_t read = 0;
  bool all = false;           // Any number may have gone through a channel that is no work.
  bool wakes_itself = false;  // It has an eventfd.
  bool blind_sink = false;    // It has something, such as /dev/null, that takes bytes unseen.
};

class Comparison {
 public:
  Comparison(const Session& session, const SessionSockets& sockets, size_t top, const Usage& before,
             Duration interval)
      : session_(session),
        sockets_(sockets),
        before_(before),
        subtree_(watched_with(session, top)),
        milliseconds_(std::max<Duration>(interval, 1s) / 1ms),
        // Until the root has closed its sockets, it would pass for an outside peer.
        released_(session.members[session.members[top].parent].released) {}

  Changes run() && {
    for (const size_t i : subtree_) add_counters(session_.members[i]);
    read_ = grown(&Counters::read);
    written_ = grown(&Counters::written);
    ran_ = seen_.counters.cpu != before_.counters.cpu;
    for (const size_t i : subtree_) {
      const Member& member = session_.members[i];
      if (member.facts->watch_failed && ran_) doubt(Doubt::kSocket);
      member.facts->for_each_descriptor([&](const Descriptor& file) { examine(member, file); });
    }
    if (grown(&Counters::connections) > 0) note(because(Ground::kConnected));
    if (grown(&Counters::inner_connections) > 0) explained_.all = true;
    account_for_bytes();
    count_empty_calls();
    return std::move(seen_);
  }

 private:
  void add_counters(const Member& member) {
    const Facts& facts = member.facts.value();
    const CountedUse counted = member.summary.counted_use;
    if (counted == CountedUse::kClients) return;
    seen_.counters +=
        counted == CountedUse::kAll
            ? facts.counters
            : Counters{.cpu = facts.counters.cpu, .connections = facts.counters.connections};
    seen_.runnable = seen_.runnable || facts.runnable || facts.may_clear;
    seen_.waits_for_disk = seen_.waits_for_disk || facts.waits_for_disk;
    seen_.sleepers += facts.runnable ? 0 : 1;
  }

  uint64_t grown(uint64_t Counters::*counter) const {
    return growth(before_.counters.*counter, seen_.counters.*counter);
  }
  bool reaches(uint64_t bytes, uint64_t rate) const { return bytes * 1000 >= rate * milliseconds_; }

  void note(Grounds what, uint64_t bytes = 0) {
    if (!seen_.work.empty() && bytes <= most_bytes_) return;
    seen_.work = std::move(what);
    most_bytes_ = bytes;
  }
  void doubt(Doubt why) { seen_.doubt = std::max(seen_.doubt, why); }

  const Usage::Position* earlier(const Descriptor& file) const {
    const auto found =
        std::ranges::lower_bound(before_.positions, file.identity, {}, &Usage::Position::identity);
    return found != before_.positions.end() && found->identity == file.identity ? &*found : nullptr;
  }

  // A worker that never called exec has all its parent's descriptors, wanted or not.
  bool is_own(const Member& member, const Descriptor& file) const {
    return member.process.has(ORPHAN_EXECED) && !is_inherited(session_, *member.facts, file);
  }

  void examine(const Member& member, const Descriptor& file) {
    const Facts& facts = *member.facts;
    const CountedUse counted = member.summary.counted_use;
    has_dead_end_ = has_dead_end_ || file.dead();
    if (file.kind == ORPHAN_FILE_TCP_LISTENER) {
      examine_listener(file);
    } else if (file.is_socket()) {
      const bool from_client = sockets_.was_accepted(file);
      if (counted != CountedUse::kClients || from_client) examine_socket(member, file);
    } else if (counted != CountedUse::kAll) {
      return;
    } else if (file.kind == ORPHAN_FILE_REGULAR) {
      examine_file(member, file);
    } else if (file.kind == ORPHAN_FILE_PIPE) {
      examine_pipe(member, file);
    } else if (file.kind == ORPHAN_FILE_MAPPED) {
      return examine_mapping(member, file);
    } else if (is_data_device(facts, file)) {
      examine_device(member, file);
    } else if (file.kind == ORPHAN_FILE_TERMINAL && !file.has(ORPHAN_FILE_UNCOUNTED)) {
      if (const Usage::Position* was = earlier(file))
        explained_.written += growth(was->offset, file.offset);
    } else {
      const bool takes_bytes = file.has(ORPHAN_FILE_WRITABLE) && !file.dead() && !file.is_gpu();
      if (file.kind == ORPHAN_FILE_EVENT) {
        explained_.wakes_itself = true;
      } else if (takes_bytes && &file != &facts.in) {
        explained_.blind_sink = true;
      }
      return;
    }
    seen_.positions.push_back({file.identity, file.offset, file.size});
  }

  void examine_file(const Member& member, const Descriptor& file) {
    const Facts& facts = *member.facts;
    const bool writes = file.has(ORPHAN_FILE_WRITABLE);
    const Usage::Position* was = earlier(file);
    uint64_t moved = writes || file.offset > kLeastOfNewFile ? file.offset : 0;
    if (was != nullptr) {
      moved = std::max(was->offset, file.offset) - std::min(was->offset, file.offset);
      if (writes) moved = std::max(moved, growth(was->size, file.size));
    }
    const bool own = is_own(member, file);
    if (moved == 0 && own && written_ >= kLeastInPlace && is_output_file(facts, file)) {
      moved = written_;
    }
    if (moved == 0) return;
    if (facts.out.dead() && file.identity == facts.err.identity) {
      complained_ = true;
      explained_.written += moved;
      return;
    }
    // Others move a shared file too, so the subtree's own counter must agree.
    const bool shared =
        !own || file.identity == facts.err.identity ||
        (writes && (file.has(ORPHAN_FILE_APPENDS) || file.has(ORPHAN_FILE_OTHER_WRITERS)));
    const bool wrote = writes && (written_ > 0 || !file.has(ORPHAN_FILE_READABLE));
    if (shared) {
      moved = std::min(moved, wrote ? written_ : file.has(ORPHAN_FILE_READABLE) ? read_ : 0);
    }
    if (moved == 0) return;
    note(because(wrote ? Ground::kWrote : Ground::kRead, ByteCount{moved}, file.name), moved);
  }

  // The first write to each page of a mapping is a page fault. Later ones leave no trace.
  void examine_mapping(const Member& member, const Descriptor& file) {
    if (file.has(ORPHAN_FILE_TRANSIENT)) {
      maps_statistics_ = true;
    } else if (grown(&Counters::faults) > 0) {
      note(because(Ground::kTouchedMapping, file.name));
    } else if (ran_ && member.process.has(ORPHAN_EXECED)) {
      doubt(Doubt::kBytes);
    }
  }

  // Only a pseudo-terminal keeps a count, and a device may be driven by ioctl() alone.
  void examine_device(const Member& member, const Descriptor& file) {
    const Usage::Position* was = earlier(file);
    const uint64_t moved =
        was == nullptr ? 0 : std::min(written_, growth(was->offset, file.offset));
    if (moved > 0) note(because(Ground::kWrote, ByteCount{moved}, file.name), moved);
    if (file.has(ORPHAN_FILE_WRITABLE)) written_device_ = &file;
    if (file.has(ORPHAN_FILE_READABLE)) read_device_ = &file;
    if (ran_ && is_own(member, file)) doubt(Doubt::kBytes);
  }

  void examine_pipe(const Member& member, const Descriptor& file) {
    const Facts& facts = *member.facts;
    const Usage::Position* was = earlier(file);
    if (was == nullptr || file.has(ORPHAN_FILE_UNCOUNTED)) {
      if (file.writes_to != 0 && !file.dead()) explained_.blind_sink = true;
      return;
    }
    // Others may use the same end, so the subtree's own counters must agree.
    const bool wrote = file.size != was->size && written_ > 0;
    const bool read = file.offset != was->offset && read_ > 0;
    if (!wrote && !read) return;
    const auto is_other_end = [&](const Descriptor& one) {
      return wrote ? one.reads_from == file.writes_to : one.writes_to == file.reads_from;
    };
    if (sockets_.leads_outside(file)) {
      if (wrote) note_output(member, file, written_, Ground::kWroteToPipe);
      if (read) note(because(Ground::kReadFromPipe, ByteCount{read_}), read_);
    } else if (facts.find_descriptor(is_other_end) != nullptr) {
      explained_.written += wrote ? read_ : 0;  // It wakes itself, and reads what it wrote.
    } else {
      explained_.all = true;
    }
  }

  // What goes to stdout or stderr may be no more than a log.
  void note_output(const Member& member, const Descriptor& file, uint64_t bytes, Ground how) {
    const Facts& facts = *member.facts;
    const bool trickles = !reaches(bytes, kLeastStreamRate);
    const bool is_log =
        &file == &facts.err ||
        (&file == &facts.out && trickles && (member.policy() == Policy::kThorough || listens()));
    if (!is_log) return note(because(how, ByteCount{bytes}), bytes);
    explained_.all = true;
    doubt(Doubt::kBytes);
  }

  bool listens() {
    if (!listens_) listens_ = any_listens(session_, subtree_);
    return *listens_;
  }

  void examine_listener(const Descriptor& file) {
    const Usage::Position* was = earlier(file);
    if (was != nullptr && file.size > was->size) explained_.all = true;
    if (was == nullptr || file.offset <= was->offset) return;
    seen_.has_client = true;
    note(because(Ground::kAccepted, file.port));
  }

  void examine_socket(const Member& member, const Descriptor& file) {
    const Usage::Position* was = earlier(file);
    const bool tcp = file.kind == ORPHAN_FILE_TCP;
    const bool inherited = is_inherited(session_, *member.facts, file);
    uint64_t moved = was == nullptr ? 0 : growth(was->offset, file.offset);
    if (tcp && was != nullptr)
      moved = static_cast<uint32_t>(file.offset - was->offset);  // Half of it wraps.

    const bool takes_datagrams = file.kind == ORPHAN_FILE_INET || file.has(ORPHAN_FILE_LISTENS);
    const bool discovers = file.has(ORPHAN_FILE_MULTICAST) && !reaches(moved, kLeastStreamRate);
    if (takes_datagrams ? file.is_housekeeping() || discovers : !sockets_.leads_outside(file)) {
      explained_.written += moved;
      explained_.read += moved;
      // With no peer, it may send to the system log or to anything else.
      if (moved > 0 && !takes_datagrams && file.reads_from == 0 && !tcp) doubt(Doubt::kBytes);
      if (file.has(ORPHAN_FILE_UNCOUNTED) && file.has_peer()) explained_.blind_sink = true;
      return;
    }

    const bool accepted = sockets_.was_accepted(file) && !inherited;
    seen_.has_client = seen_.has_client || (accepted && released_);
    if (was == nullptr && !takes_datagrams && !inherited) {
      note(!tcp       ? because(Ground::kGotUnixPeer)
           : accepted ? because(Ground::kAccepted, file.port)
                      : because(Ground::kConnected));
    } else if (!file.has(ORPHAN_FILE_UNCOUNTED)) {
      // Others may use a connection that the root was given.
      if (moved == 0 || (tcp && inherited && read_ + written_ == 0)) return;
      note_output(member, file, moved,
                  tcp              ? Ground::kMovedOverTcp
                  : file.port != 0 ? Ground::kMovedOverUdp
                                   : Ground::kMovedOverUnix);
    } else if (inherited) {
      explained_.blind_sink = true;
    } else if (ran_ && (is_own(member, file) || !file.has(ORPHAN_FILE_UNPOLLED))) {
      doubt(Doubt::kSocket);
    }
  }

  void account_for_bytes() {
    uint64_t written = explained_.all ? 0 : growth(explained_.written, written_);
    const uint64_t read = explained_.all ? 0 : growth(explained_.read, read_);
    const bool may_be_wake_ups = written <= kWakeUpBytes * grown(&Counters::write_calls) &&
                                 (written % kWakeUpBytes == 0 || written != written_);
    if (explained_.wakes_itself && may_be_wake_ups) written = 0;

    // A child that has ended may have written to /dev/null, or to a pipe that has gone with it.
    const bool by_the_living = written > grown(&Counters::written_by_ended);
    if (written > 0 && written_device_ != nullptr) {
      note(because(Ground::kWrote, ByteCount{written}, written_device_->name));
    } else if (by_the_living && !explained_.blind_sink) {
      note(because(Ground::kWroteToClosedFiles, ByteCount{written}));
    } else if (read > 0 && read_device_ != nullptr && !explained_.wakes_itself) {
      note(because(Ground::kRead, ByteCount{read}, read_device_->name));
    } else if (written > 0 || reaches(read, kLeastBatchReadRate) ||
               reaches(growth(grown(&Counters::read_by_ended), read), kLeastReadRate)) {
      doubt(Doubt::kBytes);
    }

    const uint64_t stored = grown(&Counters::stored);
    if (stored > 0 && !complained_ && (written > 0 || !maps_statistics_)) {
      if (most_bytes_ == 0) seen_.work = because(Ground::kWroteToDisk, ByteCount{stored});
    }
  }

  // A call that moves anything moves at least a byte, so the calls beyond that were empty.
  void count_empty_calls() {
    seen_.empty_calls = grown(&Counters::empty_calls);
    if (!has_dead_end_) return;
    const uint64_t written = complained_ ? 0 : written_;
    seen_.empty_calls = std::max({seen_.empty_calls, growth(read_, grown(&Counters::read_calls)),
                                  growth(written, grown(&Counters::write_calls))});
  }

  const Session& session_;
  const SessionSockets& sockets_;
  const Usage& before_;
  const std::vector<size_t> subtree_;
  const uint64_t milliseconds_;
  const bool released_;

  Changes seen_;
  uint64_t most_bytes_ = 0;  // Those of the work that `seen_` tells of.
  uint64_t read_ = 0;
  uint64_t written_ = 0;
  bool ran_ = false;
  Explained explained_;
  bool complained_ = false;  // It wrote to stderr while stdout was dead.
  bool has_dead_end_ = false;
  bool maps_statistics_ = false;
  std::optional<bool> listens_;
  const Descriptor* written_device_ = nullptr;
  const Descriptor* read_device_ = nullptr;
};

}  // namespace

Changes compare_looks(const Session& session, const SessionSockets& sockets, size_t member,
                      const Usage& before, Duration interval) {
  return Comparison(session, sockets, member, before, interval).run();
}

}  // namespace orphan

// Tells whether anything is using an orphan, from one look to the next. Pure. The tables are in
// docs/decision.md.
#pragma once

#include <optional>
#include <unordered_set>
#include <vector>

#include "orphan/judge/judge.h"
#include "orphan/model/usage.h"

namespace orphan {

// Looks that are closer together than this show nothing, so the later one is left out.
constexpr Duration kShortestLook = std::chrono::milliseconds(40);

// Tells a pipe or connection within a session from one to an outside peer.
class SessionSockets {
 public:
  explicit SessionSockets(const Session& session);

  // Whether it is a live pipe or connection to something outside, other than for housekeeping.
  bool leads_outside(const Descriptor& file) const;
  // Whether one of the session's listeners accepted it.
  bool was_accepted(const Descriptor& file) const;

 private:
  std::unordered_set<uint64_t> read_ends_;
  std::unordered_set<uint64_t> write_ends_;  // Of pipes.
  std::unordered_set<uint64_t> ports_;
};

// Those whose work and holdings count for a live member: its subtree, unless a rule says not.
std::vector<size_t> watched_with(const Session& session, size_t member);
// Whether it is stdio that the root itself was given, and so says nothing about the member.
bool is_inherited(const Session& session, const Facts& facts, const Descriptor& file);
// A regular file that is being written as a result, not as a log or a scratch space.
bool is_output_file(const Facts& facts, const Descriptor& file);

// Whether somebody ended the root on purpose, as against a crash.
bool was_cancelled(const Session& session, const Member& member);
// Whether it is a `sleep` with nothing after it, or a script that has come to one.
bool only_sleeps(const Session& session, size_t member);

// Adds what the member and its subtree show now to what the earlier looks have shown.
Usage look(const Session& session, const SessionSockets& sockets, size_t member, Usage usage,
           BootTime now);

// For a victim: whether the last look shows it at work on something that SIGKILL would cut short.
bool is_saving(const Member& member, const Usage& usage);

// What its use means for a member that its marks would have reaped.
struct Prospect {
  // To be reaped at `due`, or spared as `serving`. Its grounds say what was seen.
  Verdict verdict;
  std::optional<BootTime> due;  // Empty for as long as it goes on as it does.
  Grounds outlook{};            // The same while it waits, with when it will be reaped.
};
Prospect weigh_use(const Session& session, const SessionSockets& sockets, size_t member,
                   const Usage& usage, Verdict by_marks);

}  // namespace orphan

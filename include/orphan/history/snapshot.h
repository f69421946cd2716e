// A session as the daemon saw it when it gave a verdict: all that a plan needs to be made again.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_set>
#include <vector>

#include "orphan/judge/plan.h"
#include "orphan/model/finding.h"

namespace orphan {

// What a configuration makes of one member, as far as that can change its verdict.
struct Terms {
  Policy policy = Policy::kStandard;
  Action action = Action::kReap;
  bool triggered = false;
  bool dry_run = false;
  bool watches_children = false;
  std::vector<Reason> ignored_marks{};
  Duration linger{0};
  Duration splay{0};
  Duration wind_down{0};
  Duration patience{0};
  Duration horizon{0};
  CountedUse counted_use = CountedUse::kAll;

  static Terms of(const Ruling& ruling);
  bool operator==(const Terms&) const = default;
};

// Each is equal for two configurations that have the same rules of that kind.
struct RulesDigest {
  uint64_t builtin = 0;
  uint64_t own = 0;
  uint64_t all = 0;  // With every other key.

  static RulesDigest of(const Config& config);
  bool operator==(const RulesDigest&) const = default;
};

struct Snapshot {
  static constexpr size_t kMaxMembers = 256;
  static constexpr size_t kMaxBytes = size_t{1} << 20;  // In memory, before commands are cut.

  // How the daemon dealt with one member.
  struct Course {
    Terms terms{};
    std::optional<Usage> usage{};  // Before this look.
    bool left_alone = false;       // By an earlier plan.
    std::optional<State> step{};   // Pending, spared, would-reap or reaped. Empty if it had none.
  };

  Evidence evidence;
  std::vector<Course> courses;  // One for each member.
  BootTime at;
  WallTime time;
  BootTime since;
  Reason hold = Reason::kNone;
  double splay_share = 0;
  uint32_t max_reaps_per_minute = 0;
  bool all_ancestors = false;  // Also those that were running.
  bool names_only = false;     // The commands have no arguments.
  // False in those of earlier releases, which lack timers, locks, devices and working directories.
  bool full_facts = false;
  bool user_rules = false;  // A user's own rules took part, and no other configuration has those.
  // The rules of the time match the masked commands just as they matched the whole ones.
  bool masks_change_nothing = false;
  RulesDigest rules;
};

void json_fields(JsonFields& field, Snapshot& snapshot);

// Whether the plan gives a verdict, or first puts one off, for a member whose fate does not follow
// from an ancestor's. `weighed` remembers those that were put off.
bool deserves_snapshot(const Planning& planning, std::unordered_set<ProcessId>& weighed);
// About how much memory a snapshot would take. Empty if that is more than the limits allow.
std::optional<size_t> snapshot_bytes(const Session& session);
// This only copies. The result must go through mask() before it is stored.
Snapshot take_snapshot(const Planning& planning);
// Masks or drops the arguments, as `config` says. What is cut off becomes a mask too.
void mask(Snapshot& snapshot, const Config& config);

}  // namespace orphan

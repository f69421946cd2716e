// Matches rules against a pair of root and orphan.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "orphan/model/ending.h"
#include "orphan/model/workload.h"
#include "orphan/rules/config.h"
#include "orphan/sys/text.h"

namespace orphan {

struct Facts;

// A user's own rules see only this much of a command line or a path, which bounds their cost.
constexpr size_t kTextForUserRules = 4096;

// A session around the root's own.
struct Enclosing {
  Command command;  // Empty if unknown, which counts as a match.
  uid_t uid = 0;
  bool same_cgroup = true;  // As the orphan's; true if unknown.
};

struct Subject {
  std::span<const std::string> root_command;
  bool root_command_cut = false;
  Ending ending;
  std::span<const std::string> command;  // The orphan's. Empty for a Docker object.
  uid_t uid = 0;                         // The orphan's real uid.
  std::span<const std::string> cgroups;  // Its path in each hierarchy; any may match.
  const Workload* workload = nullptr;
  // The root's ancestors. Asked for only when an `any-exit` rule matches otherwise.
  std::function<std::span<const Enclosing>()> enclosing;
  bool root_command_inherited = false;  // So its parent matched too, whatever that runs now.
  bool execed = false;
  bool inherited_stdout = false;
  bool under_run = false;         // `orphanctl run` started the root.
  const Facts* holder = nullptr;  // For `cwd`, `port` and `device`. Null for a Docker object.
};

struct Ruling {
  bool triggered = false;  // The root failed, or an `any-exit` rule applies.
  Action action = Action::kReap;
  Treatment treatment;
  ContainerAction containers = ContainerAction::kList;
  // The keep or report rule that won; otherwise the first that matched, if any.
  const Rule* rule = nullptr;
  // Signs of intent that do not count: those that any matching rule names. Not for `careful`.
  std::vector<Reason> ignored_marks = {};
  bool allows_thorough = true;
  bool watches_children = true;
  CountedUse counted_use = CountedUse::kAll;
  Policy operators_policy = Policy::kStandard;  // What would hold if no built-in rule set one.

  // Use this to set the policy, so that a rule's `thorough = false` holds whoever chose it.
  void impose(Policy policy) {
    treatment.policy = policy == Policy::kThorough && !allows_thorough ? Policy::kStandard : policy;
    operators_policy = treatment.policy;
  }
};

// Pure. Any matching `keep` wins, then any `report`; each other key comes from the first matching
// rule that sets it: the operator's rules come first, then the user's own, then the built-in ones.
// A rule with `max_age` takes part like any other. A user's rule never ends the operator's dry run,
// and a built-in rule never shortens a wait or overrules a `careful` that somebody has set.
//
// `on` narrows a rule. Without it a rule also covers ends that something else made a trigger
// (`orphanctl run`, another rule), but its `policy`, `ignore_marks` and `containers` still need a
// failure. A rule's `dry_run = false` wins over the file's `dry_run = true`, but not over
// `--dry-run`.
//
// An `any-exit` rule that reaps does not match if an enclosing session matches as well: by `root`
// and `root_program`, by `user`, and by being in the same cgroup if the rule names a place. For a
// rule with none of those keys, it matches by having the root's command line.
Ruling apply_rules(const Config& config, const Subject& subject);

// Whether anything could be reaped after a root that exited 0, other than under `orphanctl run`.
bool heeds_successes(const Config& config);

// The first rule with a `max_age` that matches, whatever `on` and the ending are. Here the root
// is the process's parent.
const Rule* find_age_rule(const Config& config, const Subject& subject);

// The name by which `program` and `root_program` know a command, and by which `top` groups it:
// "nginx" for /usr/sbin/nginx and for the title "nginx: worker", "job.sh" for `bash job.sh`.
std::string program_name(std::span<const std::string> command);

}  // namespace orphan

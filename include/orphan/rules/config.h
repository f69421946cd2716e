// The effective configuration.
#pragma once

#include <sys/types.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "orphan/model/config_summary.h"
#include "orphan/model/policy.h"
#include "orphan/model/reason.h"
#include "orphan/sys/clock.h"

namespace orphan {

enum class Trigger { kFailure, kSignal, kAnyExit };
enum class Action { kReap, kReport, kKeep };
enum class ContainerAction { kList, kRemove };
enum class CountedUse { kAll, kAllButFiles, kClients };
enum class Scope { kAll, kPods };

// How an orphan is dealt with: the top-level keys that a rule may override.
struct Treatment {
  Policy policy = Policy::kStandard;
  bool dry_run = false;
  Duration linger = std::chrono::seconds(1);
  Duration wind_down = std::chrono::seconds(10);
  Duration patience = std::chrono::hours(1);
  Duration horizon = std::chrono::minutes(2);
  Duration grace = std::chrono::seconds(10);
  Duration splay{0};
  int signal = SIGTERM;
};

// Any one may match. None given matches everything.
using Globs = std::vector<std::string>;

// Judging knows a process's uid alone, so groups are turned into users as the configuration loads.
struct Groups {
  std::vector<std::string> names;  // Or gids, as they were written. None given matches everybody.
  std::vector<uid_t> members;      // Sorted.
};

struct Rule {
  std::string name;
  std::string reason;
  bool builtin = false;
  std::string file;  // Where it was written.

  Globs root;                  // The root's command line.
  Globs process;               // The orphan's.
  Globs root_program;          // The name of the root's program, or of the script that it runs.
  Globs program;               // The orphan's.
  Globs root_subcommand;       // The first word after the root's program that is no option.
  Globs subcommand;            // The orphan's.
  Globs except;                // The orphan's command line must match none of these.
  std::optional<bool> execed;  // The orphan has called exec since it was forked.
  std::optional<bool> inherited_stdout;  // It still has the stdout that its parent, a shell, got.
  std::vector<uid_t> user;               // Any one may match. None given matches everybody.
  Groups group;
  Globs cgroup;
  Globs pod_namespace;  // The key is `namespace`.
  Globs pod;
  Globs container;
  Globs cwd;                   // The orphan's working directory.
  std::vector<uint16_t> port;  // One that it listens on.
  Globs device;                // One that it has open.

  std::optional<Trigger> on;
  Action action = Action::kReap;
  std::optional<Policy> policy;
  std::optional<bool> thorough;  // False: `thorough` gives way to `standard`.
  std::optional<bool> shared;    // True: under `orphanctl run` it is a keep rule.
  std::vector<Reason> ignore_marks;
  std::optional<bool> watch_children;  // False: only its own work and holdings show use.
  std::optional<CountedUse> counts_as_use;
  std::optional<bool> dry_run;
  std::optional<Duration> linger;
  std::optional<Duration> wind_down;
  std::optional<Duration> patience;
  std::optional<Duration> horizon;
  std::optional<Duration> grace;
  std::optional<Duration> splay;
  std::optional<int> signal;
  std::optional<Duration> max_age;
  std::optional<ContainerAction> containers;

  bool names_root() const {
    return !root.empty() || !root_program.empty() || !root_subcommand.empty();
  }
  bool names_user() const { return !user.empty() || !group.names.empty(); }
  bool names_place() const {
    return !cgroup.empty() || !pod_namespace.empty() || !pod.empty() || !container.empty();
  }
  bool names_holding() const { return !cwd.empty() || !port.empty() || !device.empty(); }
};

// A key that sets a wait, at the top level and in a rule.
struct WaitKey {
  std::string_view name;
  Duration Treatment::*value;
  std::optional<Duration> Rule::*in_rule;
};
inline constexpr std::array<WaitKey, 6> kWaitKeys = {{
    {"linger", &Treatment::linger, &Rule::linger},
    {"wind_down", &Treatment::wind_down, &Rule::wind_down},
    {"patience", &Treatment::patience, &Rule::patience},
    {"horizon", &Treatment::horizon, &Rule::horizon},
    {"grace", &Treatment::grace, &Rule::grace},
    {"splay", &Treatment::splay, &Rule::splay},
}};

// What one user has chosen for their own processes.
struct UserRules {
  Rule top_level;  // Matches everything, and sets the top-level keys that their file gives.
  std::vector<Rule> rules;
};

struct Config {
  Treatment defaults;
  Duration stale_after = std::chrono::minutes(10);
  uint32_t max_reaps_per_minute = 0;
  uint32_t max_processes = 65536;
  std::vector<std::string> disable_rules;

  // Set by `orphanctl run`, and no key: how long a leftover that works or is busy may go on.
  std::optional<Duration> settle;

  bool notify = true;            // A reap writes a line to its victim's terminal.
  bool record_arguments = true;  // False: the history, the log and Events name programs only.
  uint64_t history_max_bytes = uint64_t{64} << 20;
  std::string metrics_listen;                          // HOST:PORT; empty is off.
  std::string docker_socket = "/var/run/docker.sock";  // Empty is off.
  std::string kubernetes_node;                         // This node's name; empty is off.
  Scope scope = Scope::kAll;                           // "all" or "pods".
  std::vector<std::string> exclude_namespaces;         // Globs.
  bool kubernetes_events = true;

  std::vector<Rule> rules;  // The operator's, then the built-in ones that are not disabled.
  std::map<uid_t, UserRules> user_rules;

  // Each top-level key that was given, with the last file that gave it, or "" for a flag.
  std::map<std::string, std::string, std::less<>> given;
  std::vector<std::string> files;                // Those that were read, in order.
  std::vector<std::string> files_with_settings;  // Those that do more than ask for a dry run.
  std::vector<std::string> empty_files;          // The main file also counts if it is missing.
  std::vector<ConfigWarning> warnings;

  template <typename Visit>
  void for_each_rule(const Visit& visit) {
    for (Rule& rule : rules) visit(rule);
    for (auto& [uid, own] : user_rules) {
      visit(own.top_level);
      for (Rule& rule : own.rules) visit(rule);
    }
  }
  // Whether any rule has `cwd`, `port` or `device`.
  bool matches_holdings() const;
};

}  // namespace orphan

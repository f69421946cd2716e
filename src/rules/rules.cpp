#include "orphan/rules/rules.h"

#include <algorithm>

#include "orphan/rules/glob.h"
#include "orphan/rules/program.h"

namespace orphan {
namespace {

// One command as rules see it. Most rules fail on the program, so the line is joined on demand.
class Side {
 public:
  explicit Side(std::span<const std::string> command, bool cut = false)
      : command_(command), cut_(cut), program_(find_program(command)) {}

  bool runs(const Globs& programs) const {
    if (programs.empty()) return true;
    if (command_.empty()) return false;
    const auto also = [&](std::string_view name) {
      return !name.empty() && any_glob_matches(programs, name);
    };
    return any_glob_matches(programs, program_.name) || also(program_.interpreter) ||
           also(program_.file);
  }

  // `in_doubt` is the answer when it depends on the part that was cut off.
  bool reads(const Globs& patterns, bool in_doubt) {
    if (patterns.empty()) return true;
    if (command_.empty()) return false;
    if (!cut_) return any_glob_matches(patterns, line());
    const auto test = in_doubt ? glob_may_match : glob_must_match;
    return std::any_of(patterns.begin(), patterns.end(),
                       [&](const std::string& pattern) { return test(pattern, line()); });
  }

 private:
  std::string_view line() {
    if (line_.empty()) line_ = join_command(Command(command_.begin(), command_.end()));
    return line_;
  }

  std::span<const std::string> command_;
  bool cut_;
  Program program_;
  std::string line_;
};

bool in_place(const Rule& rule, const Subject& subject) {
  const auto named = [&](const Globs& patterns, std::string Workload::*field) {
    if (patterns.empty()) return true;
    if (subject.workload == nullptr) return false;
    const std::string& name = subject.workload->*field;
    return !name.empty() && any_glob_matches(patterns, name);
  };
  const auto in_cgroup = [&](const std::string& path) {
    return any_glob_matches(rule.cgroup, path);
  };
  return named(rule.pod_namespace, &Workload::pod_namespace) && named(rule.pod, &Workload::pod) &&
         named(rule.container, &Workload::container) &&
         (rule.cgroup.empty() ||
          std::any_of(subject.cgroups.begin(), subject.cgroups.end(), in_cgroup));
}

bool covers_user(const Rule& rule, uid_t uid) {
  return (rule.user.empty() || std::ranges::count(rule.user, uid) > 0) &&
         (rule.group.names.empty() || std::ranges::binary_search(rule.group.members, uid));
}

template <typename T>
bool agrees(const std::optional<T>& wanted, const T& actual) {
  return !wanted || *wanted == actual;
}

class Matcher {
 public:
  explicit Matcher(const Subject& subject)
      : subject_(subject),
        root_(subject.root_command, subject.root_command_cut),
        orphan_(subject.command) {}

  bool matches(const Rule& rule) {
    return root_.runs(rule.root_program) && orphan_.runs(rule.program) &&
           covers_user(rule, subject_.uid) && agrees(rule.execed, subject_.execed) &&
           agrees(rule.inherited_stdout, subject_.inherited_stdout) && in_place(rule, subject_) &&
           root_.reads(rule.root, rule.action != Action::kReap) &&
           orphan_.reads(rule.process, false);
  }

 private:
  const Subject& subject_;
  Side root_;
  Side orphan_;
};

bool also_matches(const Rule& rule, const Subject& subject, const Enclosing& outer) {
  const bool names_root = !rule.root.empty() || !rule.root_program.empty();
  if (!names_root && !rule.names_user() && !rule.names_place()) {
    return outer.command.empty() ||
           std::equal(outer.command.begin(), outer.command.end(), subject.root_command.begin(),
                      subject.root_command.end());
  }
  if (!covers_user(rule, outer.uid)) return false;
  if (rule.names_place() && !outer.same_cgroup) return false;
  if (!names_root || outer.command.empty()) return true;
  Side side(outer.command);
  return side.runs(rule.root_program) && side.reads(rule.root, true);
}

bool outermost(const Rule& rule, const Subject& subject) {
  if (subject.root_command_inherited && !(rule.root.empty() && rule.root_program.empty())) {
    return false;
  }
  if (!subject.enclosing) return true;
  const std::span<const Enclosing> sessions = subject.enclosing();
  return std::none_of(sessions.begin(), sessions.end(),
                      [&](const Enclosing& outer) { return also_matches(rule, subject, outer); });
}

bool covers(const Rule& rule, const Ending& ending) {
  if (rule.on == Trigger::kFailure) return ending.failed();
  if (rule.on == Trigger::kSignal) return ending.by_signal();
  return true;
}

template <typename T>
void take(T& value, const std::optional<T>& given) {
  if (given) value = *given;
}

void ignore(std::vector<Reason>& marks, Reason mark) {
  if (std::find(marks.begin(), marks.end(), mark) == marks.end()) marks.push_back(mark);
}

}  // namespace

Ruling apply_rules(const Config& config, const Subject& subject) {
  const bool failed = subject.ending.failed();
  Ruling ruling{.triggered = failed, .treatment = config.defaults};
  Treatment& treatment = ruling.treatment;
  Policy after_success = treatment.policy;
  Matcher matcher(subject);
  // From last to first, so that an earlier rule overwrites what a later one has set.
  for (auto next = config.rules.rbegin(); next != config.rules.rend(); ++next) {
    const Rule& rule = *next;
    if (!covers(rule, subject.ending) || !matcher.matches(rule)) continue;
    const bool any_exit = rule.on == Trigger::kAnyExit;
    if (any_exit && rule.action == Action::kReap && !outermost(rule, subject)) continue;

    ruling.triggered = ruling.triggered || any_exit;
    if (rule.action >= ruling.action) {  // Declared in order of precedence.
      ruling.action = rule.action;
      ruling.rule = &rule;
    }
    if (failed || any_exit) {
      take(treatment.policy, rule.policy);
      take(ruling.containers, rule.containers);
      for (const Reason mark : rule.ignore_marks) {
        ignore(ruling.ignored_marks, mark);
        // The children of a root that succeeded have this mark for the very same cause.
        if (mark == Reason::kRootSucceeded && !failed)
          ignore(ruling.ignored_marks, Reason::kHandedOff);
      }
    }
    if (rule.policy != Policy::kEverything) take(after_success, rule.policy);
    take(ruling.allows_thorough, rule.thorough);
    take(ruling.watches_children, rule.watch_children);
    take(treatment.dry_run, rule.dry_run);
    take(treatment.linger, rule.linger);
    take(treatment.wind_down, rule.wind_down);
    take(treatment.patience, rule.patience);
    take(treatment.horizon, rule.horizon);
    take(treatment.grace, rule.grace);
    take(treatment.splay, rule.splay);
    take(treatment.signal, rule.signal);
  }
  // `thorough` watches successes too, so a rule can choose it for them, or choose less.
  const bool thorough = after_success == Policy::kThorough || treatment.policy == Policy::kThorough;
  ruling.impose(!ruling.triggered && thorough ? after_success : treatment.policy);
  return ruling;
}

bool heeds_successes(const Config& config) {
  const auto heeds = [](const Rule& rule) {
    return rule.on == Trigger::kAnyExit || (!rule.on && rule.policy == Policy::kThorough);
  };
  // Any pod may choose `thorough` for itself.
  return config.defaults.policy == Policy::kThorough || !config.kubernetes_node.empty() ||
         std::any_of(config.rules.begin(), config.rules.end(), heeds);
}

const Rule* find_age_rule(const Config& config, const Subject& subject) {
  Matcher matcher(subject);
  for (const Rule& rule : config.rules) {
    if (rule.max_age && matcher.matches(rule)) return &rule;
  }
  return nullptr;
}

}  // namespace orphan

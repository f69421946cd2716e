#include "orphan/rules/rules.h"

#include <algorithm>

#include "orphan/model/facts.h"
#include "orphan/rules/glob.h"
#include "orphan/rules/program.h"

namespace orphan {
namespace {

// Matches patterns against the first `limit` bytes of a text.
struct Patterns {
  // `in_doubt` is the answer when it depends on a part that was cut off.
  bool match(const Globs& patterns, std::string_view text, bool in_doubt, bool cut = false) const {
    if (!cut && text.size() <= limit) return any_glob_matches(patterns, text);
    const auto test = in_doubt ? glob_may_match : glob_must_match;
    return std::ranges::any_of(
        patterns, [&](const std::string& one) { return test(one, text.substr(0, limit)); });
  }

  size_t limit = SIZE_MAX;
};

// One command as rules see it. Most rules fail on the program, so the line is joined on demand.
class Side {
 public:
  explicit Side(std::span<const std::string> command, bool cut = false)
      : command_(command), cut_(cut), program_(find_program(command)) {}

  bool runs(const Globs& programs, Patterns how = {}) const {
    if (programs.empty()) return true;
    if (command_.empty()) return false;
    const auto also = [&](std::string_view name) {
      return !name.empty() && how.match(programs, name, false);
    };
    return how.match(programs, program_.name, false) || also(program_.interpreter) ||
           also(program_.file);
  }

  bool has_subcommand(const Globs& patterns, Patterns how = {}) const {
    const auto matches = [&](std::string_view word) {
      return !word.empty() && how.match(patterns, word, false);
    };
    return patterns.empty() || std::ranges::any_of(program_.subcommands, matches);
  }

  bool reads(const Globs& patterns, bool in_doubt, Patterns how = {}) {
    if (patterns.empty()) return true;
    if (command_.empty()) return false;
    if (line_.empty()) line_ = join_command(Command(command_.begin(), command_.end()));
    return how.match(patterns, line_, in_doubt, cut_);
  }

 private:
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
         (rule.cgroup.empty() || std::ranges::any_of(subject.cgroups, in_cgroup));
}

// With a slash too, so that "/srv/app/*" covers /srv/app itself.
bool works_in(const Globs& patterns, const std::string& cwd, bool in_doubt, Patterns how) {
  if (cwd.empty()) return in_doubt;
  return how.match(patterns, cwd, in_doubt) || how.match(patterns, cwd + '/', in_doubt);
}

bool holds_what_it_names(const Rule& rule, const Facts* facts, bool in_doubt, Patterns how) {
  if (!rule.names_holding()) return true;
  if (facts == nullptr) return false;
  const auto serves_port = [&](const Descriptor& one) {
    const bool serves = one.kind == ORPHAN_FILE_TCP_LISTENER ||
                        (one.kind == ORPHAN_FILE_INET && one.peer_port == 0);
    return serves && std::ranges::binary_search(rule.port, one.port);
  };
  size_t budget = how.limit;  // All the paths together count as one text.
  const auto is_device = [&](const Descriptor& one) {
    if (one.kind != ORPHAN_FILE_DEVICE && one.kind != ORPHAN_FILE_TERMINAL) return false;
    if (one.name.size() > budget) return in_doubt;
    budget -= one.name.size();
    return any_glob_matches(rule.device, one.name);
  };
  return (rule.cwd.empty() || works_in(rule.cwd, facts->cwd, in_doubt, how)) &&
         (rule.port.empty() || facts->find_descriptor(serves_port) != nullptr) &&
         (rule.device.empty() || facts->find_descriptor(is_device) != nullptr);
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

  bool matches(const Rule& rule, Patterns how = {}) {
    const bool in_doubt = rule.action != Action::kReap || rule.dry_run == true;
    return root_.runs(rule.root_program, how) && orphan_.runs(rule.program, how) &&
           root_.has_subcommand(rule.root_subcommand, how) &&
           orphan_.has_subcommand(rule.subcommand, how) && covers_user(rule, subject_.uid) &&
           agrees(rule.execed, subject_.execed) &&
           agrees(rule.inherited_stdout, subject_.inherited_stdout) && in_place(rule, subject_) &&
           holds_what_it_names(rule, subject_.holder, in_doubt, how) &&
           root_.reads(rule.root, in_doubt, how) && orphan_.reads(rule.process, in_doubt, how) &&
           (rule.except.empty() || !orphan_.reads(rule.except, !in_doubt, how));
  }

 private:
  const Subject& subject_;
  Side root_;
  Side orphan_;
};

bool also_matches(const Rule& rule, const Subject& subject, const Enclosing& outer) {
  const bool names_root = rule.names_root();
  if (!names_root && !rule.names_user() && !rule.names_place()) {
    return outer.command.empty() ||
           std::equal(outer.command.begin(), outer.command.end(), subject.root_command.begin(),
                      subject.root_command.end());
  }
  if (!covers_user(rule, outer.uid)) return false;
  if (rule.names_place() && !outer.same_cgroup) return false;
  if (!names_root || outer.command.empty()) return true;
  Side side(outer.command);
  return side.runs(rule.root_program) && side.has_subcommand(rule.root_subcommand) &&
         side.reads(rule.root, true);
}

bool outermost(const Rule& rule, const Subject& subject) {
  if (subject.root_command_inherited && rule.names_root()) return false;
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

// Builds a ruling from the weakest rule to the strongest, each overwriting what it sets.
class RulingBuilder {
 public:
  RulingBuilder(const Config& config, const Subject& subject)
      : config_(config),
        subject_(subject),
        matcher_(subject),
        ruling_{.triggered = subject.ending.failed(), .treatment = config.defaults},
        after_success_(config.defaults.policy) {
    const auto found = config.user_rules.find(subject.uid);
    if (found != config.user_rules.end()) own_ = &found->second;
  }

  Ruling build() {
    const std::vector<Rule>& rules = config_.rules;
    if (own_ != nullptr) take_settings(own_->top_level, own_dry_run_);
    for (auto rule = rules.rbegin(); rule != rules.rend(); ++rule) {
      if (rule->builtin) try_rule(*rule, ruling_.treatment.dry_run, {});
    }
    for (size_t i = own_ != nullptr ? own_->rules.size() : 0; i-- > 0;) {
      try_rule(own_->rules[i], own_dry_run_, {kTextForUserRules});
    }
    for (auto rule = rules.rbegin(); rule != rules.rend(); ++rule) {
      if (!rule->builtin) try_rule(*rule, ruling_.treatment.dry_run, {});
    }
    ruling_.treatment.dry_run = ruling_.treatment.dry_run || own_dry_run_;
    const Policy policy = ruling_.treatment.policy;
    impose(operators_policy_);
    operators_policy_ = ruling_.treatment.policy;
    impose(policy);
    ruling_.operators_policy = operators_policy_;
    return std::move(ruling_);
  }

 private:
  // `thorough` watches successes too, so a rule can choose it for them, or choose less.
  void impose(Policy policy) {
    const bool thorough = after_success_ == Policy::kThorough || policy == Policy::kThorough;
    ruling_.impose(!ruling_.triggered && thorough ? after_success_ : policy);
  }

  void try_rule(const Rule& rule, bool& dry_run, Patterns how) {
    // Elsewhere a built-in `shared` rule has no say, and would only lend its name to a verdict.
    if (rule.builtin && rule.shared == true && !subject_.under_run) return;
    // `run` has seen the install end, so what its scripts left is the job's leak.
    if (rule.builtin && subject_.under_run && !rule.root_subcommand.empty()) return;
    if (!covers(rule, subject_.ending) || !matcher_.matches(rule, how)) return;
    const bool any_exit = rule.on == Trigger::kAnyExit;
    if (any_exit && rule.action == Action::kReap && !outermost(rule, subject_)) return;

    ruling_.triggered = ruling_.triggered || any_exit;
    const Action action = rule.shared == true && subject_.under_run ? Action::kKeep : rule.action;
    if (action >= ruling_.action) {  // Declared in order of precedence.
      ruling_.action = action;
      ruling_.rule = &rule;
    }
    if (subject_.ending.failed() || any_exit) take_after_trigger(rule);
    take_settings(rule, dry_run);
  }

  void take_after_trigger(const Rule& rule) {
    take_policy(rule);
    take(ruling_.containers, rule.containers);
    for (const Reason mark : rule.ignore_marks) {
      ignore(ruling_.ignored_marks, mark);
      // The children of a root that succeeded have this mark for the very same cause.
      if (mark == Reason::kRootSucceeded && !subject_.ending.failed()) {
        ignore(ruling_.ignored_marks, Reason::kHandedOff);
      }
    }
  }

  void take_settings(const Rule& rule, bool& dry_run) {
    Treatment& treatment = ruling_.treatment;
    if (own_ != nullptr && &rule == &own_->top_level) take_policy(rule);
    if (rule.policy != Policy::kEverything) take(after_success_, rule.policy);
    take(ruling_.allows_thorough, rule.thorough);
    take(ruling_.watches_children, rule.watch_children);
    take(ruling_.counted_use, rule.counts_as_use);
    take(dry_run, rule.dry_run);
    take(treatment.signal, rule.signal);
    for (const WaitKey& key : kWaitKeys) {
      const std::optional<Duration>& wait = rule.*key.in_rule;
      if (wait && (!rule.builtin || *wait > treatment.*key.value || !was_set(key))) {
        treatment.*key.value = *wait;
      }
    }
  }

  void take_policy(const Rule& rule) {
    if (rule.builtin && operators_policy_ == Policy::kCareful) return;
    take(ruling_.treatment.policy, rule.policy);
    if (!rule.builtin) take(operators_policy_, rule.policy);
  }

  bool was_set(const WaitKey& key) const {
    return config_.given.contains(key.name) || (own_ != nullptr && own_->top_level.*key.in_rule);
  }

  const Config& config_;
  const Subject& subject_;
  const UserRules* own_ = nullptr;
  Matcher matcher_;
  Ruling ruling_;
  Policy after_success_;
  Policy operators_policy_ = config_.defaults.policy;
  bool own_dry_run_ = false;  // Kept apart, so that a user can end only their own.
};

bool any_rule(const Config& config, bool (*test)(const Rule&)) {
  return std::ranges::any_of(config.rules, test) ||
         std::ranges::any_of(config.user_rules, [&](const auto& entry) {
           return test(entry.second.top_level) || std::ranges::any_of(entry.second.rules, test);
         });
}

}  // namespace

Ruling apply_rules(const Config& config, const Subject& subject) {
  return RulingBuilder(config, subject).build();
}

bool heeds_successes(const Config& config) {
  const auto heeds = [](const Rule& rule) {
    return rule.on == Trigger::kAnyExit || (!rule.on && rule.policy == Policy::kThorough);
  };
  // Any pod may choose `thorough` for itself.
  return config.defaults.policy == Policy::kThorough || !config.kubernetes_node.empty() ||
         any_rule(config, heeds);
}

bool Config::matches_holdings() const {
  return any_rule(*this, [](const Rule& rule) { return rule.names_holding(); });
}

const Rule* find_age_rule(const Config& config, const Subject& subject) {
  Matcher matcher(subject);
  for (const Rule& rule : config.rules) {
    if (rule.max_age && matcher.matches(rule)) return &rule;
  }
  return nullptr;
}

}  // namespace orphan

#include "slips.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "keys.h"
#include "orphan/sys/spelling.h"

namespace orphan {
namespace {

constexpr std::string_view kMoveItUp = "for all processes, put it above the first [[rule]]";

bool is_also_top_level(const KeyPlace& key) {
  return find_key(config_keys(), key.name) != nullptr;
}

// `action` and `on` aside, whose values decide.
bool has_effect(const KeyPlace& key) {
  constexpr std::array<std::string_view, 7> kActing = {"counts_as_use", "thorough",       "shared",
                                                       "ignore_marks",  "watch_children", "max_age",
                                                       "containers"};
  return is_also_top_level(key) || std::ranges::count(kActing, key.name) > 0;
}

// Whether a process that the rule fails to match can be worse off for it.
bool protects(const Rule& rule) {
  const bool waits =
      std::ranges::any_of(kWaitKeys, [&](const WaitKey& key) { return !!(rule.*key.in_rule); });
  const bool harsher = rule.policy == Policy::kEverything || !rule.ignore_marks.empty() ||
                       rule.max_age || rule.containers || rule.dry_run == false;
  return rule.action != Action::kReap || rule.dry_run == true || rule.thorough == false ||
         rule.shared == true || waits || rule.signal || !harsher ||
         rule.policy.value_or(Policy::kEverything) != Policy::kEverything;
}

class RuleCheck {
 public:
  RuleCheck(Draft& draft, const Rule& rule, const RulePlace& place)
      : draft_(draft), rule_(rule), place_(place) {}

  void run() {
    check_action();
    for (const KeyPlace& key : place_.keys) check_placement(key);
    for (const auto& [key, member] : kPatternKeys) check_patterns(key, rule_.*member);
    if (!rule_.group.names.empty() && rule_.group.members.empty()) {
      note_miss(line_of("group"),
                "group: the user database lists no member, so the rule never matches",
                "add a member and reload, or name the users with `user`");
    }
  }

 private:
  void note(bool can_reap, size_t line, std::string_view problem, std::string cure) {
    (can_reap ? draft_.slips : draft_.config.warnings)
        .push_back({fmt::format("{}:{}", place_.path, line),
                    fmt::format("rule {}: {}", in_quotes(rule_.name), problem), std::move(cure)});
  }
  void refuse(size_t line, std::string_view problem, std::string cure) {
    note(true, line, problem, std::move(cure));
  }
  // The rule matches less than was meant.
  void note_miss(size_t line, std::string_view problem, std::string cure) {
    note(protects(rule_), line, problem, std::move(cure));
  }

  bool has_key(std::string_view key) const {
    return std::ranges::count(place_.keys, key, &KeyPlace::name) > 0;
  }
  size_t line_of(std::string_view key) const {
    const auto found = std::ranges::find(place_.keys, key, &KeyPlace::name);
    return found == place_.keys.end() ? place_.line : found->line;
  }

  void check_action() {
    if (rule_.action != Action::kReap) return;
    const bool by_name = name_says_keep(rule_);
    if (rule_.dry_run != true && (by_name || reason_says_keep(rule_))) {
      const std::string_view part = by_name ? "name" : "reason";
      return refuse(line_of("action"),
                    fmt::format("its {} says keep, but it keeps nothing: its action is reap", part),
                    fmt::format(R"(write action = "keep", or change the {})", part));
    }
    if (std::ranges::any_of(place_.keys, has_effect)) return;
    const bool may_mean_keep = !has_key("action");
    if (rule_.on != Trigger::kAnyExit) {
      return note(may_mean_keep, place_.line,
                  "it changes nothing, so what it matches is reaped as usual",
                  R"(add action = "keep" to spare that, or ignore_marks or policy to reap more)");
    }
    // A pod may choose a policy for itself.
    const Config& config = draft_.config;
    if (config.defaults.policy < Policy::kThorough && config.kubernetes_node.empty()) {
      note(may_mean_keep, place_.line,
           "`on` alone reaps nothing, since what a success leaves is handed-off",
           R"(add policy = "everything" or ignore_marks = ["root-succeeded"], or action = "keep")");
    }
  }

  // Whether it comes after an empty line, below a rule that was complete, with only its like.
  bool stands_apart(const KeyPlace& key) const {
    const std::vector<KeyPlace>& keys = place_.keys;
    const auto tail = std::find_if_not(keys.rbegin(), keys.rend(), is_also_top_level).base();
    const auto gap = std::find_if(tail, keys.end(), std::mem_fn(&KeyPlace::after_empty_line));
    if (gap == keys.end() || key.line < gap->line) return false;
    return rule_.action != Action::kReap || std::any_of(keys.begin(), gap, has_effect);
  }

  // A rule that does nothing else was written for the sake of its `dry_run`.
  bool dry_run_may_be_for_all(const KeyPlace& key) const {
    if (rule_.dry_run != true || draft_.config.given.contains("dry_run")) return false;
    return key.after_empty_line || rule_.action != Action::kReap ||
           std::ranges::count_if(place_.keys, has_effect) > 1;
  }

  void check_placement(const KeyPlace& key) {
    if (!is_also_top_level(key)) return;
    if (key.name == "dry_run" && dry_run_may_be_for_all(key)) {
      refuse(key.line, "dry_run = true belongs to this rule alone, so all other leaks are reaped",
             fmt::format("{}, or write dry_run = false there if this is meant", kMoveItUp));
    } else if (rule_.action == Action::kKeep) {
      refuse(key.line, fmt::format("{} is of no use to what is kept", key.name),
             std::string(kMoveItUp));
    } else if (stands_apart(key)) {
      refuse(key.line,
             fmt::format("{} belongs to this rule alone, in spite of the empty line", key.name),
             fmt::format("{}, or take out the empty line if this is meant", kMoveItUp));
    }
  }

  void check_patterns(std::string_view key, const Globs& patterns) {
    // Only where a miss ends in a reap.
    const bool spares_by_line = (key == "root" || key == "process") &&
                                rule_.action != Action::kReap &&
                                (key == "root" ? rule_.root_program : rule_.program).empty();
    const bool excepts = key == "except";
    for (const std::string& pattern : patterns) {
      if (std::optional<ConfigWarning> slip = pattern_slip(key, pattern, patterns)) {
        note(excepts || protects(rule_), line_of(key), slip->problem, std::move(slip->cure));
      } else if ((spares_by_line || excepts) && pattern.find_first_of("* ") == std::string::npos) {
        refuse(line_of(key),
               fmt::format("{}: {} must be the whole command line, so it misses one with arguments",
                           key, in_quotes(pattern)),
               excepts ? "add a *"
                       : fmt::format("give the name to `{}`, or add a *",
                                     key == "root" ? "root_program" : "program"));
      }
    }
  }

  Draft& draft_;
  const Rule& rule_;
  const RulePlace& place_;
};

}  // namespace

void find_slips(Draft& draft) {
  Config& config = draft.config;
  for (const std::string& pattern : config.exclude_namespaces) {
    if (std::optional<ConfigWarning> slip = pattern_slip("exclude_namespaces", pattern, {})) {
      const auto origin = draft.exclude_origins.find(pattern);
      slip->where = origin == draft.exclude_origins.end() ? "--exclude-namespaces" : origin->second;
      draft.slips.push_back(std::move(*slip));
    }
  }
  for (size_t i = 0; i < draft.rule_places.size(); ++i) {
    RuleCheck(draft, config.rules[i], draft.rule_places[i]).run();
  }
}

}  // namespace orphan

// Finds where a rule would turn on something that a snapshot does not hold.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "orphan/rules/glob.h"
#include "orphan/rules/privacy.h"
#include "orphan/rules/program.h"
#include "orphan/rules/subject.h"
#include "rejudging.h"

namespace orphan {
namespace {

std::string with_masks_as(std::string line, std::string_view text) {
  for (size_t at = 0; (at = line.find(kMask, at)) != std::string::npos; at += text.size()) {
    line.replace(at, kMask.size(), text);
  }
  return line;
}

// Whether the hidden parts of the command decide if one of the patterns matches it.
bool depends_on_hidden(const Globs& patterns, const Command& command, bool names_only) {
  if (patterns.empty() || command.empty()) return false;
  if (names_only) return true;
  const std::string line = join_command(command);
  const size_t known = line.find(kMask);
  if (known == std::string::npos) return false;
  // Only a star takes both nothing and a run of NULs, and a star takes anything.
  const auto must_match = [&](const std::string& pattern) {
    return glob_matches(pattern, with_masks_as(line, "")) &&
           glob_matches(pattern, with_masks_as(line, std::string(kMask.size(), '\0')));
  };
  const auto may_match = [&](const std::string& pattern) {
    return glob_may_match(pattern, line.substr(0, known));
  };
  return std::ranges::none_of(patterns, must_match) && std::ranges::any_of(patterns, may_match);
}

bool has_mask(std::string_view text) {
  return text.find(kMask) != std::string_view::npos;
}

// Takes out of a rule's keys for one command those that cannot be answered, and says if there were
// any.
bool drop_hidden_keys(Globs& line, Globs& program, Globs& subcommand, const Command& command,
                      bool names_only) {
  const Program found = find_program(command);
  const bool no_program = has_mask(found.name);
  const bool no_subcommand =
      names_only || no_program || std::ranges::any_of(found.subcommands, has_mask);
  bool any = false;
  const auto drop_if = [&any](bool hidden, Globs& key) {
    if (hidden && !std::exchange(key, {}).empty()) any = true;
  };
  drop_if(depends_on_hidden(line, command, names_only), line);
  drop_if(no_program, program);
  drop_if(no_subcommand, subcommand);
  return any;
}

// One rule, and one member as the orphan of `root`.
class Pairing {
 public:
  Pairing(const Snapshot& snapshot, const Rule& rule, const Process& root, const Member& member)
      : root_(root), member_(member), root_command_(root.recorded_command()) {
    Rule& wide = widest_.rules.emplace_back(rule);
    const Command& own = member.facts->command;
    const bool names_only = snapshot.names_only;
    widened_ = drop_hidden_keys(wide.root, wide.root_program, wide.root_subcommand, root_command_,
                                names_only);
    widened_ |= drop_hidden_keys(wide.process, wide.program, wide.subcommand, own, names_only);
    if (depends_on_hidden(wide.except, own, names_only)) {
      wide.except.clear();
      widened_ = true;
    }
    if ((names_only || !snapshot.full_facts) && (!wide.cwd.empty() || !wide.device.empty())) {
      wide.cwd = wide.device = {};
      widened_ = true;
    }
  }

  bool in_doubt() const { return widened_ && may_match(); }

  bool may_match() const {
    const Subject subject = subject_of(root_, root_command_, member_.process, *member_.facts);
    return apply_rules(widest_, subject).rule != nullptr;
  }

 private:
  const Process& root_;
  const Member& member_;
  const Command root_command_;
  Config widest_;  // With the rule less the keys that the snapshot cannot answer.
  bool widened_ = false;
};

// An `any-exit` rule that reaps matches only the outermost session that it fits.
bool ancestors_in_doubt(const Snapshot& snapshot, const Session& session, const Rule& rule) {
  if (rule.on != Trigger::kAnyExit || rule.action != Action::kReap) return false;
  const auto hidden = [&](const Ancestor& one) {
    Rule wide = rule;
    return drop_hidden_keys(wide.root, wide.root_program, wide.root_subcommand,
                            one.process.recorded_command(), snapshot.names_only);
  };
  return !snapshot.all_ancestors || std::ranges::any_of(session.ancestors, hidden);
}

// `thorough` also asks what the rules say of the member's own launchers.
bool launchers_in_doubt(const Snapshot& snapshot, const Session& session, const Rule& rule,
                        const Member& member) {
  if (member.policy() != Policy::kThorough &&
      snapshot.courses[member.top].terms.policy != Policy::kThorough) {
    return false;
  }
  for (size_t i = member.parent; i != 0 && session.members[i].process.ended();
       i = session.members[i].parent) {
    if (Pairing(snapshot, rule, session.members[i].process, member).in_doubt()) return true;
  }
  return false;
}

}  // namespace

std::string doubt_about_rules(const Snapshot& snapshot, const Session& session,
                              const RulesDigest& rules, size_t index) {
  const Member& member = session.members[index];
  const Ruling& ruling = member.ruling;
  if (ruling.action == Action::kKeep && ruling.rule != nullptr &&
      !Pairing(snapshot, *ruling.rule, session.root(), member).in_doubt()) {
    return {};  // No other rule could overrule that.
  }
  if (snapshot.user_rules) return "its user had rules of their own, which are not stored";
  // The daemon saw the whole command. Had a rule of its own matched otherwise, its terms would show
  // it.
  Terms terms = Terms::of(ruling);
  const bool same_mode = std::exchange(terms.dry_run, snapshot.courses[index].terms.dry_run) ==
                         snapshot.courses[index].terms.dry_run;
  const bool same_terms = terms == snapshot.courses[index].terms;
  for (const Rule& rule : session.config->rules) {
    const bool was_tried =
        rule.builtin ? rules.builtin == snapshot.rules.builtin : rules.own == snapshot.rules.own;
    if (was_tried && same_terms && (same_mode || !rule.dry_run)) continue;
    const bool needs_ancestors = rule.on == Trigger::kAnyExit && !snapshot.all_ancestors;
    if (was_tried && snapshot.masks_change_nothing && !needs_ancestors) continue;
    const Pairing pairing(snapshot, rule, session.root(), member);
    if (pairing.in_doubt() || launchers_in_doubt(snapshot, session, rule, member)) {
      return fmt::format("the rule \"{}\" depends on arguments or paths that were not stored",
                         rule.name);
    }
    if (ancestors_in_doubt(snapshot, session, rule) && pairing.may_match()) {
      return fmt::format(
          "the rule \"{}\" depends on the launcher's ancestors, which were not stored", rule.name);
    }
  }
  return {};
}

}  // namespace orphan

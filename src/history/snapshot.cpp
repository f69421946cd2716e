#include "orphan/history/snapshot.h"

#include <zlib.h>

#include <algorithm>

#include "orphan/config/load.h"
#include "orphan/model/json.h"
#include "orphan/model/usage_json.h"
#include "orphan/rules/glob.h"
#include "orphan/rules/privacy.h"
#include "orphan/rules/program.h"

namespace orphan {
namespace {

State state_of(const Step& step) {
  if (step.kind == Step::Kind::kWait) return State::kPending;
  if (step.kind == Step::Kind::kReap) return State::kReaped;
  return spares(step.verdict.reason) ? State::kSpared : State::kWouldReap;
}

// All that the keys `program` and `root_program` read.
Command names_in(const Command& command) {
  if (command.empty()) return {};
  const Program program = find_program(command);
  std::string name(program.file.empty() ? program.name : program.file);
  if (program.interpreter.empty()) return {std::move(name)};
  return {std::string(program.interpreter), std::move(name)};
}

Command fit_to_store(const Command& command, bool cut, bool names_only) {
  Who who{.command = command, .command_cut = cut};
  cut_and_mask(who);
  // A rule on programs must not be answered from a command that now names another.
  if (names_in(who.command) != names_in(command)) return {std::string(kMask)};
  if (names_only) return names_in(who.command);
  if (who.command_cut && !who.command.empty() && !who.command.back().ends_with(kMask)) {
    who.command.back() += kMask;
  }
  return std::move(who.command);
}

// What each key that reads arguments says of the command.
std::vector<bool> answers_of_rules(const Config& config, const Command& command) {
  const std::string line = join_command(command);
  const auto subcommands = find_program(command).subcommands;
  std::vector<bool> answers;
  for (const Rule& rule : config.rules) {
    for (const Globs* patterns : {&rule.root, &rule.process, &rule.except}) {
      answers.push_back(any_glob_matches(*patterns, line));
    }
    for (const Globs* patterns : {&rule.root_subcommand, &rule.subcommand}) {
      answers.push_back(std::ranges::any_of(subcommands, [&](std::string_view word) {
        return !word.empty() && any_glob_matches(*patterns, word);
      }));
    }
  }
  return answers;
}

bool matched_alike(const Config& config, const Command& whole, const Command& stored) {
  return whole == stored || (names_in(whole) == names_in(stored) &&
                             answers_of_rules(config, whole) == answers_of_rules(config, stored));
}

void set_command(Process& process, const Command& command) {
  std::string raw;
  for (const std::string& argument : command) raw += argument + '\0';
  std::ranges::fill(process.command, '\0');
  process.command_length = raw.copy(process.command, sizeof process.command);
  if (raw.size() > sizeof process.command) process.flags |= ORPHAN_COMMAND_CUT;
}

// These two return whether the rules match the result as they matched the original.
bool mask_record(Process& process, const Config& config) {
  const Command whole = process.recorded_command();
  const bool was_cut = process.has(ORPHAN_COMMAND_CUT);
  const Command fit = fit_to_store(whole, was_cut, !config.record_arguments);
  if (fit != whole) set_command(process, fit);
  // Rules also ask how a command that was cut might go on.
  return !process.has(ORPHAN_COMMAND_CUT) && matched_alike(config, whole, fit);
}

bool mask_facts(Facts& facts, const Config& config) {
  const auto mask_name = [&](Descriptor& file) {
    // The names of devices and of these sockets are the machine's, and judging reads them.
    if (file.name.empty() || file.kind == ORPHAN_FILE_DEVICE || file.is_housekeeping() ||
        file.leads_to_display()) {
      return;
    }
    file.name = config.record_arguments ? mask_file_names(file.name) : "a file";
  };
  for (Descriptor* standard : {&facts.in, &facts.out, &facts.err}) mask_name(*standard);
  std::ranges::for_each(facts.others, mask_name);
  if (!config.record_arguments) facts.cwd.clear();
  const Command whole = std::move(facts.command);
  facts.command = fit_to_store(whole, /*cut=*/false, !config.record_arguments);
  return matched_alike(config, whole, facts.command);
}

uint64_t checksum(const std::string& text) {
  const auto* bytes = reinterpret_cast<const Bytef*>(text.data());
  return uint64_t{crc32_z(0, bytes, text.size())} << 32 | adler32_z(1, bytes, text.size());
}

}  // namespace

Terms Terms::of(const Ruling& ruling) {
  const Treatment& treatment = ruling.treatment;
  Terms terms{treatment.policy,        ruling.action,        ruling.triggered,  treatment.dry_run,
              ruling.watches_children, ruling.ignored_marks, treatment.linger,  treatment.splay,
              treatment.wind_down,     treatment.patience,   treatment.horizon, ruling.counted_use};
  std::ranges::sort(terms.ignored_marks);
  return terms;
}

ORPHAN_JSON_FIELDS(Terms, policy, action, triggered, dry_run, watches_children, ignored_marks,
                   linger, splay, wind_down, patience, horizon, counted_use)
ORPHAN_JSON_FIELDS(RulesDigest, builtin, own, all)
ORPHAN_JSON_FIELDS(Snapshot::Course, terms, usage, left_alone, step)

void json_fields(JsonFields& field, Snapshot& snapshot) {
  json_fields(field, snapshot.evidence);
  field("courses", snapshot.courses);
  field("at", snapshot.at);
  field("time", snapshot.time);
  field("since", snapshot.since);
  field("hold", snapshot.hold);
  field("splay_share", snapshot.splay_share);
  field("max_reaps_per_minute", snapshot.max_reaps_per_minute);
  field("all_ancestors", snapshot.all_ancestors);
  field("names_only", snapshot.names_only);
  field("full_facts", snapshot.full_facts);
  field("user_rules", snapshot.user_rules);
  field("masks_change_nothing", snapshot.masks_change_nothing);
  field("rules", snapshot.rules);
  if (snapshot.courses.size() != snapshot.evidence.members.size()) {
    throw BadJson("each member must have a course");
  }
}

bool deserves_snapshot(const Planning& planning, std::unordered_set<ProcessId>& weighed) {
  bool deserves = false;
  for (const Step& step : planning.plan.steps) {
    const Member& member = planning.session.members[step.member];
    const bool leads = !member.branch.countdown && member.branch.reported == Reason::kNone;
    // What `thorough` finds abandoned has a wait of its own, whatever became of its parent.
    const bool on_its_own = leads || step.verdict.reason == Reason::kAbandoned;
    if (!on_its_own || member.process.being_reaped()) continue;
    // A wait that has no words is the linger.
    const bool is_news =
        step.kind != Step::Kind::kWait ||
        (!step.verdict.grounds.empty() && weighed.insert(member.process.id).second);
    deserves = deserves || is_news;
  }
  return deserves;
}

std::optional<size_t> snapshot_bytes(const Session& session) {
  if (session.members.size() > Snapshot::kMaxMembers) return std::nullopt;
  size_t bytes = session.members.size() * (sizeof(MemberEvidence) + sizeof(Snapshot::Course)) +
                 session.ancestors.size() * sizeof(Ancestor);
  for (const Member& member : session.members) {
    if (!member.facts) continue;
    bytes += member.facts->others.size() * (sizeof(Descriptor) + sizeof(Usage::Position));
    for (const std::string& argument : member.facts->command) {
      bytes += sizeof(std::string) + argument.size();
    }
    if (bytes > Snapshot::kMaxBytes) return std::nullopt;
  }
  return bytes;
}

Snapshot take_snapshot(const Planning& planning) {
  const auto& [session, progress, plan, at] = planning;
  Snapshot snapshot;
  snapshot.evidence = {{session.members.begin(), session.members.end()},
                       session.ancestors,
                       session.order,
                       session.complete};
  for (const Member& member : session.members) {
    Snapshot::Course& course = snapshot.courses.emplace_back();
    if (!member.facts) continue;
    const Memory memory = progress.recall(member.process.id);
    course.terms = Terms::of(member.ruling);
    course.left_alone = memory.left_alone;
    if (memory.usage != nullptr) course.usage = *memory.usage;
  }
  for (const Step& step : plan.steps) snapshot.courses[step.member].step = state_of(step);
  snapshot.full_facts = true;
  snapshot.at = at;
  snapshot.time = std::chrono::system_clock::now();
  snapshot.since = progress.since;
  snapshot.hold = progress.hold;
  snapshot.splay_share = progress.splay_share;
  return snapshot;
}

void mask(Snapshot& snapshot, const Config& config) {
  const bool names_only = snapshot.names_only = !config.record_arguments;
  snapshot.max_reaps_per_minute = config.max_reaps_per_minute;
  snapshot.all_ancestors = std::ranges::any_of(
      config.rules, [](const Rule& rule) { return rule.on == Trigger::kAnyExit; });
  snapshot.user_rules = std::ranges::any_of(snapshot.evidence.members, [&](const auto& member) {
    return member.facts && config.user_rules.contains(member.facts->uid);
  });
  bool alike = !(names_only && config.matches_holdings());
  for (Ancestor& ancestor : snapshot.evidence.ancestors) {
    alike = mask_record(ancestor.process, config) && alike;
  }
  for (MemberEvidence& member : snapshot.evidence.members) {
    alike = mask_record(member.process, config) && alike;
    if (member.facts) alike = mask_facts(*member.facts, config) && alike;
  }
  snapshot.masks_change_nothing = alike;
}

RulesDigest RulesDigest::of(const Config& config) {
  Config builtin;
  Config own;
  for (const Rule& rule : config.rules) (rule.builtin ? builtin : own).rules.push_back(rule);
  return {checksum(ORPHAND_VERSION + render_json(builtin)), checksum(render_json(own)),
          checksum(ORPHAND_VERSION + render_json(config))};
}

}  // namespace orphan

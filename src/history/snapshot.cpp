#include "orphan/history/snapshot.h"

#include <zlib.h>

#include <algorithm>
#include <iterator>

#include "orphan/config/load.h"
#include "orphan/model/json.h"
#include "orphan/model/secrets.h"
#include "orphan/model/usage_json.h"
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

Command fit_to_store(Command command, bool names_only) {
  Who who;
  who.command = names_only ? names_in(command) : std::move(command);
  cut_and_mask(who);
  if (who.command_cut && !who.command.empty()) who.command.back() += "***";
  return std::move(who.command);
}

void set_command(Process& process, const Command& command) {
  std::string raw;
  for (const std::string& argument : command) raw += argument + '\0';
  std::ranges::fill(process.command, '\0');
  process.command_length = raw.copy(process.command, sizeof process.command);
  if (raw.size() > sizeof process.command) process.flags |= ORPHAN_COMMAND_CUT;
}

void mask_record(Process& process, bool names_only) {
  const Command command = process.recorded_command();
  const Command fit = fit_to_store(command, names_only);
  if (fit != command) set_command(process, fit);
}

void mask_facts(Facts& facts, bool names_only) {
  facts.command = fit_to_store(std::move(facts.command), names_only);
  const auto mask_name = [&](Descriptor& file) {
    if (file.name.empty() || file.leads_to_system_log() || file.leads_to_display()) return;
    file.name = names_only ? "a file" : mask_secrets({file.name}).front();
  };
  for (Descriptor* standard : {&facts.in, &facts.out, &facts.err}) mask_name(*standard);
  std::ranges::for_each(facts.others, mask_name);
}

uint64_t checksum(const std::string& text) {
  const auto* bytes = reinterpret_cast<const Bytef*>(text.data());
  return uint64_t{crc32_z(0, bytes, text.size())} << 32 | adler32_z(1, bytes, text.size());
}

}  // namespace

Terms Terms::of(const Ruling& ruling) {
  const Treatment& treatment = ruling.treatment;
  Terms terms{treatment.policy,        ruling.action,        ruling.triggered, treatment.dry_run,
              ruling.watches_children, ruling.ignored_marks, treatment.linger, treatment.splay,
              treatment.wind_down,     treatment.patience};
  std::ranges::sort(terms.ignored_marks);
  return terms;
}

ORPHAN_JSON_FIELDS(Terms, policy, action, triggered, dry_run, watches_children, ignored_marks,
                   linger, splay, wind_down, patience)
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
        (!step.verdict.evidence.empty() && weighed.insert(member.process.id).second);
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
  for (Ancestor& ancestor : snapshot.evidence.ancestors) mask_record(ancestor.process, names_only);
  for (MemberEvidence& member : snapshot.evidence.members) {
    mask_record(member.process, names_only);
    if (member.facts) mask_facts(*member.facts, names_only);
  }
  for (Snapshot::Course& course : snapshot.courses) {
    if (!course.usage || course.usage->last_work.empty()) continue;
    std::string& work = course.usage->last_work;
    work = names_only ? "it worked" : mask_secrets({work}).front();
  }
}

RulesDigest RulesDigest::of(const Config& config) {
  Config builtin;
  builtin.disable_rules = config.disable_rules;
  Config own;
  std::ranges::copy_if(config.rules, std::back_inserter(own.rules),
                       [](const Rule& rule) { return !rule.builtin; });
  return {checksum(ORPHAND_VERSION + render_json(builtin)), checksum(render_json(own)),
          checksum(ORPHAND_VERSION + render_json(config))};
}

}  // namespace orphan

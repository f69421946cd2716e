#include "orphan/config/succession.h"

#include <fmt/format.h>

#include <algorithm>

#include "orphan/config/load.h"
#include "orphan/sys/spelling.h"
#include "orphan/sys/text.h"
#include "reader.h"

namespace orphan {
namespace {

struct StoredRule {
  std::string file;
  std::string toml;
};
ORPHAN_JSON_FIELDS(StoredRule, file, toml)

struct StoredPart {
  bool dry_run = false;
  bool dry_run_given = false;
  std::vector<StoredRule> rules;
  std::vector<std::string> files_with_settings;
};
ORPHAN_JSON_FIELDS(StoredPart, dry_run, dry_run_given, rules, files_with_settings)

// Groups become users, so that reading it back needs no user database. Empty if it matches nobody.
std::optional<Rule> matching_part(Rule rule) {
  rule.reason.clear();
  rule.action = Action::kReap;
  rule.policy.reset();
  rule.dry_run = rule.thorough = rule.shared = rule.watch_children = std::nullopt;
  rule.ignore_marks.clear();
  rule.counts_as_use.reset();
  rule.signal.reset();
  rule.max_age.reset();
  rule.containers.reset();
  for (const WaitKey& key : kWaitKeys) (rule.*key.in_rule).reset();
  if (rule.group.names.empty()) return rule;
  std::vector<uid_t> users = std::exchange(rule.group, {}).members;
  std::erase_if(users, [&](uid_t uid) {
    return !rule.user.empty() && std::ranges::count(rule.user, uid) == 0;
  });
  rule.user = std::move(users);
  return rule.user.empty() ? std::nullopt : std::optional(std::move(rule));
}

std::string what_it_matches(const Rule& rule) {
  std::optional<Rule> part = matching_part(rule);
  if (!part) return "";
  part->name.clear();
  return render_rule(*part);
}

// A rule with no `name` is called after its file and line, which an edit above it changes.
bool has_own_name(const Rule& rule) {
  return !rule.name.starts_with(printable(rule.file.substr(rule.file.rfind('/') + 1)) + ':');
}

class Succession {
 public:
  Succession(const Config& earlier, Config& next) : earlier_(earlier), next_(next) {
    for (const Rule& rule : next.rules) {
      if (!rule.builtin) matched_.push_back(what_it_matches(rule));
    }
  }

  void continue_top_level() {
    if (!earlier_.defaults.dry_run || next_.given.contains("dry_run")) return;
    next_.defaults.dry_run = true;
    // The warning of a missing file says that leaks are reaped.
    std::erase_if(next_.warnings, [&](const ConfigWarning& warning) {
      return std::ranges::count(next_.empty_files, warning.where) > 0;
    });
    const std::vector<std::string>& files = next_.files.empty() ? next_.empty_files : next_.files;
    next_.warnings.push_back({files.empty() ? "configuration" : printable(files.front()),
                              "dry_run is not set, so the earlier dry run goes on",
                              "write dry_run = false to reap, or dry_run = true"});
  }

  void continue_rule(const Rule& dry) {
    if (Rule* heir = heir_of(dry)) {
      if (heir->dry_run || heir->action == Action::kKeep || all_were_ended()) return;
      heir->dry_run = true;
      return warn(*heir, "it no longer sets dry_run, so its dry run goes on",
                  "give it dry_run = false to reap, or dry_run = true");
    }
    if (all_were_ended() || enforcing_source() == dry.file) return;
    Rule kept = dry;
    while (std::ranges::count(next_.rules, kept.name, &Rule::name) > 0) kept.name += " (removed)";
    warn(kept, "it was removed during its dry run, so what it matched is still only reported",
         "put it back with dry_run = false, or write dry_run = false at the top of that file");
    next_.rules.insert(std::ranges::find_if(next_.rules, &Rule::builtin), std::move(kept));
  }

 private:
  // The file that says `dry_run = false` at the top level, or "" for the flag.
  std::optional<std::string> enforcing_source() const {
    const auto given = next_.given.find("dry_run");
    if (given == next_.given.end() || next_.defaults.dry_run) return std::nullopt;
    return given->second;
  }

  // A top-level `dry_run = false` that stood beside the dry rule all along says nothing about it.
  bool all_were_ended() const {
    const std::optional<std::string> source = enforcing_source();
    const bool stood_there = earlier_.given.contains("dry_run") && !earlier_.defaults.dry_run;
    return source && (source->empty() || !stood_there);
  }

  Rule* heir_of(const Rule& dry) {
    const std::span<Rule> own = std::span(next_.rules).first(matched_.size());
    const auto named = std::ranges::find(own, dry.name, &Rule::name);
    if (named != own.end() && has_own_name(dry)) return &*named;
    const std::string wanted = what_it_matches(dry);
    Rule* found = nullptr;
    for (size_t i = 0; i < own.size(); ++i) {
      if (matched_[i] == wanted && (found == nullptr || !found->dry_run)) found = &own[i];
    }
    return found;
  }

  void warn(const Rule& rule, std::string_view problem, std::string cure) {
    next_.warnings.push_back({printable(rule.file),
                              fmt::format("rule {}: {}", in_quotes(rule.name), problem),
                              std::move(cure)});
  }

  const Config& earlier_;
  Config& next_;
  std::vector<std::string> matched_;  // By each rule that was written in `next_`.
};

}  // namespace

Config dry_part(const Config& config) {
  Config part;
  part.defaults.dry_run = config.defaults.dry_run;
  if (config.given.contains("dry_run")) part.given["dry_run"] = "";
  part.files_with_settings = config.files_with_settings;
  for (const Rule& rule : config.rules) {
    if (!rule.dry_run && rule.action != Action::kReport) continue;
    std::optional<Rule> reduced = matching_part(rule);
    if (!reduced) continue;
    reduced->action = rule.action;
    reduced->dry_run = rule.dry_run;
    part.rules.push_back(std::move(*reduced));
  }
  return part;
}

Result<Config> succeed(const Config& earlier, Config next) {
  Succession succession(earlier, next);
  succession.continue_top_level();
  for (const Rule& rule : earlier.rules) {
    if (rule.dry_run == true) succession.continue_rule(rule);
  }
  for (const std::string& file : next.empty_files) {
    if (std::ranges::count(earlier.files_with_settings, file) == 0) continue;
    if (configured_mode(next).reaps_some()) {
      return Error{printable(file) +
                   ": the file is empty or missing, so the rules and settings that it had are "
                   "gone; restore it, or put a comment in it if this is meant"};
    }
    next.files_with_settings.push_back(file);  // It must be dealt with before the dry run ends.
  }
  return next;
}

Json write_dry_part(const Config& part) {
  StoredPart stored{
      part.defaults.dry_run, part.given.contains("dry_run"), {}, part.files_with_settings};
  for (const Rule& rule : part.rules) stored.rules.push_back({rule.file, render_rule(rule)});
  return stored;
}

Result<Config> read_dry_part(const Json& json) {
  const Result<StoredPart> stored = read_json<StoredPart>(json);
  if (!stored) return stored.error();
  Draft draft;
  for (const auto& [file, toml] : stored->rules) {
    if (auto done = read_document(draft, toml, file); !done) return done.error();
  }
  Config& part = draft.config;
  part.defaults.dry_run = stored->dry_run;
  if (stored->dry_run_given) part.given["dry_run"] = "";
  part.files_with_settings = stored->files_with_settings;
  return std::move(part);
}

}  // namespace orphan

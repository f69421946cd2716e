#include "orphan/view/advice.h"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <set>

#include "orphan/model/json.h"
#include "orphan/model/reason.h"
#include "orphan/rules/glob.h"
#include "orphan/rules/rules.h"
#include "orphan/view/wording.h"

namespace orphan::cli {
namespace {

// A pattern for this name as the daemon has it, which a reply may not give in full.
std::string pattern_for(const std::string& name, bool cut = false) {
  std::string pattern = escape_glob(name);
  // An invalid byte was replaced, a secret was masked, or a module's name has a slash.
  for (const std::string_view lost : {"\xef\xbf\xbd", R"(\*\*\*)", "/"}) {
    for (size_t at = 0; (at = pattern.find(lost, at)) != std::string::npos;) {
      pattern.replace(at, lost.size(), "*");
    }
  }
  return cut ? pattern + '*' : pattern;
}

std::string program_pattern(const Who& who) {
  const std::string name = program_name(who.command);
  if (name.empty()) return "";
  std::string pattern = pattern_for(name, who.command_cut && who.command.back().ends_with(name));
  return pattern.find_first_not_of('*') == std::string::npos ? "" : pattern;
}

// The escapes of a JSON string are valid in TOML too.
std::string assignment(std::string_view key, std::string_view value) {
  return fmt::format("{} = {}\n", key, json_text(value));
}

// Rules must have different names, so what is dropped from one goes into a checksum.
std::string rule_name(const std::string& wanted) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
  std::string name = wanted.substr(0, 60);
  std::erase_if(name, [&](char c) { return kPlain.find(c) == std::string_view::npos; });
  if (name == wanted) return name;
  const auto* bytes = reinterpret_cast<const Bytef*>(wanted.data());
  return fmt::format("{}-{:08x}", name, ::crc32_z(0, bytes, wanted.size()));
}

// Empty if too little is known: a rule must not be wider than the case that prompted it.
std::string write_rule(const Finding& finding, std::string_view verb, const std::string& effect) {
  const std::string root = finding.root.redacted ? "" : program_pattern(finding.root.who);
  const std::string program = finding.object ? "" : program_pattern(finding.who);
  const bool keeps = verb == "keep";
  if (finding.object ? root.empty() : program.empty() || (root.empty() && !keeps)) return "";

  std::string name = fmt::format("{}-{}", verb, program.empty() ? "containers" : program);
  std::string keys;
  if (!root.empty()) {
    name += "-of-" + root;
    keys += assignment("root_program", root);
  }
  if (!program.empty()) keys += assignment("program", program);
  // A program's name must not reach into other tenants' pods to have it killed there.
  const std::string& pod_namespace = workload_of(finding).pod_namespace;
  if (!keeps && !pod_namespace.empty()) {
    name += "-in-" + pod_namespace;
    keys += assignment("namespace", pattern_for(pod_namespace));
  }
  return "[[rule]]\n" + assignment("name", rule_name(name)) + keys + effect;
}

// What stands in the way, where that is not something that a new rule can change.
std::string obstacle(Reason reason, const Finding& finding) {
  if (finding.object && always_respected(reason) && reason != Reason::kRule) {
    return "No rule changes this. Remove it with docker.";
  }
  switch (reason) {
    case Reason::kProtected:
      return "No rule changes this. A container's first process ends when its runtime stops it.";
    case Reason::kUnknown:
      return "No rule changes this. Start orphand before the program, and if `orphanctl status` "
             "shows lost events, raise max_processes. Until then, end it with kill(1).";
    case Reason::kNotPermitted:
      return "No rule changes this: orphand never lets one user's failure end another's process. "
             "Run the root and this process as the same user, or end it as root.";
    case Reason::kOptOut:
      return "No rule changes this. Start it without ORPHAND_KEEP=1 or a dontKillMe cookie, and "
             "without `orphanctl keep` or a pod's orphand.io/policy: off. End it with kill(1).";
    case Reason::kRule:
      if (finding.object && finding.rule.empty()) return "Remove it with `docker rm`.";
      if (finding.rule.empty()) return "No rule changes this: see scope and exclude_namespaces.";
      return fmt::format(
          "A keep rule wins over all others. Remove or narrow \"{}\", or if it is "
          "built in, add that name to disable_rules.",
          finding.rule);
    case Reason::kDryRun:
      return "To reap leaks like it, turn off dry_run (or --dry-run), in a rule or for all.";
    case Reason::kReport:
      if (finding.object) return "";
      return fmt::format("To reap leaks like it, take action = \"report\" out of the rule \"{}\".",
                         finding.rule);
    case Reason::kPaused:
      return "`orphanctl resume` ends a pause, but does not reap what leaked during it.";
    case Reason::kStale:
      return "To reap leaks that are found this late, raise stale_after.";
    case Reason::kRateLimit:
      return "To reap more leaks at a time, raise max_reaps_per_minute.";
    case Reason::kByHand:
      return "No rule is involved: somebody ran `orphanctl reap`.";
    default:
      return "";
  }
}

}  // namespace

Advice advise(const Finding& finding, bool from_history) {
  Advice advice;
  const auto note = [&](std::string text) {
    if (!text.empty()) advice.notes.push_back(std::move(text));
  };
  if (finding.zombie) note(std::string(kZombieCure));
  if (finding.state == State::kStuck && !finding.object) note(std::string(kStuckCure));
  if (!finding.newer.reason.empty()) return advice;
  const Reason reason = finding.reason;
  note(obstacle(reason, finding));
  if (always_respected(reason) || reason == Reason::kByHand) return advice;

  const bool only_listed = finding.object && reason == Reason::kReport;
  const bool wants_reaping = spares(reason) || only_listed;
  const std::string target =
      finding.object ? finding.object->id.substr(0, 12) : std::to_string(finding.who.pid);
  if (!from_history && (spares(reason) || only_reports(reason) || finding.activity)) {
    note(fmt::format("To {} it now: orphanctl reap {}", finding.object ? "remove" : "end", target));
  }
  if (!from_history && reason == Reason::kNone && !finding.object) {
    note("To spare this one: orphanctl keep " + target);
  }

  if (!wants_reaping) {
    advice.purpose = "To spare it from now on";
    advice.rule = write_rule(finding, "keep", assignment("action", "keep"));
    return advice;
  }
  const bool any_exit = reason == Reason::kRootSucceeded;
  const std::string_view verb = finding.object ? "remove" : "reap";
  advice.purpose = fmt::format("To {} it whenever this root {}", verb, any_exit ? "ends" : "fails");
  advice.rule = write_rule(finding, any_exit ? fmt::format("always-{}", verb) : std::string(verb),
                           (any_exit ? assignment("on", "any-exit") : "") +
                               (finding.object ? assignment("containers", "remove")
                                               : assignment("policy", "everything")));
  if (advice.rule.empty()) {
    note("To have it reaped next time, start its launcher with `orphanctl run --`.");
  } else if (!finding.rule.empty() && !finding.object) {
    note(fmt::format("If \"{}\" sets a policy, a new rule must come before it.", finding.rule));
  }
  return advice;
}

Advice advise(const Leaker& leaker) {
  Finding typical = leaker.example;
  typical.zombie = false;
  if (!typical.object) typical.reason = Reason::kLeak;
  Advice advice = advise(typical, true);
  if (!typical.object) {
    advice.purpose = fmt::format("If {} is meant to outlive {}", leaker.program,
                                 leaker.root.empty() ? "its root" : leaker.root);
  }
  return advice;
}

std::string render_advice(const Advice& advice, const Terminal& terminal) {
  std::string out;
  for (const std::string& note : advice.notes) out += terminal.wrap(printable(note)) + '\n';
  if (advice.rule.empty()) return out;
  const std::string lead = printable(advice.purpose) +
                           ", put this in a .toml file in /etc/orphand/conf.d and run "
                           "`orphanctl reload`:";
  return out + terminal.wrap(lead) + "\n\n" + advice.rule;
}

std::string render_rules(std::span<const Advice> advice) {
  std::string out;
  std::set<std::string_view> seen;
  for (const Advice& one : advice) {
    if (one.rule.empty() || !seen.insert(one.rule).second) continue;
    out.append(out.empty() ? "" : "\n").append(one.rule);
  }
  return out;
}

}  // namespace orphan::cli

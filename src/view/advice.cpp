#include "orphan/view/advice.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "orphan/model/reason.h"
#include "orphan/rules/rules.h"
#include "orphan/view/wording.h"
#include "rule_text.h"

namespace orphan::cli {
namespace {

// What stands in the way, where that is not something that a new rule can change.
std::string obstacle(Reason reason, const Finding& finding) {
  if (finding.object && always_respected(reason) && reason != Reason::kRule) {
    return "No rule changes this. Remove it with docker.";
  }
  switch (reason) {
    case Reason::kProtected:
      return "No rule changes this. A container's first process ends when its runtime stops it.";
    case Reason::kUnknown:
      return "No rule changes this. Only a system daemon that was running before the program knows "
             "how its launcher ended; if one was, see the lost events in `orphanctl status`. "
             "`orphanctl reap` ends one that is older than tracking, and kill(1) any other.";
    case Reason::kNotPermitted:
      return "No rule changes this: orphand never lets one user's failure end another's process. "
             "Run the launcher and this process as the same user, or end it as root.";
    case Reason::kOptOut:
      return "No rule changes this. Start it without ORPHAND_KEEP=1 or a dontKillMe cookie, and "
             "without a pod's orphand.io/policy: off. `orphanctl unkeep` undoes `orphanctl keep`. "
             "Otherwise, end it with kill(1).";
    case Reason::kRule:
      if (finding.object && finding.rule.empty()) return "Remove it with `docker rm`.";
      if (finding.rule.empty()) return "No rule changes this: see scope and exclude_namespaces.";
      return fmt::format(
          "A keep rule wins over all others. Remove or narrow \"{}\", or if it is "
          "built in, add that name to disable_rules.",
          finding.rule);
    case Reason::kAttached:
      return finding.object ? "It can be removed once no container is on it."
                            : "It stays for the sake of another process. Ask `orphanctl why` about "
                              "that one, whose verdict decides.";
    case Reason::kDryRun:
      return "To reap leaks like it, turn off dry_run (or --dry-run), in a rule or for all.";
    case Reason::kReport:
      if (finding.rule.empty()) return "";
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

RuleTarget target_of(const Finding& finding, bool from_history) {
  RuleTarget target{.root = finding.root.redacted ? nullptr : &finding.root.who,
                    .programs = {},
                    .user = finding.who.uid,
                    .pod_namespace = workload_of(finding).pod_namespace,
                    .from_history = from_history};
  if (!finding.object) target.programs = {&finding.who};
  return target;
}

void add_note(Advice& advice, std::string text) {
  if (!text.empty()) advice.notes.push_back(std::move(text));
}

void offer_keeping(Advice& advice, const Finding& finding, const RuleTarget& target) {
  advice.purpose = "To spare it from now on";
  advice.rule = write_keep_rule(target);
  if (!finding.object) return;
  add_note(advice, "To spare one like it, create it with the label orphand.keep.");
  advice.purpose = "To spare all that this root leaves, processes included";
}

void offer_removal(Advice& advice, const Finding& finding, const RuleTarget& target) {
  const bool any_exit = !finding.root.ending.failed();
  advice.purpose = fmt::format("To remove it whenever this root {}", any_exit ? "ends" : "fails");
  advice.rule = write_reap_rule(
      target, any_exit ? "always-remove" : "remove",
      (any_exit ? assignment("on", {"any-exit"}) : "") + assignment("containers", {"remove"}));
}

// A verdict gives the first mark that holds. The later ones that only say how a process was
// launched often hold too: `nohup x &` has two.
std::vector<std::string> marks_to_ignore(Reason reason, bool succeeded) {
  std::vector<std::string> marks;
  if (succeeded) marks.emplace_back(reason_name(Reason::kRootSucceeded));
  if (reason != Reason::kRootSucceeded) marks.emplace_back(reason_name(reason));
  for (const Reason later :
       {Reason::kNohup, Reason::kOwnSession, Reason::kShellJob, Reason::kBackgroundJob}) {
    if (later > reason || reason == Reason::kRootSucceeded) marks.emplace_back(reason_name(later));
  }
  return marks;
}

void offer_reaping(Advice& advice, const Answer& answer, Policy policy) {
  const Finding& finding = answer.process;
  RuleTarget target = target_of(finding, answer.from_history);
  // A subtree is spared for the mark of its top, and is judged no further.
  auto above = answer.ancestors.rbegin();
  for (; above != answer.ancestors.rend() && above->who.id != finding.root.who.id; ++above) {
    if (above->ended() || above->reason != finding.reason_text()) continue;
    target.programs.insert(target.programs.begin(), &above->who);
  }
  const bool succeeded = !finding.root.ending.failed();
  std::string effect = assignment("ignore_marks", marks_to_ignore(finding.reason, succeeded));
  // `careful` disregards ignore_marks.
  if (policy == Policy::kCareful) effect += assignment("policy", {"standard"});
  advice.rule = write_reap_rule(target, succeeded ? "always-reap" : "reap", effect);
  if (advice.rule.empty()) {
    return add_note(advice,
                    "To have it reaped next time, start its launcher with `orphanctl run --`.");
  }
  advice.purpose = fmt::format("To reap it{} whenever this root {} and it is not in use",
                               target.programs.size() > 1 ? ", with its spared ancestors," : "",
                               succeeded ? "ends" : "fails");
}

}  // namespace

Advice advise(const Answer& answer, Policy policy) {
  const Finding& finding = answer.process;
  Advice advice;
  if (finding.zombie) add_note(advice, std::string(kZombieCure));
  if (finding.state == State::kStuck && !finding.object) add_note(advice, std::string(kStuckCure));
  const Reason reason = finding.reason;
  add_note(advice, obstacle(reason, finding));
  if (always_respected(reason) || reason == Reason::kByHand) return advice;

  const std::string name =
      finding.object ? finding.object->id.substr(0, 12) : std::to_string(finding.who.pid);
  if (!answer.from_history && (spares(reason) || only_reports(reason) || finding.activity)) {
    add_note(advice, fmt::format("To {} it now: orphanctl reap {}",
                                 finding.object ? "remove" : "end", name));
  }
  if (!answer.from_history && reason == Reason::kNone && !finding.object) {
    add_note(advice, "To spare this one: orphanctl keep " + name);
  }

  const bool only_listed = finding.object && reason == Reason::kReport;
  if (reason == Reason::kAttached || (only_listed && !finding.rule.empty())) return advice;
  if (!spares(reason) && !only_listed) {
    offer_keeping(advice, finding, target_of(finding, answer.from_history));
  } else if (finding.object) {
    offer_removal(advice, finding, target_of(finding, answer.from_history));
  } else if (finding.root.ended()) {
    offer_reaping(advice, answer, policy);
  }
  return advice;
}

Advice advise(const Leaker& leaker) {
  const Finding& example = leaker.example;
  if (example.object && example.reason == Reason::kReport) {
    return advise(Answer{example, {}, true}, Policy::kStandard);
  }
  Advice advice;
  // The last row of a full table stands for many programs.
  if (leaker.program == "(other)") return advice;
  // A row counts the leaks of every user and pod.
  RuleTarget target = target_of(example, true);
  target.user.reset();
  target.pod_namespace.clear();
  offer_keeping(advice, example, target);
  if (!example.object) {
    advice.purpose = fmt::format("If {} is meant to outlive {}", leaker.program,
                                 leaker.root.empty() ? "its launcher" : leaker.root);
  }
  return advice;
}

std::string render_advice(const Advice& advice, const Terminal& terminal, bool for_operator) {
  std::string out;
  for (const std::string& note : advice.notes) out += terminal.wrap(printable(note)) + '\n';
  if (advice.rule.empty()) return out;
  const std::string lead = fmt::format(
      "{}, add this to {} and run `orphanctl reload`:", printable(advice.purpose),
      for_operator ? "a .toml file in /etc/orphand/conf.d" : "~/.config/orphand/orphand.toml");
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

#include "leftovers.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "orphan/protocol/reply_text.h"
#include "orphan/rules/privacy.h"
#include "orphan/rules/rules.h"
#include "orphan/view/holdings.h"
#include "orphan/view/wording.h"

namespace orphan::ctl {
namespace {

constexpr size_t kShownBytes = 512;  // Of a command, for people.

using Replacements = std::initializer_list<std::pair<std::string_view, std::string_view>>;

std::string replaced(std::string_view text, Replacements replacements) {
  std::string out;
  while (!text.empty()) {
    const auto* match = std::ranges::find_if(
        replacements, [&](const auto& replacement) { return text.starts_with(replacement.first); });
    const bool found = match != replacements.end();
    out += found ? match->second : text.substr(0, 1);
    text.remove_prefix(found ? match->first.size() : 1);
  }
  return out;
}

// The runners of GitHub and Azure obey these markers anywhere in a line.
std::string for_log(std::string_view text) {
  return replaced(printable(text), {{"##[", "##\\x5b"}, {"##vso[", "##vso\\x5b"}});
}

std::string for_xml(std::string_view text) {
  return replaced(printable(text), {{"&", "&amp;"},
                                    {"<", "&lt;"},
                                    {">", "&gt;"},
                                    {"\"", "&quot;"},
                                    {"\xef\xbf\xbe", "\\ufffe"},
                                    {"\xef\xbf\xbf", "\\uffff"}});
}

std::string command_of(Who who) {
  cut_and_mask(who, kShownBytes);
  return cli::describe_command(who, false);
}

std::string outcome_of(const Finding& finding) {
  switch (finding.state) {
    case State::kReaped:
      return finding.signal ? "reaped with " + finding.signal_text() : finding.evidence;
    case State::kWouldReap:
      return "would be reaped";
    case State::kStuck:
      return "stuck: it has survived SIGKILL";
    default:
      return fmt::format("{} ({})", cli::describe_state(finding), finding.evidence);
  }
}

// A headline and its details, not escaped yet.
std::vector<std::string> describe(const Leftover& leftover) {
  const Finding finding = masked(leftover.finding, kShownBytes);
  std::vector<std::string> lines = {
      fmt::format("{} (pid {}, age {}): {}", command_of(finding.who), finding.who.pid,
                  cli::describe_age(finding.started_at, finding.time), outcome_of(finding))};
  if (const std::string holds = cli::describe_holds(finding.holds.value_or(Holds()));
      !holds.empty()) {
    lines.push_back("holding " + holds);
  }
  if (const std::optional<Root>& launcher = leftover.launcher) {
    lines.push_back(fmt::format("launched by {} ({})",
                                launcher->redacted ? "another user" : command_of(launcher->who),
                                cli::describe_ending(*launcher)));
  }
  return lines;
}

std::string test_case(std::string_view name, std::string_view element, std::string_view message) {
  const std::string start =
      fmt::format(R"(    <testcase classname="orphanctl.run" name="{}" time="0")", for_xml(name));
  if (element.empty()) return start + "/>\n";
  return fmt::format("{0}>\n      <{1} message=\"{2}\">{2}</{1}>\n    </testcase>\n", start,
                     element, for_xml(message));
}

}  // namespace

bool Leftover::is_leak() const {
  const Reason reason = finding.reason;
  return reason != Reason::kOptOut && reason != Reason::kRule && reason != Reason::kAttached;
}

bool Leftovers::leaked() const {
  return !trouble.empty() || std::ranges::any_of(all, &Leftover::is_leak);
}

std::string render_lines(const Leftovers& leftovers) {
  std::string out;
  if (!leftovers.all.empty()) {
    out = fmt::format("orphanctl: {} ({}) left {}:\n", for_log(command_of(leftovers.command.who)),
                      cli::describe_ending(leftovers.command),
                      cli::count_of(leftovers.all.size(), "process", "processes"));
  }
  for (const Leftover& leftover : leftovers.all) {
    // With the dash, no command can begin a line, where a runner would take "::" for an order.
    const char* indent = "  - ";
    for (const std::string& line : describe(leftover)) {
      out += std::exchange(indent, "    ") + for_log(line) + '\n';
    }
  }
  if (!leftovers.trouble.empty()) out += "orphanctl: " + for_log(leftovers.trouble) + '\n';
  return out;
}

std::string render_annotations(const Leftovers& leftovers) {
  std::string out;
  for (const Leftover& leftover : leftovers.all) {
    const std::string text = for_log(fmt::format("{}", fmt::join(describe(leftover), "; ")));
    out += fmt::format("::warning title=Leftover process::{}\n", replaced(text, {{"%", "%25"}}));
  }
  return out;
}

std::string render_json_report(const Leftovers& leftovers) {
  ListWriter report(OrphansReply::kList);
  for (const Leftover& leftover : leftovers.all) {
    std::optional<Root> launcher = leftover.launcher;
    if (launcher) cut_and_mask(launcher->who);
    Json orphan = masked(leftover.finding);
    orphan["launcher"] = launcher;
    report.add(orphan);
  }
  Json fields = Json::object();
  if (!leftovers.trouble.empty()) fields["trouble"] = leftovers.trouble;
  return report.finish(fields) + '\n';
}

std::string render_junit(const Leftovers& leftovers) {
  std::vector<std::string> cases;
  size_t skipped = 0;
  for (const Leftover& leftover : leftovers.all) {
    const Who who = masked(leftover.finding).who;
    skipped += leftover.is_leak() ? 0 : 1;
    // Consumers merge cases of one name.
    cases.push_back(
        test_case(fmt::format("leftover {}: {}", cases.size() + 1, program_name(who.command)),
                  leftover.is_leak() ? "failure" : "skipped",
                  fmt::format("{}", fmt::join(describe(leftover), "; "))));
  }
  const size_t failures = cases.size() - skipped;
  const size_t errors = leftovers.trouble.empty() ? 0 : 1;
  if (errors != 0 || failures == 0) {
    cases.push_back(test_case("leaves no process", errors != 0 ? "error" : "", leftovers.trouble));
  }
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="{}" tests="{}" failures="{}" errors="{}" skipped="{}" time="0">
{}  </testsuite>
</testsuites>
)",
                     for_xml("Leftovers of " + command_of(leftovers.command.who)), cases.size(),
                     failures, errors, skipped, fmt::join(cases, ""));
}

}  // namespace orphan::ctl

#include "leftovers.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <initializer_list>
#include <map>
#include <string_view>
#include <tuple>
#include <utility>

#include "orphan/protocol/reply_text.h"
#include "orphan/rules/privacy.h"
#include "orphan/rules/rules.h"
#include "orphan/sys/fd.h"
#include "orphan/sys/files.h"
#include "orphan/view/holdings.h"
#include "orphan/view/wording.h"

namespace orphan::ctl {
namespace {

constexpr size_t kShownBytes = 512;  // Of a command, for people.
// GitHub shows this many warnings for a step, and drops the rest.
constexpr size_t kMostAnnotations = 10;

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
std::vector<std::string> describe(const Listed& leftover) {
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
  if (!leftover.test.empty()) lines.push_back("started by the test " + leftover.test);
  return lines;
}

std::string test_case(std::string_view name, std::string_view element, std::string_view message) {
  const std::string start =
      fmt::format(R"(    <testcase classname="orphanctl.run" name="{}" time="0")", for_xml(name));
  if (element.empty()) return start + "/>\n";
  return fmt::format("{0}>\n      <{1} message=\"{2}\">{2}</{1}>\n    </testcase>\n", start,
                     element, for_xml(message));
}

std::string one_line(const Listed& leftover) {
  return fmt::format("{}", fmt::join(describe(leftover), "; "));
}

// It was not meant to stay, whether or not it could be reaped.
bool is_leak(const Listed& leftover) {
  const Reason reason = leftover.finding.reason;
  return reason != Reason::kOptOut && reason != Reason::kRule && reason != Reason::kAttached;
}

std::string annotation(std::string_view text) {
  return fmt::format("::warning title=Leftover process::{}\n",
                     replaced(for_log(text), {{"%", "%25"}}));
}

// Such a name can lead to the job's own log, which must be neither emptied nor made private.
bool names_a_stream(std::string_view path) {
  return path.starts_with("/dev/std") || path.starts_with("/dev/fd/") || path.starts_with("/proc/");
}

std::string render_json_report(const Leftovers& leftovers) {
  ListWriter report(OrphansReply::kList);
  for (const Listed& leftover : leftovers.all) {
    std::optional<Root> launcher = leftover.launcher;
    if (launcher) cut_and_mask(launcher->who);
    Json orphan = masked(leftover.finding);
    orphan["launcher"] = launcher;
    orphan["test"] = leftover.test.empty() ? Json() : Json(valid_utf8(leftover.test));
    report.add(orphan);
  }
  Json fields = Json::object();
  if (!leftovers.trouble.empty()) fields["trouble"] = leftovers.trouble;
  if (!leftovers.stuck_in.empty()) fields["stuck_in"] = leftovers.stuck_in;
  return report.finish(fields) + '\n';
}

std::string render_junit(const Leftovers& leftovers) {
  std::vector<std::string> cases;
  std::map<std::string, size_t> names;
  size_t skipped = 0;
  for (const Listed& leftover : leftovers.all) {
    const Who who = masked(leftover.finding).who;
    skipped += is_leak(leftover) ? 0 : 1;
    std::string name = leftover.test;
    if (name.empty())
      name = fmt::format("leftover {}: {}", cases.size() + 1, program_name(who.command));
    // Consumers merge cases of one name.
    if (const size_t uses = ++names[name]; uses > 1) name += fmt::format(" ({})", uses);
    cases.push_back(test_case(name, is_leak(leftover) ? "failure" : "skipped", one_line(leftover)));
  }
  const size_t failures = cases.size() - skipped;
  const size_t errors = leftovers.trouble.empty() ? 0 : 1;
  if (errors != 0 || failures == 0) {
    std::string message = leftovers.trouble;
    for (const std::string& line : leftovers.stuck_in)
      message += "; " + line.substr(line.find('-') + 2);
    cases.push_back(test_case("leaves no process", errors != 0 ? "error" : "", message));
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

}  // namespace

bool Leftovers::leaked() const {
  return !trouble.empty() || std::ranges::any_of(all, is_leak);
}

std::vector<std::string> draw_job(const std::vector<Listed>& all,
                                  const std::vector<std::string>& doing) {
  constexpr size_t kDeepestShown = 20;
  std::map<ProcessId, std::vector<size_t>> children;
  for (size_t i = all.size(); i-- > 0;) children[all[i].parent].push_back(i);
  std::vector<std::pair<size_t, size_t>> pending;  // Each with its depth.
  for (const size_t top : children[ProcTable::kCommand]) pending.emplace_back(top, 0);
  std::vector<std::string> lines;
  while (!pending.empty()) {
    const auto [at, depth] = pending.back();
    pending.pop_back();
    const Listed& one = all[at];
    lines.push_back(
        valid_utf8(fmt::format("{:{}}- {} (pid {}): {}{}", "", 2 * std::min(depth, kDeepestShown),
                               command_of(one.finding.who), one.finding.who.pid, doing[at],
                               one.test.empty() ? "" : ", in the test " + one.test)));
    for (const size_t child : children[one.id]) pending.emplace_back(child, depth + 1);
  }
  return lines;
}

std::string render_time_limit(const Leftovers& leftovers) {
  std::string out = "orphanctl: the time is up, so the job is ended. Its processes were:\n";
  for (const std::string& line : leftovers.stuck_in) out += "  " + for_log(line) + '\n';
  return out;
}

std::string render_lines(const Leftovers& leftovers) {
  std::string out;
  if (!leftovers.all.empty()) {
    out = fmt::format("orphanctl: {} ({}) left {}:\n", for_log(command_of(leftovers.command.who)),
                      cli::describe_ending(leftovers.command),
                      cli::count_of(leftovers.all.size(), "process", "processes"));
  }
  for (const Listed& leftover : leftovers.all) {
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
  std::vector<const Listed*> leaks;
  for (const Listed& leftover : leftovers.all) {
    if (is_leak(leftover)) leaks.push_back(&leftover);
  }
  const size_t alone = leaks.size() > kMostAnnotations ? kMostAnnotations - 1 : leaks.size();
  std::string out;
  std::map<std::string, size_t> others;
  for (size_t i = 0; i < leaks.size(); ++i) {
    if (i < alone) out += annotation(one_line(*leaks[i]));
    if (i >= alone) ++others[program_name(masked(leaks[i]->finding).who.command)];
  }
  if (others.empty()) return out;
  std::vector<std::string> counts;
  counts.reserve(others.size());
  for (const auto& [program, count] : others)
    counts.push_back(fmt::format("{} {}", count, program));
  return out + annotation(fmt::format("{} more, which the log names: {}", leaks.size() - alone,
                                      fmt::join(counts, ", ")));
}

void remove_old_report(const std::string& path) {
  struct stat file {};
  if (path == "-" || names_a_stream(path) || ::lstat(path.c_str(), &file) != 0) return;
  // One that is reached by a link, or whose folder is not ours, can at least be emptied.
  if (!S_ISREG(file.st_mode) || ::unlink(path.c_str()) != 0)
    std::ignore = ::truncate(path.c_str(), 0);
}

Result<> write_report(const std::string& path, const Leftovers& leftovers) {
  UniqueFd file;
  if (path != "-") {
    // In place, so that the name may be a pipe.
    const bool stream = names_a_stream(path);
    file.reset(
        ::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | (stream ? O_APPEND : O_TRUNC), 0600));
    if (!file) return errno_error("cannot write the report " + path, errno);
    struct stat status {};
    if (!stream && ::fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode)) {
      ::fchmod(file.get(), 0600);
    }
  }
  const Result<> written =
      write_all(file ? file.get() : STDOUT_FILENO,
                path.ends_with(".xml") ? render_junit(leftovers) : render_json_report(leftovers));
  return written ? written : errno_error("cannot write the report " + path, written.error().code);
}

}  // namespace orphan::ctl

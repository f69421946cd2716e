// `status`, `tree`, `why` and `config`.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <unordered_map>

#include "exchange.h"
#include "grammar.h"
#include "orphan/view/advice.h"
#include "orphan/view/grounds.h"
#include "orphan/view/holdings.h"
#include "orphan/view/mode.h"
#include "values.h"

namespace orphan::ctl {
namespace {

using cli::Colour;
using cli::Terminal;

constexpr size_t kValueColumn = 12;

// A heading, and then lines such as "   Label: value".
struct Details {
  Details(const Terminal& terminal, std::string_view heading, Colour colour)
      : terminal(terminal),
        text(terminal.paint(terminal.unicode ? "●" : "*", colour) + ' ' +
             terminal.paint(terminal.wrap(printable(heading), 2), Colour::kBold) + '\n') {}

  // Adds nothing if there is no value.
  void add(std::string_view label, std::string_view value, Colour colour = Colour::kNone) {
    if (value.empty()) return;
    text += fmt::format("{:>{}}: {}\n", printable(label), kValueColumn - 2,
                        terminal.paint(terminal.wrap(printable(value), kValueColumn), colour));
  }

  const Terminal& terminal;
  std::string text;
};

std::string moment(WallTime time, WallTime now) {
  if (time == WallTime()) return "";
  return fmt::format("{} ({} ago)", cli::describe_time(time), cli::describe_age(time, now));
}

std::string with_pid(pid_t pid, const std::string& text) {
  return pid != 0 ? fmt::format("{} {}", pid, text) : text;
}

// The command gives way to the ending and the verdict.
std::string tree_line(std::string_view prefix, const Relative& process, const Terminal& terminal) {
  const std::string ending =
      process.ended() ? printable(" (" + cli::describe_ending(process) + ')') : "";
  // A success above is no verdict, and would be repeated for everything in tmux.
  const bool judged = !process.state.empty() && process.state != "running" &&
                      process.reason != reason_name(Reason::kRootSucceeded);
  const std::string verdict =
      judged ? printable(" [" + process.state +
                         (process.reason.empty() ? "" : ": " + process.reason) + ']')
             : "";
  std::string text =
      printable(with_pid(process.who.pid, cli::describe_relative(process, terminal.interactive())));
  if (terminal.interactive()) {
    constexpr size_t kLeast = 16;
    const size_t taken = cli::display_width(prefix) + ending.size() + verdict.size();
    text = terminal.clip(text, std::max(terminal.columns, taken + kLeast) - taken);
  }
  return fmt::format("{}{}{}{}\n", prefix,
                     terminal.paint(text, process.ended() ? Colour::kDim : Colour::kNone),
                     terminal.paint(ending, cli::ending_colour(process)),
                     terminal.paint(verdict, cli::state_colour(process.state)));
}

std::string_view branch(const Terminal& terminal, bool last) {
  if (terminal.unicode) return last ? "└─" : "├─";
  return last ? "`-" : "|-";
}

std::string lineage(const Answer& answer, const Terminal& terminal) {
  constexpr size_t kMostShown = 12;
  if (answer.ancestors.empty()) return "";
  std::vector<Relative> chain = answer.ancestors;
  if (chain.size() > kMostShown) {
    const size_t hidden = chain.size() - kMostShown + 1;
    chain.erase(chain.begin() + 2, chain.begin() + 1 + hidden);
    chain[1] = {};
    chain[1].who.command = {fmt::format("[{} more]", hidden)};
  }
  Relative& self = chain.emplace_back();
  self.who.pid = answer.process.who.pid;
  self.who.command = {cli::describe_leftover(answer.process, terminal.interactive())};

  std::string out = tree_line(fmt::format("{:>{}}", "Lineage: ", kValueColumn), chain[0], terminal);
  for (size_t i = 1; i < chain.size(); ++i) {
    const std::string indent(kValueColumn + 2 * (i - 1), ' ');
    out += tree_line(indent + std::string(branch(terminal, true)), chain[i], terminal);
  }
  return out;
}

std::string describe_losses(const Status& status) {
  std::string text;
  const Losses& losses = status.losses;
  for (const auto& [cause, count] : {std::pair{"map full", losses.map_full},
                                     {"missed events", losses.missed_events},
                                     {"over quota", losses.over_quota},
                                     {"ring full", losses.ring_full}}) {
    if (count > 0) text += fmt::format("{}{}: {}", text.empty() ? "" : ", ", cause, count);
  }
  return text;
}

std::string render_status(const Status& status, const cli::View& view) {
  const Terminal& terminal = view.terminal;
  const Colour colour = status.mode == "enforce" ? Colour::kGreen : Colour::kYellow;
  Details details(terminal, "orphand " + status.version, colour);
  details.add("Mode", cli::describe_mode(status, view.now), colour);
  details.add("Policy", status.policy);
  details.add("Started", moment(status.started_at, view.now));
  details.add("PID", std::to_string(status.pid));
  details.add("Kernel", status.kernel);
  details.add("Tracking", fmt::format("{}; {} being dealt with",
                                      cli::count_of(status.tracked, "process", "processes"),
                                      cli::count_of(status.open_sessions, "session", "sessions")));
  const bool has_table = status.capacity != 0;  // Not under --user.
  if (has_table) {
    details.add("Map", fmt::format("{} of {} entries, {}", status.entries, status.capacity,
                                   status.pinned ? "pinned" : "not pinned"));
  }
  const Totals& totals = status.totals;
  details.add("Totals",
              fmt::format("{} reaped ({} recovered), {} would-reap, {} spared", totals.reaped,
                          format_bytes(totals.bytes_recovered), totals.would_reap, totals.spared));
  const std::string losses = describe_losses(status);
  details.add("Lost", losses.empty() && has_table ? "no events" : losses,
              losses.empty() ? Colour::kNone : Colour::kYellow);
  if (status.stuck > 0) {
    details.add("Stuck", cli::count_of(status.stuck, "process", "processes"), Colour::kRed);
  }
  if (const uint64_t errors = status.history_write_errors; errors > 0) {
    details.add("History", cli::count_of(errors, "failed write", "failed writes"), Colour::kRed);
  }
  details.add("Reload", status.reload_error.value_or(""), Colour::kRed);
  for (const ConfigWarning& warning : status.config_warnings) {
    details.add("Warning", warning.text(), Colour::kYellow);
  }
  for (const auto& [name, feature] : status.features) {
    const std::string& state = feature.state;
    const std::string& detail = feature.detail;
    std::string label = name;
    label[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(label[0])));
    details.add(label, detail.empty() ? state : fmt::format("{} ({})", state, detail),
                state == "failed" ? Colour::kRed : Colour::kNone);
  }
  return details.text;
}

// With a stack of its own, and a limit on the indent, because a chain can be 10,000 deep.
std::string render_tree(std::span<const Relative> processes, const cli::View& view) {
  const Terminal& terminal = view.terminal;
  const size_t deepest = terminal.interactive() ? terminal.columns / 6 : 50;
  const size_t top = processes.size();  // Stands for the parent of those that have none.
  std::vector<std::vector<size_t>> children(top + 1);
  std::unordered_map<std::optional<uint64_t>, size_t> earlier;
  for (size_t i = 0; i < processes.size(); ++i) {
    const auto parent = earlier.find(processes[i].parent);
    children[parent == earlier.end() ? top : parent->second].push_back(i);
    earlier[processes[i].who.id] = i;
  }

  struct Level {
    size_t parent;
    size_t next;
    std::string indent;
  };
  std::string out;
  for (std::vector<Level> levels = {{top, 0, ""}}; !levels.empty();) {
    Level& level = levels.back();
    const std::vector<size_t>& siblings = children[level.parent];
    if (level.next == siblings.size()) {
      levels.pop_back();
      continue;
    }
    const size_t index = siblings[level.next++];
    const bool last = level.next == siblings.size();
    const size_t depth = levels.size() - 1;
    std::string prefix = level.indent;
    std::string indent = level.indent;
    if (depth > deepest) {
      prefix += fmt::format("<{}> ", depth);
    } else if (depth > 0) {
      prefix += branch(terminal, last);
      indent += last ? "  " : terminal.unicode ? "│ " : "| ";
    }
    out += tree_line(prefix, processes[index], terminal);
    levels.push_back({index, 0, std::move(indent)});
  }
  return out;
}

std::string render_answer(const Answer& answer, const cli::Advice& advice, const cli::View& view) {
  const Terminal& terminal = view.terminal;
  const Finding& finding = answer.process;
  const Colour colour = cli::state_colour(finding.state_text());
  Details details(terminal, with_pid(finding.who.pid, cli::describe_leftover(finding, false)),
                  colour);
  const std::string reason = finding.reason_text();
  details.add("State",
              finding.state_text() + (reason.empty() ? "" : " (" + reason + ')') +
                  (finding.zombie ? ", now a zombie" : ""),
              colour);
  details.add("Activity", finding.activity_text());
  details.add("Because",
              finding.evidence.empty() ? reason_meaning(finding.reason) : finding.evidence);
  details.add("Rule", finding.rule);
  if (finding.object) details.add("ID", finding.object->id);
  details.add("User", cli::describe_user(finding.who.uid, view));
  const Workload& place = cli::workload_of(finding);
  if (!place.pod.empty()) details.add("Pod", place.pod_namespace + '/' + place.pod);
  details.add("Container", place.container);
  details.add("Started", moment(finding.started_at, view.now));
  if (!finding.object) details.add("Memory", format_bytes(finding.rss_bytes));
  if (finding.holds) details.add("Holds", cli::describe_holds(*finding.holds));
  if (!answer.blocked_by.empty()) {
    details.add("Blocked by",
                fmt::format("pid {}: a leftover holds its pipe or its lock",
                            fmt::join(answer.blocked_by, ", ")),
                Colour::kYellow);
  }
  const Root& root = finding.root;
  if (root.known()) {
    details.add(finding.state == State::kRunning ? "Parent" : "Root",
                with_pid(root.who.pid, cli::describe_relative(root, false)));
  }
  if (root.ended()) {
    const std::string when = root.ended_at ? ", " + moment(*root.ended_at, view.now) : "";
    details.add("Ended", cli::describe_ending(root) + when, cli::ending_colour(root));
  }
  if (const std::string signal = finding.signal_text(); !signal.empty()) {
    details.add("Signalled", moment(finding.time, view.now) + ", last with " + signal);
  }
  if (answer.from_history) {
    details.add("Source", finding.object
                              ? "the history"
                              : fmt::format("the history, under the id {:x}", finding.who.id));
  }
  const std::string out = details.text + lineage(answer, terminal);
  const std::string cure = render_advice(advice, terminal, ::geteuid() == 0);
  return cure.empty() ? out : out + '\n' + cure;
}

Result<int> status(const Options& options) {
  return ask_and_print<Status>(options, Verb::kStatus, render_status);
}

Result<int> tree(const Options& options) {
  const auto render = [](const TreeReply& reply, const cli::View& view) {
    return reply.items.empty() ? "No processes.\n" : render_tree(reply.items, view);
  };
  return ask_and_print<TreeReply>(options, Verb::kTree, render);
}

// Only the advice on a mark depends on it.
Policy policy_behind(const WhyReply& reply, const Options& options) {
  const auto marked = [](const Answer& answer) { return sign_of_intent(answer.process.reason); };
  if (std::ranges::none_of(reply.items, marked)) return Policy::kStandard;
  const auto status = read_reply<Status>(fetch(options, {.verb = Verb::kStatus}));
  return status && status->policy == policy_name(Policy::kCareful) ? Policy::kCareful
                                                                   : Policy::kStandard;
}

Result<int> why(const Options& options) {
  const auto render = [&](const WhyReply& reply, const cli::View& view) -> Result<std::string> {
    if (reply.items.empty()) return Error{"orphand knows of no such process"};
    std::string out;
    std::vector<cli::Advice> advice;
    const Policy policy = policy_behind(reply, options);
    for (const Answer& answer : reply.items) {
      advice.push_back(cli::advise(answer, policy));
      out.append(out.empty() ? "" : "\n").append(render_answer(answer, advice.back(), view));
    }
    if (!options.rules_only) return out;
    std::string rules = cli::render_rules(advice);
    if (rules.empty())
      return Error{"no rule changes this verdict; leave out --rule to see what does"};
    return rules;
  };
  return ask_and_print<WhyReply>(options, Verb::kWhy, render);
}

Result<int> show_config(const Options& options) {
  const auto render = [](const ConfigReply& reply, const cli::View& /*view*/) {
    return cli::printable_lines(reply.toml);
  };
  return ask_and_print<ConfigReply>(options, Verb::kConfig, render);
}

}  // namespace

std::vector<Subcommand> report_commands() {
  return {
      {"status",
       "Show the mode, the totals and any lost events",
       status,
       {},
       {{"status", "exits 0 only if orphand is tracking"}}},
      {"tree",
       "Show who launched what, ended programs included",
       tree,
       {pid_argument("Only the family of this process")},
       {{"tree 4242", "where 4242 came from, and its children"}}},
      {"why",
       "Explain a verdict, and how to change it",
       why,
       {{"--rule", 0, "", "Print only the rule that changes the verdict",
         [](O o, Text) { return set(o.rules_only, true); }},
        required({"", 0, "TARGET", "A pid, a :PORT, a history id, or a Docker id or name",
                  [](O o, Text v) { return read_target(v, true, o.request); }, Offer::kPid})},
       {{"why 4242", "works after it was reaped, too"},
        {"why :3000", "what holds the port, and who left it"},
        {"why 4242 --rule >> mine.toml", "add to a file of /etc/orphand/conf.d"}}},
      {"config",
       "Print the configuration in force",
       show_config,
       {},
       {{"config | less", "with the built-in rules"}}},
  };
}

}  // namespace orphan::ctl

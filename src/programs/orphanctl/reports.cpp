#include "reports.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "commands.h"
#include "exchange.h"
#include "orphan/model/json.h"
#include "orphan/model/reason.h"
#include "orphan/view/advice.h"

namespace orphan::ctl {
namespace {

using cli::Colour;
using cli::Relative;
using cli::Terminal;

constexpr size_t kValueColumn = 12;

// "   Label: value", or nothing if there is no value.
std::string field(const Terminal& terminal, std::string_view label, std::string_view value,
                  Colour colour = Colour::kNone) {
  if (value.empty()) return "";
  return fmt::format("{:>{}}: {}\n", printable(label), kValueColumn - 2,
                     terminal.paint(terminal.wrap(printable(value), kValueColumn), colour));
}

std::string heading(const Terminal& terminal, std::string_view text, Colour colour) {
  return terminal.paint(terminal.unicode ? "●" : "*", colour) + ' ' +
         terminal.paint(terminal.wrap(printable(text), 2), Colour::kBold) + '\n';
}

std::string moment(std::optional<WallTime> time, WallTime now) {
  if (!time) return "";
  return fmt::format("{} ({} ago)", cli::describe_time(time), cli::describe_age(time, now));
}

std::string with_pid(std::optional<pid_t> pid, const std::string& text) {
  return pid ? fmt::format("{} {}", *pid, text) : text;
}

// The command gives way to the ending and the verdict.
std::string tree_line(std::string_view prefix, const Relative& process, const Terminal& terminal) {
  const std::string ending =
      process.ended ? printable(" (" + cli::describe_ending(process) + ')') : "";
  // A success above is no verdict, and would be repeated for everything in tmux.
  const bool judged = !process.state.empty() && process.state != "running" &&
                      process.reason != reason_name(Reason::kRootSucceeded);
  const std::string verdict = judged ? printable(" [" + cli::describe_state(process) + ']') : "";
  std::string text =
      printable(with_pid(process.pid, cli::describe_relative(process, terminal.interactive())));
  if (terminal.interactive()) {
    constexpr size_t kLeast = 16;
    const size_t taken = cli::display_width(prefix) + ending.size() + verdict.size();
    text = terminal.clip(text, std::max(terminal.columns, taken + kLeast) - taken);
  }
  return fmt::format("{}{}{}{}\n", prefix,
                     terminal.paint(text, process.ended ? Colour::kDim : Colour::kNone),
                     terminal.paint(ending, cli::ending_colour(process)),
                     terminal.paint(verdict, cli::state_colour(process.state)));
}

std::string_view branch(const Terminal& terminal, bool last) {
  if (terminal.unicode) return last ? "└─" : "├─";
  return last ? "`-" : "|-";
}

std::string lineage(const cli::Answer& answer, const Terminal& terminal) {
  constexpr size_t kMostShown = 12;
  if (answer.ancestors.empty()) return "";
  std::vector<Relative> chain = answer.ancestors;
  if (chain.size() > kMostShown) {
    const size_t hidden = chain.size() - kMostShown + 1;
    chain.erase(chain.begin() + 2, chain.begin() + 1 + hidden);
    chain[1] = {};
    chain[1].command = {fmt::format("[{} more]", hidden)};
  }
  Relative& self = chain.emplace_back();
  self.pid = answer.process.pid;
  self.command = {cli::describe_leftover(answer.process, terminal.interactive())};

  std::string out =
      tree_line(fmt::format("{:>{}}", "ChildFinder: ", kValueColumn), chain[0], terminal);
  for (size_t i = 1; i < chain.size(); ++i) {
    const std::string indent(kValueColumn + 2 * (i - 1), ' ');
    out += tree_line(indent + std::string(branch(terminal, true)), chain[i], terminal);
  }
  return out;
}

std::string describe_losses(const cli::Decoded& status) {
  std::string text;
  for (const auto& [path, count] : status.fields) {
    if (!path.starts_with("lost.") || count == "0") continue;
    std::string cause = path.substr(path.find('.') + 1);
    std::replace(cause.begin(), cause.end(), '_', ' ');
    text += fmt::format("{}{}: {}", text.empty() ? "" : ", ", cause, count);
  }
  return text;
}

}  // namespace

std::string describe_pause(const cli::Decoded& reply, WallTime now) {
  const auto until = parse_time(reply.text("paused_until"));
  if (!until) return "until `orphanctl resume`";
  return fmt::format("until {} ({} left)", cli::describe_time(until),
                     format_duration(std::chrono::ceil<std::chrono::seconds>(*until - now)));
}

std::vector<std::string> feature_names(const cli::Decoded& status) {
  constexpr std::string_view kStart = "features.";
  constexpr std::string_view kEnd = ".state";
  std::vector<std::string> names;
  for (const auto& [path, value] : status.fields) {
    if (!path.starts_with(kStart)) continue;
    const std::string rest = path.substr(kStart.size());
    if (rest.ends_with(kEnd)) names.push_back(rest.substr(0, rest.size() - kEnd.size()));
  }
  return names;
}

std::string render_status(const cli::Decoded& status, const cli::View& view) {
  const Terminal& terminal = view.terminal;
  std::string mode = status.text("mode");
  const Colour colour = mode == "enforce" ? Colour::kGreen : Colour::kYellow;
  if (mode == "paused") mode += ' ' + describe_pause(status, view.now);
  if (mode == "dry-run") mode += " (leaks are reported, not reaped)";

  std::string out = heading(terminal, "orphand " + status.text("version"), colour);
  const auto add = [&](std::string_view label, std::string_view value, Colour c = Colour::kNone) {
    out += field(terminal, label, value, c);
  };
  add("Mode", mode, colour);
  add("Policy", status.text("policy"));
  add("Started", moment(parse_time(status.text("started_at")), view.now));
  add("PID", status.text("pid"));
  add("Kernel", status.text("kernel"));
  add("Tracking",
      fmt::format("{}; {} being dealt with",
                  cli::count_of(status.number("tracked"), "process", "processes"),
                  cli::count_of(status.number("open_sessions"), "session", "sessions")));
  add("Map", fmt::format("{} of {} entries, {}", status.number("map.entries"),
                         status.number("map.capacity"),
                         status.text("pinned") == "true" ? "pinned" : "not pinned"));
  add("Totals", fmt::format("{} reaped ({} recovered), {} would-reap, {} spared",
                            status.number("totals.reaped"),
                            format_bytes(status.number("totals.bytes_recovered")),
                            status.number("totals.would_reap"), status.number("totals.spared")));
  const std::string losses = describe_losses(status);
  add("Lost", losses.empty() ? "no events" : losses,
      losses.empty() ? Colour::kNone : Colour::kYellow);
  if (const uint64_t stuck = status.number("stuck"); stuck > 0) {
    add("Stuck", cli::count_of(stuck, "process", "processes"), Colour::kRed);
  }
  if (const uint64_t errors = status.number("history_write_errors"); errors > 0) {
    add("History", cli::count_of(errors, "failed write", "failed writes"), Colour::kRed);
  }
  add("Reload", status.text("reload_error"), Colour::kRed);
  for (std::string name : feature_names(status)) {
    const std::string state = status.text("features." + name + ".state");
    const std::string detail = status.text("features." + name + ".detail");
    name[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(name[0])));
    add(name, detail.empty() ? state : fmt::format("{} ({})", state, detail),
        state == "failed" ? Colour::kRed : Colour::kNone);
  }
  return out;
}

// With a stack of its own, and a limit on the indent, because a chain can be 10,000 deep.
std::string render_tree(std::span<const Relative> processes, const cli::View& view) {
  const Terminal& terminal = view.terminal;
  const size_t deepest = terminal.interactive() ? terminal.columns / 6 : 50;
  const size_t top = processes.size();  // Stands for the parent of those that have none.
  std::vector<std::vector<size_t>> children(top + 1);
  std::unordered_map<std::string_view, size_t> earlier;
  for (size_t i = 0; i < processes.size(); ++i) {
    const auto parent = earlier.find(processes[i].parent);
    children[parent == earlier.end() ? top : parent->second].push_back(i);
    if (!processes[i].id.empty()) earlier[processes[i].id] = i;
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

std::string render_answer(const cli::Answer& answer, const cli::View& view) {
  const Terminal& terminal = view.terminal;
  const cli::Record& record = answer.process;
  const Colour colour = cli::state_colour(record.state);
  std::string out =
      heading(terminal, with_pid(record.pid, describe_leftover(record, false)), colour);
  const auto add = [&](std::string_view label, std::string_view value, Colour c = Colour::kNone) {
    out += field(terminal, label, value, c);
  };
  const bool running = record.state == "running";
  add("State",
      record.state + (record.reason.empty() ? "" : " (" + record.reason + ')') +
          (record.zombie ? ", now a zombie" : ""),
      colour);
  if (!record.evidence.empty()) {
    add("Because", record.evidence);
  } else if (const auto reason = parse_reason(record.reason)) {
    add("Because", running ? "no program that launched it has ended" : reason_meaning(*reason));
  }
  add("Rule", record.rule);
  add("ID", record.object.id);
  add("User", cli::describe_user(record.uid, view));
  if (!record.pod.empty()) add("Pod", record.pod_namespace + '/' + record.pod);
  add("Container", record.container);
  add("Started", moment(record.started_at, view.now));
  if (record.is_process()) add("Memory", format_bytes(record.rss_bytes));
  if (const auto& root = record.root) {
    add(running ? "Parent" : "Root", with_pid(root->pid, cli::describe_relative(*root, false)));
    if (root->ended || root->exit_code || !root->signal.empty()) {
      add("Ended",
          cli::describe_ending(*root) + (root->ended_at ? ", " : "") +
              moment(root->ended_at, view.now),
          cli::ending_colour(*root));
    }
  }
  if (!record.signal.empty()) {
    add("Signalled", moment(record.time, view.now) + ", last with " + record.signal);
  }
  if (answer.from_history) add("Source", "the history");
  out += lineage(answer, terminal);
  const std::string advice = render_advice(cli::advise(record, answer.from_history), terminal);
  return advice.empty() ? out : out + '\n' + advice;
}

Result<int> status(const Options& options) {
  return ask_and_print(options, request_for(options, Verb::kStatus), render_status);
}

Result<int> tree(const Options& options) {
  const auto render = [](const cli::Decoded& reply, const cli::View& view) {
    return reply.processes.empty() ? "No processes.\n" : render_tree(reply.processes, view);
  };
  return ask_and_print(options, request_for(options, Verb::kTree), render);
}

Result<int> why(const Options& options) {
  const auto render = [&](const cli::Decoded& reply, const cli::View& view) -> Result<std::string> {
    if (reply.answers.empty()) return Error{"orphand knows of no such process"};
    std::string out;
    std::vector<cli::Advice> advice;
    for (const cli::Answer& answer : reply.answers) {
      out.append(out.empty() ? "" : "\n").append(render_answer(answer, view));
      advice.push_back(cli::advise(answer.process, answer.from_history));
    }
    if (!options.rules_only) return out;
    std::string rules = cli::render_rules(advice);
    if (rules.empty())
      return Error{"no rule changes this verdict; leave out --rule to see what does"};
    return rules;
  };
  return ask_and_print(options, request_for(options, Verb::kWhy), render);
}

Result<int> show_config(const Options& options) {
  const auto render = [](const cli::Decoded& reply, const cli::View& /*view*/) {
    return cli::printable_lines(reply.text("toml"));
  };
  return ask_and_print(options, request_for(options, Verb::kConfig), render);
}

}  // namespace orphan::ctl

#include "grammar.h"

#include "commands.h"
#include "orphan/model/finding.h"
#include "orphan/model/reason.h"
#include "values.h"

namespace orphan::ctl {
namespace {

using O = Options&;
using Text = const std::string&;
using Arguments = std::vector<Argument>;

template <typename Target, typename Value>
Result<> set(Target& target, const Value& value) {
  target = value;
  return {};
}

template <typename Target, typename Value>
Result<> set(Target& target, const Result<Value>& value) {
  if (!value) return value.error();
  return set(target, *value);
}

template <typename Element, typename Value>
Result<> add(std::vector<Element>& list, const Value& value) {
  return set(list.emplace_back(), value);
}

Arguments operator+(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::vector<std::string_view> state_names() {
  std::vector<std::string_view> names;
  for (int i = 0; i <= static_cast<int>(State::kReaped); ++i) {
    names.push_back(state_name(static_cast<State>(i)));
  }
  return names;
}

std::vector<std::string_view> reason_names() {
  std::vector<std::string_view> names;
  for (int i = 1; i <= UINT8_MAX; ++i) {
    const std::string_view name = reason_name(static_cast<Reason>(i));
    if (!name.empty()) names.push_back(name);
  }
  return names;
}

Arguments selection_arguments() {
  Arguments filters = {
      {"--user", 'u', "USER", "Only those of this user or uid",
       [](O o, Text v) { return add(o.selection.users, read_user(v)); }, Offer::kUser},
      {"--state", 0, "STATE", "Only those in this state",
       [](O o, Text v) { return add(o.selection.states, v); }, Offer::kNothing, state_names()},
      {"--reason", 0, "REASON", "Only those with this reason",
       [](O o, Text v) { return add(o.selection.reasons, v); }, Offer::kNothing, reason_names()},
      {"--root", 0, "PATTERN", "Only those with this in the root command",
       [](O o, Text v) { return add(o.selection.roots, v); }},
      {"--command", 0, "PATTERN", "Only those with this in their command",
       [](O o, Text v) { return add(o.selection.commands, v); }},
      {"--namespace", 0, "GLOB", "Only those in this Kubernetes namespace",
       [](O o, Text v) { return add(o.selection.namespaces, v); }},
      {"--pod", 0, "GLOB", "Only those in this pod",
       [](O o, Text v) { return add(o.selection.pods, v); }},
  };
  for (Argument& filter : filters) filter.repeats = true;
  return filters + Arguments{
                       {"--sort", 0, "KEY", "Sort by this column",
                        [](O o, Text v) { return set(o.selection.sort, v); }, Offer::kNothing,
                        cli::sort_keys()},
                       {"--reverse", 'r', "", "Reverse the order",
                        [](O o, Text) { return set(o.selection.reverse, true); }},
                   };
}

Argument since_argument() {
  return {"--since", 0, "DURATION", "Look back only this far, such as 2h or 7d",
          [](O o, Text v) { return set(o.request.since, read_period(v)); }};
}

Argument pid_argument(std::string help) {
  return {"",         0, "PID", std::move(help), [](O o, Text v) { return read_pid(v, o.request); },
          Offer::kPid};
}

Argument required(Argument argument) {
  argument.required = true;
  return argument;
}

std::vector<Subcommand> reading_commands() {
  return {
      {"list",
       "Show the orphans of failed programs",
       list,
       Arguments{
           {"--all", 'a', "", "Add what successful programs left",
            [](O o, Text) { return set(o.request.all, true); }},
           {"--watch", 'w', "", "Keep the list up to date until q is pressed",
            [](O o, Text) { return set(o.watch, true); }},
           {"--interval", 0, "DURATION", "Time between updates (default 1s)",
            [](O o, Text v) { return set(o.interval, read_period(v)); }},
       } + selection_arguments(),
       {{"list --all --sort rss", "every leftover, the largest first"},
        {"list --state spared -u 1000", "what was spared of one user"},
        {"list --root deploy.sh -w", "follow what one script leaves"}}},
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
        required({"", 0, "TARGET", "A pid, a :PORT, or a Docker id or name",
                  [](O o, Text v) { return read_target(v, true, o.request); }, Offer::kPid})},
       {{"why 4242", "works after it was reaped, too"},
        {"why :3000", "what holds the port, and who left it"},
        {"why 4242 --rule > new.toml", "a file for /etc/orphand/conf.d"}}},
      {"history",
       "Show what was reaped, or would have been",
       history,
       Arguments{
           {"--limit", 'n', "COUNT", "Only the newest (default 1000; 0 for all)",
            [](O o, Text v) { return set(o.request.limit, read_limit(v)); }},
           since_argument(),
       } + selection_arguments(),
       {{"history --since 1h", "the last hour"},
        {"history -n 5 --command node", "the last five of one program"}}},
      {"top",
       "Show the programs that leak most",
       top,
       {since_argument(),
        {"--rules", 0, "", "Print only a rule for each program",
         [](O o, Text) { return set(o.rules_only, true); }}},
       {{"top --since 7d", "review a week of dry run"},
        {"top --rules", "keep rules to choose from"}}},
  };
}

std::vector<Subcommand> acting_commands() {
  return {
      {"keep",
       "Spare a process and its descendants",
       keep,
       {required(pid_argument("The process to spare"))},
       {{"keep 4242", "it stays, whatever its launcher does"}}},
      {"reap",
       "End a process and its descendants, after asking",
       reap,
       {{"--yes", 'y', "", "Do not ask", [](O o, Text) { return set(o.yes, true); }},
        {"--dry-run", 'n', "", "Only show what would be reaped",
         [](O o, Text) { return set(o.dry_run, true); }},
        required({"", 0, "TARGET", "A pid, or a Docker id or name",
                  [](O o, Text v) { return read_target(v, false, o.request); }, Offer::kPid})},
       {{"reap 4242", "shows the processes, then asks"},
        {"reap --yes test-db", "removes a leftover container"}}},
      {"run",
       "Run a command, and reap all that it leaves",
       run,
       {required({"", 0, "COMMAND", "The program and its arguments, after --",
                  [](O o, Text v) { return add(o.command, v); }, Offer::kCommand})},
       {{"run -- make test", "nothing outlives it, pass or fail"}},
       false},
      {"pause",
       "Report leaks instead of reaping them (root only)",
       pause,
       {{"", 0, "DURATION", "Resume by itself after this long",
         [](O o, Text v) { return set(o.request.duration, read_period(v)); }}},
       {{"pause 30m", "for half an hour"}, {"pause", "until orphanctl resume"}}},
      {"resume",
       "End a pause (root only)",
       resume,
       {},
       {{"resume", "what leaked meanwhile is left alone"}}},
  };
}

std::vector<Subcommand> setup_commands() {
  return {
      {"doctor",
       "Check the machine and the daemon, and give cures",
       doctor,
       {{"--config", 0, "FILE", "The configuration to check",
         [](O o, Text v) {
           return set(o.config, ConfigSource{v, true});
         },
         Offer::kFile},
        {"--state-dir", 0, "DIR", "The state folder to check",
         [](O o, Text v) { return set(o.state_dir, v); }, Offer::kFolder},
        {"--pin-dir", 0, "DIR", "The bpffs folder to check",
         [](O o, Text v) { return set(o.pin_dir, v); }, Offer::kFolder}},
       {{"doctor", "needs no daemon"}, {"doctor --config new.toml", "try a file first"}}},
      {"config",
       "Print the configuration in force",
       show_config,
       {},
       {{"config | less", "with the built-in rules"}}},
      {"reload",
       "Read the configuration again (root only)",
       reload,
       {},
       {{"reload", "a bad file changes nothing"}}},
      {"completion",
       "Print the completions for a shell",
       completion,
       {required({"",
                  0,
                  "SHELL",
                  "The shell",
                  [](O o, Text v) { return set(o.shell, v); },
                  Offer::kNothing,
                  {"bash", "zsh", "fish"}})},
       {{"completion fish | source", "in fish"},
        {"completion bash > FILE", "a file for bash to source"}},
       false},
  };
}

}  // namespace

const std::vector<Argument>& common_arguments() {
  static const Arguments arguments = {
      {"--json", 0, "", "Print JSON", [](O o, Text) { return set(o.json, true); }},
      {"--socket", 0, "PATH", "The control socket (or set ORPHAND_SOCKET)",
       [](O o, Text v) { return set(o.socket, v); }, Offer::kFile},
      {"--timeout", 0, "DURATION", "How long to wait for orphand (default 25s)",
       [](O o, Text v) { return set(o.timeout, read_period(v)); }},
  };
  return arguments;
}

const std::vector<Subcommand>& subcommands() {
  static const std::vector<Subcommand> all = [] {
    std::vector<Subcommand> commands;
    for (const auto group : {reading_commands, acting_commands, setup_commands}) {
      for (Subcommand& command : group()) commands.push_back(std::move(command));
    }
    return commands;
  }();
  return all;
}

}  // namespace orphan::ctl

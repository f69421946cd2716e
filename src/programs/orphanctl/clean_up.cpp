#include "clean_up.h"

#include <unistd.h>

#include <algorithm>

#include "orphan/judge/settle.h"
#include "orphan/reaper/proc_reaper.h"
#include "wrapper.h"

namespace orphan::ctl {
namespace {

void drop_builtin_rule(Config& config, std::string_view name) {
  std::erase_if(config.rules, [&](const Rule& rule) { return rule.builtin && rule.name == name; });
}

Config for_run(Config config, const Options& options) {
  Treatment& defaults = config.defaults;
  defaults.grace = options.grace.value_or(defaults.grace);
  if (options.grace) config.for_each_rule([](Rule& rule) { rule.grace.reset(); });
  config.settle = options.settle.value_or(defaults.wind_down);
  // It lets an install finish. Here it has, and what its scripts left is the job's leak.
  drop_builtin_rule(config, "package-manager-children");
  if (options.programs.empty()) return config;
  Rule allowed;
  allowed.name = "--allow";
  allowed.program = options.programs;
  allowed.action = Action::kKeep;
  config.rules.insert(config.rules.begin(), std::move(allowed));
  return config;
}

void make_dry(Config& config) {
  config.defaults.dry_run = true;
  config.for_each_rule([](Rule& rule) { rule.dry_run.reset(); });
}

// It returns in time for a first look before kTimeToFinish is over. The signals that come meanwhile
// were meant for the command.
bool leaves_something(BootTime end) {
  const BootTime deadline = end + kTimeToFinish - kSettleLookInterval;
  while (collect_ended_children().more) {
    if (BootClock::now() >= deadline) return true;
    await_signal(deadline - BootClock::now());
  }
  return false;
}

// The daemon takes this process for the root, and knows neither the command nor its flags. So it is
// told of the top of each tree that a rule has spared here.
void pass_on_rulings(const std::vector<Listed>& all, ProcTable& table, DaemonLink& daemon) {
  std::set<ProcessId> covered;
  for (const Listed& one : all) {
    const Reason reason = one.finding.reason;
    if (reason != Reason::kRule && !only_reports(reason)) continue;
    covered.insert(one.id);
    if (!covered.contains(one.parent) && table.refresh(one.id) == ORPHAN_RUNNING) {
      daemon.keep(one.finding.who.pid);
    }
  }
}

}  // namespace

int clean_up(const Options& options, DaemonLink& daemon, const Process& command,
             const Cancellation& cancellation, Leftovers& leftovers) {
  if (!leaves_something(command.ended_at())) return 0;
  if (const Result<> visible = check_proc_is_own(); !visible) {
    leftovers.add_trouble(visible.error().message);
    return 0;
  }
  ProcTable table(command);
  table.scan();
  note_cancellation(table, cancellation);
  const Result<Config> rules = daemon.read_config();
  const auto launchers = daemon.ask_about(table, ::getpid());
  const Result<> pidfds = check_pidfds();
  // Rules that cannot be read, and a daemon that does not answer, may have kept something.
  const Error* doubt = !rules ? &rules.error() : !launchers ? &launchers.error() : nullptr;
  const Error* obstacle = doubt != nullptr || pidfds ? doubt : &pidfds.error();

  Config config = for_run(rules ? *rules : Config(), options);
  if (options.dry_run || obstacle != nullptr) make_dry(config);
  ProcSource source(table, config);
  if (!has_shared_tmux(source)) drop_builtin_rule(config, "tmux-servers");
  source.set_rules(config);
  // Before the first signal, since a server often ends with the wrapper above it.
  leftovers.all = list_leftovers(source, config, launchers ? *launchers : std::map<pid_t, Root>());

  int interrupt = 0;
  const auto sleep = [&](Duration limit) {
    const std::optional<siginfo_t> signal = await_signal(limit);
    if (interrupt != 0 || !signal) return false;
    if (signal->si_signo != SIGINT && signal->si_signo != SIGTERM) return false;
    if (signal->si_code <= 0 && table.has_seen(signal->si_pid)) return false;  // A `kill 0`.
    interrupt = signal->si_signo;
    return true;
  };
  if (!reap_and_wait(source, config, {&ProcTable::kCommand, 1}, leftovers.all, sleep)) {
    leftovers.add_trouble("processes came and went too fast to be followed, so some may be left");
  } else if (collect_ended_children().more && table.live().empty() &&
             collect_ended_children().more) {
    leftovers.add_trouble("a process is left that /proc does not show to this user");
  }

  if (obstacle == nullptr) pass_on_rulings(leftovers.all, table, daemon);
  if (obstacle != nullptr && leftovers.leaked()) {
    leftovers.add_trouble("nothing was reaped: " + obstacle->message);
  }
  for (Listed& one : leftovers.all) {
    Finding& finding = one.finding;
    finding.root = leftovers.command;
    if (doubt == nullptr || finding.state != State::kWouldReap) continue;
    finding.state = State::kSpared;
    finding.reason = Reason::kUnknown;
    finding.cause = Reason::kNone;
    finding.evidence = "it may have been kept";
  }
  return interrupt;
}

std::vector<std::string> describe_job(const Process& command) {
  if (!check_proc_is_own()) return {};
  ProcTable table(command);
  const Config config;
  ProcSource source(table, config);
  const std::vector<Listed> all = list_leftovers(source, config);
  return draw_job(all, what_each_waits_for(all));
}

}  // namespace orphan::ctl

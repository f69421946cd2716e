// `orphanctl run`. Plain, it declares a command to the daemon. With a flag or with no daemon, it
// stays and cleans up. See docs/ci.md.
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <charconv>
#include <cstdlib>

#include "clean_up.h"
#include "exchange.h"
#include "grammar.h"
#include "orphan/kernel/opt_out.h"
#include "orphan/model/describe.h"
#include "orphan/sys/duration.h"
#include "orphan/sys/files.h"
#include "orphan/sys/keep_mark.h"
#include "values.h"
#include "wrapper.h"

namespace orphan::ctl {
namespace {

constexpr int kTimedOut = 124;  // As timeout(1) exits.

void warn_of_likely_slips(const Options& options) {
  std::string environment;
  for (char** entry = environ; *entry != nullptr; ++entry)
    environment += *entry + std::string(1, '\0');
  if (opts_out(environment)) {
    complain(
        "ORPHAND_KEEP or a dontKillMe cookie is set for the whole job, so nothing that it leaves "
        "is "
        "reaped or counts as a leak (unset it, and use --allow)");
  } else if (has_keep_mark(::getpid())) {
    complain(
        "the whole job is under `orphanctl keep`, so nothing that it leaves is reaped or counts as "
        "a leak");
  }
  if (options.timeout_given) {
    complain("--timeout is how long to wait for orphand; to limit the command, use --time-limit");
  }
}

// Returns only if there is no daemon, or the command cannot be run.
std::optional<Result<int>> declare_and_exec(const Options& options) {
  if (const auto declared = fetch_when_free(options, {.verb = Verb::kRun}); !declared) {
    if (means_no_daemon(declared.error())) return std::nullopt;
    return Error{fmt::format("{} was not run: {}", options.command[0], declared.error().message)};
  }
  const auto status = read_reply<Status>(fetch(options, {.verb = Verb::kStatus}));
  if (status && status->mode != "enforce") {
    complain(fmt::format("orphand is {}, so it will not reap what this leaves (`run --wait` does)",
                         status->mode == "paused" ? "paused" : "in dry run"));
  }
  return exec_command(options.command);
}

// Says where the job is stuck, and ends its command. Returns that one's status.
int end_at_time_limit(const Options& options, Wrapper& wrapper, pid_t child, Leftovers& leftovers) {
  leftovers.add_trouble(
      fmt::format("the time limit of {} was reached", format_duration(options.time_limit.value())));
  leftovers.stuck_in = describe_job(record_of_command(options.command, child, 0));
  (void)write_all(STDERR_FILENO, render_time_limit(leftovers));
  return wrapper.end_child(options.grace.value_or(Treatment().grace));
}

Result<int> run_and_clean_up(Options options) {
  if (::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) return errno_error("cannot become a subreaper");
  DaemonLink daemon(options);
  if (!options.dry_run) daemon.declare_run();
  Wrapper wrapper;
  const BootTime deadline =
      options.time_limit ? BootClock::now() + *options.time_limit : BootTime::max();
  const Result<pid_t> child = wrapper.start([&] { return exec_command(options.command); });
  if (!child) return child.error();
  const std::optional<int> in_time = wrapper.wait(deadline);

  Leftovers leftovers;
  int status = in_time ? *in_time : end_at_time_limit(options, wrapper, *child, leftovers);
  const Process command = record_of_command(options.command, *child, status);
  leftovers.command = root_of(command);
  leftovers.command.who.command = options.command;
  leftovers.command.who.command_cut = false;
  Cancellation cancellation = wrapper.cancellation();
  if (!in_time) {
    options.settle = Duration(0);
    status = W_EXITCODE(kTimedOut, 0);
  } else if (cancellation.signal == 0 && status == W_EXITCODE(kTimedOut, 0)) {
    // timeout(1) leads a process group, and signals all of it.
    cancellation = {SIGTERM, BootClock::now(), *child, false};
  }
  const int interrupt = clean_up(options, daemon, command, cancellation, leftovers);

  std::string text = render_lines(leftovers);
  const char* github = std::getenv("GITHUB_ACTIONS");
  if (github != nullptr && std::string_view(github) == "true") {
    text += render_annotations(leftovers);
  }
  (void)write_all(STDERR_FILENO, text);
  if (status == 0 && leftovers.leaked()) status = W_EXITCODE(options.leak_status, 0);
  if (!options.report.empty()) {
    const Result<> written = write_report(options.report, leftovers);
    if (!written) complain(written.error().message);
    if (!written && status == 0) status = W_EXITCODE(1, 0);
  }
  return end_like(interrupt != 0 ? W_EXITCODE(0, interrupt) : status);
}

// A shell execs its last command, so this process can have children already, and PID 1 adopts every
// orphan. Those are not the command's, and only a new process can tell them apart.
bool adopts_strangers() {
  siginfo_t info{};
  return ::getpid() == 1 || ::waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

Result<int> run(const Options& given) {
  Options options = given;
  warn_of_likely_slips(options);
  if (!options.wait) {
    if (std::optional<Result<int>> failed = declare_and_exec(options)) return *failed;
  }
  if (!options.report.empty()) remove_old_report(options.report);
  if (options.config.path_given) {
    const Result<Config> config = load_config(options.config);
    if (!config) return config.error();
    const auto acts = [](const Rule& rule) { return rule.dry_run == false; };
    options.dry_run =
        options.dry_run || (config->defaults.dry_run && std::ranges::none_of(config->rules, acts));
  }
  if (!adopts_strangers()) return run_and_clean_up(options);
  Wrapper wrapper;
  const Result<pid_t> child = wrapper.start([&] {
    const Result<int> status = run_and_clean_up(options);
    if (!status) complain(status.error().message);
    return status ? *status : 1;
  });
  if (!child) return child.error();
  return end_like(wrapper.wait().value());
}

Result<int> read_exit_status(const std::string& text) {
  int status = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), status);
  if (end == text.data() + text.size() && status >= 1 && status <= 255) return status;
  return Error{fmt::format("\"{}\" is not an exit status from 1 to 255", text)};
}

Result<std::string> read_path(const std::string& text) {
  if (text.empty()) return Error{"the name is empty"};
  return text;
}

// Every flag of `run` makes it stay.
template <typename Target, typename Value>
Result<> stay(Options& options, Target& target, const Value& value) {
  options.wait = true;
  return set(target, value);
}

}  // namespace

std::vector<Subcommand> run_commands() {
  Argument fail{"--fail-on-leak", 0, "",
                "Wait, and turn a success that leaked into exit status 1, or the one after =",
                [](O o, Text v) { return stay(o, o.leak_status, read_exit_status(v)); }};
  fail.implied = "1";
  Argument allow{"--allow", 0, "GLOB", "Wait, but let this program stay; it is no leak",
                 [](O o, Text v) { return stay(o, o.programs.emplace_back(), read_glob(v)); }};
  allow.repeats = true;
  return {
      {"run",
       "Run a command, and reap all that it leaves",
       run,
       {{"--wait", 0, "", "Reap and name the leftovers before returning; needs no daemon or root",
         [](O o, Text) { return set(o.wait, true); }},
        fail,
        {"--report", 0, "FILE",
         "Wait, and write the leftovers as JSON, or as JUnit to a .xml file; - is stdout",
         [](O o, Text v) { return stay(o, o.report, read_path(v)); }, Offer::kFile},
        {"--dry-run", 'n', "", "Wait, and only name the leftovers",
         [](O o, Text) { return stay(o, o.dry_run, true); }},
        allow,
        {"--settle", 0, "DURATION", "Wait, and give a leftover that works this long (default 10s)",
         [](O o, Text v) { return stay(o, o.settle, parse_duration(v)); }},
        {"--time-limit", 0, "DURATION",
         "Wait this long at most, then show where the job hangs, end it and exit 124",
         [](O o, Text v) { return stay(o, o.time_limit, read_period(v)); }},
        {"--grace", 0, "DURATION", "Wait, with this long from SIGTERM to SIGKILL (default 10s)",
         [](O o, Text v) { return stay(o, o.grace, parse_duration(v)); }},
        {"--config", 0, "FILE", "Wait, and take the rules from this file",
         [](O o, Text v) {
           return stay(o, o.config, ConfigSource{v, true});
         },
         Offer::kFile},
        required({"", 0, "COMMAND", "The program and its arguments, after --",
                  [](O o, Text v) { return add(o.command, v); }, Offer::kCommand})},
       {{"run -- make test", "nothing outlives it, pass or fail"},
        {"run --wait -- npm test", "the next step finds its port free"},
        {"run --fail-on-leak pytest", "a leak fails the build"},
        {"run --time-limit 10m make", "shows where a job hangs"}},
       false},
  };
}

}  // namespace orphan::ctl

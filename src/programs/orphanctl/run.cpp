// `orphanctl run`: plain, it declares a command to the daemon; with a flag, it stays and cleans up.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <charconv>
#include <cstdlib>

#include "by_hand.h"
#include "clean_up.h"
#include "exchange.h"
#include "grammar.h"
#include "orphan/model/describe.h"
#include "orphan/sys/duration.h"
#include "orphan/sys/files.h"
#include "orphan/sys/pidfd.h"
#include "wrapper.h"

namespace orphan::ctl {
namespace {

using namespace std::chrono_literals;

// What ends by itself this soon after the command is no leak. It is shorter than the daemon's
// default `linger`, so that a leftover is named here before the daemon takes it.
constexpr Duration kTimeToFinish = 500ms;

Result<int> declare_and_exec(const Options& options) {
  if (const auto declared = fetch_when_free(options, {.verb = Verb::kRun}); !declared) {
    return Error{fmt::format("{} was not run: {}", options.command[0], declared.error().message)};
  }
  const auto status = read_reply<Status>(fetch(options, {.verb = Verb::kStatus}));
  if (status && status->mode != "enforce") {
    complain(fmt::format("orphand is {}, so it will not reap what this leaves (`run --wait` does)",
                         status->mode == "paused" ? "paused" : "in dry run"));
  }
  return exec_command(options.command);
}

Config for_run(Config config, const Options& options, bool dry_run) {
  config = without_waits(std::move(config));
  Treatment& defaults = config.defaults;
  defaults.dry_run = dry_run;
  defaults.grace = options.grace.value_or(defaults.grace);
  // These let an install finish. Here it has, and what its scripts left is the job's leak.
  std::erase_if(config.rules, [](const Rule& rule) {
    return rule.builtin &&
           (rule.name == "package-manager-children" || rule.name == "package-install-children");
  });
  for (Rule& rule : config.rules) {
    if (options.grace) rule.grace.reset();
  }
  return config;
}

Process record_of(const Command& command, pid_t pid, int wait_status) {
  Process process{};
  process.pid = process.inner_pid = pid;
  process.uid = process.run_uid = ::geteuid();
  process.end_ns = BootClock::now().time_since_epoch().count();
  process.status = wait_status;
  process.run = 1;
  process.flags = ORPHAN_EXECED;
  std::string raw;
  for (const std::string& word : command) raw += word + '\0';
  process.command_length = raw.copy(process.command, sizeof process.command);
  if (raw.size() > sizeof process.command) process.flags |= ORPHAN_COMMAND_CUT;
  return process;
}

// The signals that come meanwhile were meant for the command.
bool leaves_something() {
  const BootTime deadline = BootClock::now() + kTimeToFinish;
  while (collect_ended_children().more) {
    if (BootClock::now() >= deadline) return true;
    await_signal(deadline - BootClock::now());
  }
  return false;
}

// Returns the signal that interrupted it, or 0.
int clean_up(const Options& options, const Process& command, DaemonLink& daemon,
             Leftovers& leftovers) {
  const std::optional<ProcStat> self = read_stat(::getpid());
  const auto seen = read_file("/proc/self/stat");
  if (!self || !seen || std::atoi(seen->c_str()) != ::getpid()) {
    leftovers.trouble = "cannot see what was left: mount this PID namespace's own /proc";
    return 0;
  }
  const Result<Config> config = read_config(options, daemon);
  const Result<PidFd> pidfd = PidFd::open(::getpid(), [] { return true; });
  // Rules that cannot be read may have kept something.
  if (!config || !pidfd) {
    leftovers.trouble = "nothing was reaped: " + (config ? pidfd.error() : config.error()).message;
  }
  const bool dry_run = options.dry_run || !leftovers.trouble.empty();
  CleanUp work(command, for_run(config ? *config : Config(), options, dry_run), daemon);
  work.run(leftovers);
  return work.interrupted_by();
}

// In place, so that the name may be /dev/stdout or a pipe.
Result<> write_report(const std::string& path, const Leftovers& leftovers) {
  const UniqueFd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file) return errno_error("cannot write the report " + path, errno);
  const Result<> written = write_all(
      file.get(), path.ends_with(".xml") ? render_junit(leftovers) : render_json_report(leftovers));
  return written ? written : errno_error("cannot write the report " + path, written.error().code);
}

Result<int> run_and_clean_up(const Options& options) {
  if (::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) return errno_error("cannot become a subreaper");
  DaemonLink daemon(options);
  if (!options.dry_run) daemon.declare_run();
  const Wrapper wrapper;
  const Result<pid_t> child = wrapper.start([&] { return exec_command(options.command); });
  if (!child) return child.error();
  int status = wrapper.wait_for(*child);

  const Process command = record_of(options.command, *child, status);
  Leftovers leftovers{root_of(command)};
  leftovers.command.who.command = options.command;
  leftovers.command.who.command_cut = false;
  const int interrupt = leaves_something() ? clean_up(options, command, daemon, leftovers) : 0;

  std::string text = render_lines(leftovers);
  const char* github = std::getenv("GITHUB_ACTIONS");
  if (github != nullptr && std::string_view(github) == "true")
    text += render_annotations(leftovers);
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

Result<int> run(const Options& options) {
  if (!options.wait && !options.dry_run) return declare_and_exec(options);
  if (options.config.path_given) {
    if (const auto config = load_config(options.config); !config) return config.error();
  }
  if (!adopts_strangers()) return run_and_clean_up(options);
  const Wrapper wrapper;
  const Result<pid_t> child = wrapper.start([&] {
    const Result<int> status = run_and_clean_up(options);
    if (!status) complain(status.error().message);
    return status ? *status : 1;
  });
  if (!child) return child.error();
  return end_like(wrapper.wait_for(*child));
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
  return {
      {"run",
       "Run a command, and reap all that it leaves",
       run,
       {{"--wait", 0, "", "Reap and name the leftovers before returning; needs no daemon or root",
         [](O o, Text) { return set(o.wait, true); }},
        fail,
        {"--report", 0, "FILE", "Wait, and write the leftovers as JSON, or as JUnit to a .xml file",
         [](O o, Text v) { return stay(o, o.report, read_path(v)); }, Offer::kFile},
        {"--dry-run", 'n', "", "Wait, and only name the leftovers",
         [](O o, Text) { return stay(o, o.dry_run, true); }},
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
        {"run --fail-on-leak pytest", "a leak fails the build"}},
       false},
  };
}

}  // namespace orphan::ctl

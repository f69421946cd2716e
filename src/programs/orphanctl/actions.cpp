// `keep`, `unkeep`, `pause`, `resume` and `reload`.
#include <fmt/format.h>
#include <unistd.h>

#include "exchange.h"
#include "grammar.h"
#include "orphan/config/user_rules.h"
#include "orphan/sys/user_paths.h"
#include "orphan/view/mode.h"
#include "question.h"
#include "values.h"

namespace orphan::ctl {
namespace {

using cli::View;

Result<int> ask_and_say(const Options& options, Verb verb, const std::string& line) {
  return ask_and_print<Json>(
      options, verb, [&](const Json& /*reply*/, const View& /*view*/) { return line + '\n'; });
}

Result<int> keep(const Options& options) {
  const auto render = [](const OrphansReply& reply, const View& view) -> Result<std::string> {
    if (reply.items.empty()) return Error{"nothing to keep: it has ended already"};
    return section("Keeping", reply.items, view);
  };
  return ask_and_print<OrphansReply>(options, Verb::kKeep, render);
}

Result<int> unkeep(const Options& options) {
  const auto render = [](const OrphansReply& reply, const View& view) -> Result<std::string> {
    if (reply.items.empty()) return Error{"nothing to undo: it was not kept by `orphanctl keep`"};
    return section("No longer keeping", reply.items, view);
  };
  return ask_and_print<OrphansReply>(options, Verb::kUnkeep, render);
}

Result<int> pause(const Options& options) {
  const auto render = [](const ModeReply& reply, const View& view) {
    return view.terminal.wrap("Paused " + cli::describe_pause(reply.paused_until, view.now) +
                              ". Leaks are reported, not reaped.") +
           '\n';
  };
  return ask_and_print<ModeReply>(options, Verb::kPause, render);
}

Result<int> resume(const Options& options) {
  return ask_and_say(options, Verb::kResume, "Not paused. What leaked in a pause is left alone.");
}

Result<int> reload(const Options& options) {
  Options with_rules = options;
  // The system's daemon never opens a file in a home directory, so a user's own rules are sent.
  if (::geteuid() != 0 && !options.user_daemon) {
    Result<std::string> rules = read_own_rules();
    if (!rules) return rules.error();
    // The daemon checks them too, but a file that is too long would not reach it.
    const auto valid = parse_user_config(*rules, user_config_file(), ::geteuid(), {});
    if (!valid) return valid.error();
    with_rules.request.rules = std::move(*rules);
  }
  return ask_and_print<ReloadReply>(with_rules, Verb::kReload, cli::render_reload);
}

}  // namespace

std::vector<Subcommand> action_commands() {
  return {
      {"keep",
       "Spare a process and its descendants",
       keep,
       {required(pid_argument("The process to spare"))},
       {{"keep 4242", "it stays, whatever its launcher does"}}},
      {"unkeep",
       "Undo keep for a process and its descendants",
       unkeep,
       {required(pid_argument("The process that was kept"))},
       {{"unkeep 4242", "if it is an orphan, it is judged again"}}},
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
      {"reload",
       "Read the configuration again, or hand the daemon your own rules",
       reload,
       {},
       {{"reload", "a bad file changes nothing"}}},
  };
}

}  // namespace orphan::ctl

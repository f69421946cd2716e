// The commands that change something.
#include <fmt/format.h>
#include <termios.h>
#include <unistd.h>

#include "exchange.h"
#include "grammar.h"
#include "orphan/sys/files.h"
#include "orphan/view/listing.h"
#include "orphan/view/mode.h"
#include "values.h"

namespace orphan::ctl {
namespace {

using cli::View;

std::string count(const std::vector<Record>& records) {
  return records.empty() || !records[0].object
             ? cli::count_of(records.size(), "process", "processes")
             : cli::count_of(records.size(), "Docker object", "Docker objects");
}

std::string section(std::string_view verb, const std::vector<Record>& records, const View& view) {
  return fmt::format("{} {}:\n{}", verb, count(records), render_list(cli::select(records), view));
}

std::string describe_reap(const ReapReply& reply, const View& view, bool done) {
  std::string out = section(done ? "Reaping" : "This would reap", reply.items, view);
  if (reply.spared.empty()) return out;
  return out + '\n' + section(done ? "Leaving" : "It would leave", reply.spared, view);
}

Error nothing_to_reap(const ReapReply& reply) {
  if (reply.spared.empty()) return {"nothing to reap: it has ended already"};
  const Record& first = reply.spared[0];
  return {fmt::format("nothing to reap: it is spared as {} (`orphanctl why` says what can be done)",
                      first.reason_text())};
}

bool confirmed(const std::string& question) {
  ::tcflush(STDIN_FILENO, TCIFLUSH);  // What was typed before the question is no answer to it.
  if (!write_all(STDERR_FILENO, question)) return false;
  std::string answer;
  char c = 0;
  while (::read(STDIN_FILENO, &c, 1) == 1 && c != '\n') {
    if (c != ' ') answer += static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  if (c != '\n') (void)write_all(STDERR_FILENO, "\n");
  return c == '\n' && (answer == "y" || answer == "yes");
}

// Shows what `request` would reap, and asks. On a yes it is tied to the process that was shown.
Result<> ask_first(const Options& options, Request& request) {
  const auto preview = read_reply<ReapReply>(fetch(options, request));
  if (!preview) return preview.error();
  if (preview->items.empty()) return nothing_to_reap(*preview);
  if (::isatty(STDIN_FILENO) == 0 || ::isatty(STDERR_FILENO) == 0) {
    return Error{
        fmt::format("not reaping {}: there is no terminal to ask on (pass --yes, or "
                    "--dry-run to look first)",
                    count(preview->items))};
  }
  request.id = preview->id;
  const View view{cli::Terminal::of(STDERR_FILENO)};
  if (!confirmed(fmt::format("{}\nReap {}? [y/N] ", describe_reap(*preview, view, false),
                             count(preview->items)))) {
    return Error{"nothing was reaped"};
  }
  return {};
}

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

Result<int> reap(const Options& options) {
  Request request = request_for(options, Verb::kReap);
  const bool asks = !options.yes && !options.dry_run;
  if (asks) {
    if (auto agreed = ask_first(options, request); !agreed) return agreed.error();
  }
  request.confirm = !options.dry_run;
  const auto text = fetch(options, request);
  const auto reply = read_reply<ReapReply>(text);
  if (!reply) return reply.error();
  if (reply->items.empty()) return nothing_to_reap(*reply);
  if (options.json) return print_as_asked(options, text);
  if (asks) return print(fmt::format("Reaping {}.\n", count(reply->items)));
  return print(describe_reap(*reply, current_view(), request.confirm));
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
  return ask_and_print<ReloadReply>(options, Verb::kReload, cli::render_reload);
}

}  // namespace

std::vector<Subcommand> action_commands() {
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
       "Read the configuration again (root only)",
       reload,
       {},
       {{"reload", "a bad file changes nothing"}}},
  };
}

}  // namespace orphan::ctl

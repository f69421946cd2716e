// `replay`. It reads the history's files itself, so the daemon carries none of its cost.
#include "orphan/history/replay.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "exchange.h"
#include "orphan/history/history.h"
#include "orphan/rules/privacy.h"
#include "orphan/sys/user_paths.h"
#include "orphan/view/table.h"
#include "records.h"

namespace orphan::ctl {
namespace {

struct Replayed {
  std::vector<Finding> changes;
  ReplayTotals totals;
  uint64_t undecidable = 0;
  std::vector<std::string> warnings;
};

Result<std::string> find_state_dir(const Options& options) {
  if (options.state_dir != Options().state_dir) return options.state_dir;
  const auto paths = read_reply<PathsReply>(fetch(options, {.verb = Verb::kPaths}));
  if (paths) return paths->state_dir;
  const bool no_daemon = paths.error().code == ENOENT || paths.error().code == ECONNREFUSED;
  if (!no_daemon) return paths.error();
  return ::geteuid() == 0 ? options.state_dir : user_state_dir();
}

Result<Replayed> replay_history(const Options& options, const Config& config) {
  const auto state_dir = find_state_dir(options);
  if (!state_dir) return state_dir.error();
  if (::access(state_dir->c_str(), R_OK | X_OK) != 0) {
    Error error = errno_error("cannot read the history in " + *state_dir);
    error.message += error.code == EACCES ? " (use sudo)" : " (name its folder with --state-dir)";
    return error;
  }

  // A record that is newer than this may have a snapshot that the first pass did not see.
  const WallTime now = std::chrono::system_clock::now();
  const auto in_period = [&](const Finding& finding) {
    return finding.time <= now && options.request.in_period(finding.time, now);
  };
  Replay replay(config);
  Replayed result;
  const auto take = [&](Finding change) {
    result.undecidable += change.state == State::kUndecidable ? 1 : 0;
    result.changes.push_back(masked(std::move(change)));
  };
  const auto read = read_snapshots(
      *state_dir,
      [&](const Snapshot& snapshot, std::string_view boot) { replay.add(boot, snapshot); });
  if (!read) return read.error();
  const auto records = HistoryReader(*state_dir)
                           .read({Spared::kShown}, [&](Finding&& record, std::string_view boot) {
                             if (!in_period(record)) return replay.skip(boot, record);
                             if (auto change = replay.revise(boot, std::move(record)))
                               take(std::move(*change));
                           });
  if (!records) return records.error();
  for (Finding& change : replay.unrecorded(in_period)) take(std::move(change));
  std::ranges::stable_sort(result.changes, {}, &Finding::time);
  result.totals = replay.totals();
  result.warnings = replay.warnings();
  return result;
}

std::string render_changes(const std::vector<Finding>& changes, const cli::View& view) {
  const bool brief = view.terminal.interactive();
  cli::Table table({{.heading = "TIME", .expendable = 1},
                    {.heading = "PID", .expendable = 2},
                    {.heading = "USER", .least_width = 8, .expendable = 3},
                    {.heading = "COMMAND", .least_width = 10, .main = true},
                    {.heading = "ROOT", .least_width = 10},
                    {"WAS"},
                    {"WOULD BE"}});
  for (const Finding& change : changes) {
    table.add({cli::describe_time(change.time, "%b %d %T")});
    table.add({std::to_string(change.who.pid)});
    table.add({cli::describe_user(change.who.uid, view)});
    table.add({cli::describe_leftover(change, brief)});
    table.add({cli::describe_relative(change.root, brief)});
    table.add({change.was, "", cli::state_colour(change.was)});
    table.add({cli::describe_state(change), "", cli::state_colour(change.state_text())});
  }
  return table.render(view.terminal) + '\n';
}

std::string summary(const Replayed& replayed) {
  const auto& [changes, totals, undecidable, warnings] = replayed;
  std::string text = fmt::format("Of {} replayed, {} would change",
                                 cli::count_of(totals.replayed, "orphan", "orphans"),
                                 changes.size() - undecidable);
  text += undecidable == 0 ? "."
                           : fmt::format(" and {} cannot be told (--json says why).", undecidable);
  if (totals.without_evidence > 0) {
    text += fmt::format(
        " {} no stored evidence: an earlier version stored none, and none is stored for max_age, "
        "reaps by hand, Docker objects and very large sessions.",
        cli::count_of(totals.without_evidence, "more record has", "more records have"));
  }
  return text;
}

Result<int> replay(const Options& options) {
  const Result<Config> config = load_config(options.config);
  if (!config) return config.error();
  const Result<Replayed> replayed = replay_history(options, *config);
  if (!replayed) return replayed.error();
  const std::vector<std::string>& warnings = replayed->warnings;
  if (options.json) {
    ListWriter reply(OrphansReply::kList);
    for (const Finding& change : replayed->changes) reply.add(change);
    return print(reply.finish({{"replayed", replayed->totals.replayed},
                               {"undecidable", replayed->undecidable},
                               {"without_evidence", replayed->totals.without_evidence},
                               {"warnings", warnings}}) +
                 '\n');
  }
  const cli::View view = current_view();
  std::string out = replayed->changes.empty() ? "" : render_changes(replayed->changes, view);
  out += paragraph(summary(*replayed), view);
  for (const std::string& warning : warnings) out += paragraph("Warning: " + warning, view);
  return print(out);
}

}  // namespace

Subcommand replay_command() {
  return {"replay",
          "Show which past verdicts another configuration would change",
          replay,
          {required({"--config", 0, "FILE", "The configuration to try",
                     [](O o, Text v) {
                       return set(o.config, ConfigSource{v, true});
                     },
                     Offer::kFile}),
           since_argument(),
           until_argument(),
           {"--state-dir", 0, "DIR", "Read the history in this folder",
            [](O o, Text v) { return set(o.state_dir, v); }, Offer::kFolder}},
          {{"replay --config new.toml", "try a file before it is live"},
           {"replay --config new.toml --since 7d", "on the last week only"}}};
}

}  // namespace orphan::ctl

// `clean`: lists what looks abandoned now, asks, and reaps it. See docs/clean.md.
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "by_hand.h"
#include "clean_reaper.h"
#include "clean_report.h"
#include "daemon_link.h"
#include "exchange.h"
#include "orphan/evidence/descendants.h"
#include "orphan/rules/glob.h"
#include "orphan/rules/program.h"
#include "orphan/sys/files.h"
#include "question.h"
#include "records.h"
#include "values.h"

namespace orphan::ctl {
namespace {

bool is_named(const Finding& finding, const Options& options) {
  if (std::chrono::system_clock::now() - finding.started_at < options.older_than) return false;
  const Program program = find_program(finding.who.command);
  const auto matches = [&](std::string_view name) {
    return !name.empty() && any_glob_matches(options.programs, name);
  };
  return options.programs.empty() || matches(program.name) || matches(program.interpreter) ||
         matches(program.file);
}

// A process that --program and --older-than name takes its descendants along.
void narrow(std::vector<Candidate>& all, const Options& options) {
  std::vector<Candidate> chosen;
  std::set<pid_t> pids;
  for (Candidate& one : all) {
    if (!cli::matches(one.record, options.selection.filter)) continue;
    if (!pids.contains(one.stat.parent) && !is_named(one.record, options)) continue;
    pids.insert(one.stat.pid);
    chosen.push_back(std::move(one));
  }
  all = std::move(chosen);
}

class Clean {
 public:
  Clean(const Options& options, Config config) : options_(options), config_(std::move(config)) {}

  Result<int> run() {
    Result<Search> list = find();
    if (!list) return list.error();
    const cli::View view = current_view();
    if (options_.dry_run || list->found.empty()) {
      return show(*list, render_search(*list, view) + render_recovery(*list, false, view));
    }
    if (!options_.yes) {
      list = ask(*list);
      if (!list) return list.error();
    } else if (!options_.json) {
      if (auto printed = print(render_search(*list, view)); !printed) return printed;
    }
    reap_found(*list, config_, options_, has_daemon_);
    const bool all_gone = std::ranges::all_of(
        list->found, [](const Candidate& one) { return one.record.state == State::kReaped; });
    const Result<int> printed = show(*list, render_recovery(*list, true, view));
    return printed && !all_gone ? 1 : printed;
  }

 private:
  Result<Search> find() {
    Result<Search> list = search(config_, [this] { return ask_daemon(); });
    if (!list) return list;
    narrow(list->found, options_);
    narrow(list->in_use, options_);
    return list;
  }

  // One that runs and does not answer may know of a `keep`, so that is an error.
  Result<std::optional<AbandonedReply>> ask_daemon() {
    auto reply = read_reply<AbandonedReply>(fetch_when_free(options_, {.verb = Verb::kAbandoned}));
    has_daemon_ = static_cast<bool>(reply);
    if (reply) return std::optional(std::move(*reply));
    if (reply.error().code != ENOENT && reply.error().code != ECONNREFUSED) return reply.error();
    return std::optional<AbandonedReply>();
  }

  // The answer may come late, so it covers only what was shown and still looks abandoned.
  Result<Search> ask(const Search& shown) {
    const cli::View view{cli::Terminal::of(STDERR_FILENO)};
    auto agreed = ask_to_reap(render_search(shown, view) + render_recovery(shown, false, view),
                              cli::count_of(shown.found.size(), "process", "processes"));
    if (!agreed) return agreed.error();
    Result<Search> now = find();
    if (!now) return now;
    std::set<ProcessId> ids;
    for (const Candidate& one : shown.found) ids.insert(Descendants::id_of(one.stat));
    std::erase_if(now->found, [&](const Candidate& one) {
      return !ids.contains(Descendants::id_of(one.stat));
    });
    if (const size_t fewer = shown.found.size() - now->found.size(); fewer > 0) {
      complain(std::to_string(fewer) + " of them ended or came into use meanwhile");
    }
    return now;
  }

  Result<int> show(const Search& list, const std::string& text) const {
    return print_as_asked(options_, options_.json ? render_search_json(list) : text);
  }

  const Options& options_;
  const Config config_;
  bool has_daemon_ = false;
};

Result<int> clean(const Options& options) {
  const auto self = read_file("/proc/self/stat");
  if (!self || std::atoi(self->c_str()) != ::getpid()) {
    return Error{"cannot see the processes: mount this PID namespace's own /proc"};
  }
  DaemonLink daemon(options);
  Result<Config> config = read_config(options, daemon);
  if (!config) return config.error();
  return Clean(options, std::move(*config)).run();
}

Result<std::string> read_glob(const std::string& text) {
  if (auto valid = check_glob(text); !valid) return valid.error();
  return text;
}

}  // namespace

std::vector<Subcommand> clean_commands() {
  Arguments filters = {
      {"--user", 'u', "USER", "Only those of this user or uid",
       [](O o, Text v) { return add(o.selection.filter.users, read_user(v)); }, Offer::kUser},
      {"--program", 0, "GLOB", "Only this program, with its descendants",
       [](O o, Text v) { return add(o.programs, read_glob(v)); }},
  };
  for (Argument& filter : filters) filter.repeats = true;
  const Arguments others = {
      {"--older-than", 0, "DURATION", "Only what started this long ago, with its descendants",
       [](O o, Text v) { return set(o.older_than, read_period(v)); }},
      {"--config", 0, "FILE", "Take the rules from this file",
       [](O o, Text v) {
         return set(o.config, ConfigSource{v, true});
       },
       Offer::kFile},
  };
  return {
      {"clean",
       "Reap what looks abandoned now, after asking; needs no daemon",
       clean,
       question_arguments() + filters + others,
       {{"clean --dry-run", "what has leaked, and what it holds"},
        {"clean -u 1000 --older-than 1d", "one user's old leaks, after asking"}}},
  };
}

}  // namespace orphan::ctl

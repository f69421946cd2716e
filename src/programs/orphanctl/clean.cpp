// `clean`: lists what looks abandoned or forgotten now, asks, and reaps it. See docs/clean.md.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "clean_report.h"
#include "daemon_link.h"
#include "exchange.h"
#include "orphan/evidence/holds_reader.h"
#include "orphan/reaper/proc_reaper.h"
#include "orphan/rules/glob.h"
#include "orphan/rules/privacy.h"
#include "orphan/rules/program.h"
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
std::vector<ListedTree> narrow(std::vector<ListedTree> trees, const Options& options) {
  std::vector<ListedTree> chosen;
  std::map<ProcessId, size_t> tree_of;
  for (ListedTree& tree : trees) {
    for (Listed& one : tree) {
      if (!cli::matches(one.finding, options.selection.filter)) continue;
      const auto above = tree_of.find(one.parent);
      if (above == tree_of.end() && !is_named(one.finding, options)) continue;
      const size_t at = tree_of[one.id] = above != tree_of.end() ? above->second : chosen.size();
      if (at == chosen.size()) chosen.emplace_back();
      chosen[at].push_back(std::move(one));
    }
  }
  return chosen;
}

// The processes of the trees with these numbers, as render_survey() counts them.
std::vector<Listed> processes_of(const Survey& survey, const std::set<size_t>& numbers) {
  std::vector<Listed> all;
  size_t number = 0;
  for (const std::vector<ListedTree>* group : {&survey.abandoned, &survey.forgotten}) {
    for (const ListedTree& tree : *group) {
      if (numbers.contains(++number)) all.insert(all.end(), tree.begin(), tree.end());
    }
  }
  for (Listed& one : all) one.finding.state = State::kWouldReap;
  return all;
}

std::set<size_t> numbers_up_to(size_t last) {
  std::set<size_t> numbers;
  for (size_t number = 1; number <= last; ++number) numbers.insert(number);
  return numbers;
}

class Clean {
 public:
  Clean(const Options& options, DaemonLink& daemon, Config config)
      : options_(options), daemon_(daemon), config_(std::move(config)) {}

  Result<int> run() {
    // With --yes nobody would read the second group, or pick from it.
    if (auto found = find(!options_.yes || options_.json || options_.forgotten); !found) {
      return found.error();
    }
    const cli::View view = current_view();
    const size_t trees = survey_.abandoned.size() + survey_.forgotten.size();
    const std::set<size_t> offered =
        numbers_up_to(options_.forgotten ? trees : survey_.abandoned.size());
    std::vector<Listed> chosen = processes_of(survey_, offered);
    const bool may_pick =
        !options_.yes && !survey_.forgotten.empty() && !config_.defaults.dry_run && can_ask();
    if (options_.dry_run || (std::ranges::all_of(chosen, &Listed::dry_run) && !may_pick)) {
      if (!options_.dry_run && !chosen.empty()) complain(kDryRunNotice);
      return show(chosen, preview(chosen, view));
    }
    if (auto able = check_pidfds(); !able) return able.error();
    if (!options_.yes) {
      Result<std::vector<Listed>> agreed = ask(chosen, offered, trees);
      if (!agreed) return agreed.error();
      chosen = std::move(*agreed);
    } else if (!options_.json) {
      auto printed = print(render_survey(survey_, options_.processes, view));
      if (!printed) return printed;
    }
    reap(chosen);
    const auto has_gone = [](const Listed& one) {
      return one.finding.state == State::kReaped || one.dry_run ||
             one.finding.reason == Reason::kOptOut;
    };
    const Result<int> printed = show(chosen, render_recovery(chosen, true, view));
    return printed && !std::ranges::all_of(chosen, has_gone) ? 1 : printed;
  }

 private:
  static constexpr const char* kDryRunNotice = "the configuration says dry_run, so that stays";

  Result<> find(bool with_forgotten) {
    source_.reset();
    ProcTable& table = table_.emplace();
    // In this order, a process that runs both before and after an answer is the one that it names.
    table.scan();
    const auto findings = daemon_.ask_for_abandoned();
    if (!findings) return findings.error();
    has_daemon_ = findings->has_value();
    // The first group needs no more from a system daemon, which has judged it.
    if (with_forgotten || !has_daemon_) {
      const auto launchers = daemon_.ask_about(table, std::nullopt);
      if (!launchers) return launchers.error();
      for (const auto& [pid, launcher] : *launchers) {
        ProcTable::Entry& entry = *table.find_live(pid);
        if (launcher.ended() && table.is_orphan(entry)) table.set_launcher(entry, launcher);
      }
    }
    survey_ = survey(source_.emplace(table, config_), config_, *findings, with_forgotten);
    survey_.abandoned = narrow(std::move(survey_.abandoned), options_);
    survey_.forgotten = narrow(std::move(survey_.forgotten), options_);
    std::erase_if(survey_.in_use, [&](const Listed& one) {
      return !cli::matches(one.finding, options_.selection.filter) ||
             !is_named(one.finding, options_);
    });
    add_details();
    return {};
  }

  void add_details() {
    HoldsReader holds(source_.value().reader());
    const auto complete = [&](Listed& one) {
      one.finding.holds = holds.read(one.finding.who.pid, one.finding.who.uid);
      one.finding = masked(std::move(one.finding), kMaxShownBytes, Audience::kOwner);
    };
    for (std::vector<ListedTree>* group : {&survey_.abandoned, &survey_.forgotten}) {
      for (ListedTree& tree : *group) std::ranges::for_each(tree, complete);
    }
    std::ranges::for_each(survey_.in_use, complete);
  }

  std::string preview(const std::vector<Listed>& chosen, const cli::View& view) const {
    return render_survey(survey_, options_.processes, view) + render_recovery(chosen, false, view);
  }

  // The answer may come late, so it covers only what was shown and would still be listed.
  Result<std::vector<Listed>> ask(const std::vector<Listed>& by_default,
                                  const std::set<size_t>& offered, size_t trees) {
    const cli::View view{cli::Terminal::of(STDERR_FILENO)};
    const auto numbers = ask_which(preview(by_default, view), by_default.size(), offered, trees);
    if (!numbers) return numbers.error();
    std::set<ProcessId> picked;
    for (const Listed& one : processes_of(survey_, *numbers)) picked.insert(one.id);
    const bool any_forgotten = *numbers->rbegin() > survey_.abandoned.size();
    std::set<ProcessId> shown_as_abandoned;
    for (const Listed& one : processes_of(survey_, numbers_up_to(survey_.abandoned.size()))) {
      shown_as_abandoned.insert(one.id);
    }

    if (auto found = find(any_forgotten); !found) return found.error();
    for (ListedTree& tree : survey_.forgotten) {
      std::erase_if(tree, [&](const Listed& one) { return shown_as_abandoned.contains(one.id); });
    }
    std::vector<Listed> chosen =
        processes_of(survey_, numbers_up_to(survey_.abandoned.size() + survey_.forgotten.size()));
    std::erase_if(chosen, [&](const Listed& one) { return !picked.contains(one.id); });
    if (const size_t fewer = picked.size() - chosen.size(); fewer > 0) {
      complain(fmt::format("{} of them ended or came into use meanwhile", fewer));
    }
    return chosen;
  }

  // A daemon is asked first, so that its history has the reap.
  void reap(std::vector<Listed>& chosen) {
    const size_t before = chosen.size();
    const BootTime now = BootClock::now();
    const auto hand_over = [&](const std::vector<pid_t>& pids) {
      return has_daemon_ ? daemon_.hand_over(pids, now) : std::set<pid_t>();
    };
    reap_listed(source_.value(), config_, chosen, hand_over);
    if (chosen.size() < before) {
      complain(fmt::format("{} of them ended, or another command is reaping them",
                           before - chosen.size()));
    }
    for (Listed& one : chosen) {
      one.finding = masked(std::move(one.finding), kMaxShownBytes, Audience::kOwner);
      if (!one.dry_run) continue;
      one.finding.state = State::kSpared;
      one.finding.evidence = kDryRunNotice;
    }
  }

  Result<int> show(const std::vector<Listed>& chosen, const std::string& text) const {
    return print_as_asked(options_, options_.json ? render_survey_json(survey_, chosen) : text);
  }

  const Options& options_;
  DaemonLink& daemon_;
  const Config config_;
  bool has_daemon_ = false;
  std::optional<ProcTable> table_;
  std::optional<ProcSource> source_;
  Survey survey_;
};

Result<int> clean(const Options& options) {
  if (auto visible = check_proc_is_own(); !visible) return visible.error();
  DaemonLink daemon(options);
  Result<Config> config = daemon.read_config();
  if (!config) return config.error();
  return Clean(options, daemon, std::move(*config)).run();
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
      {"--forgotten", 0, "", "Add what looks forgotten; with --yes it needs --older-than",
       [](O o, Text) { return set(o.forgotten, true); }},
      {"--processes", 0, "", "Show a row for each process, not for each tree",
       [](O o, Text) { return set(o.processes, true); }},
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
        {"clean -u 1000 --older-than 1d", "one user's old leaks, after asking"},
        {"clean --forgotten", "with what only you can judge"}}},
  };
}

}  // namespace orphan::ctl

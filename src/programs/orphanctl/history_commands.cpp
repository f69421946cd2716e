// `history` and `top`.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "exchange.h"
#include "orphan/history/top.h"
#include "orphan/protocol/client.h"
#include "orphan/sys/files.h"
#include "orphan/view/advice.h"
#include "records.h"
#include "values.h"

namespace orphan::ctl {
namespace {

std::string period(const Options& options) {
  const Request& request = options.request;
  std::string words = request.since ? " in the last " + format_duration(*request.since) : "";
  if (request.since_time) words += " since " + cli::describe_time(*request.since_time);
  if (request.until) words += " until " + cli::describe_time(*request.until);
  return words;
}

// No table, because the widths of the rows to come are not known.
std::string line_of(const Finding& record, const cli::View& view) {
  const bool brief = view.terminal.interactive();
  std::string text = fmt::format(
      "{}  {}  {}  {}  {}", cli::describe_time(record.time, "%b %d %T"),
      cli::describe_state(record), record.who.pid != 0 ? std::to_string(record.who.pid) : "-",
      cli::describe_user(record.who.uid, view), cli::describe_leftover(record, brief));
  if (record.root.known()) {
    text += fmt::format("  (from {}, {})", cli::describe_relative(record.root, brief),
                        cli::describe_ending(record.root));
  }
  return printable(text) + '\n';
}

Result<> show_followed(const Options& options, std::string_view line) {
  const bool filters = options.selection.filter != Filter();
  std::string text = std::string(line) + '\n';
  if (filters || !options.json) {
    const auto record = parse_json<Finding>(line);
    if (!record) return foreign_reply();
    if (!cli::matches(*record, options.selection.filter)) return {};
    if (!options.json) text = line_of(*record, current_view());
  }
  const Result<int> printed = print_as_asked(options, std::move(text));
  return printed ? Result<>() : printed.error();
}

Result<int> follow_history(const Options& options) {
  const Request request{.verb = Verb::kHistory, .all = options.request.all, .follow = true};
  bool first = true;
  return follow_daemon(options.socket, request, options.timeout,
                       [&](std::string_view line) -> Result<> {
                         // The first line says yes or no, and a later refusal ends the stream.
                         if (!std::exchange(first, false) && line.starts_with(R"({"id":)"))
                           return show_followed(options, line);
                         const Result<Json> reply = open_reply(line);
                         return reply ? Result<>() : reply.error();
                       });
}

Result<int> history(const Options& options) {
  if (options.follow) return follow_history(options);
  auto text = fetch(options, request_for(options, Verb::kHistory));
  const cli::Selection order{.sort = options.selection.sort, .reverse = options.selection.reverse};
  if (options.json && order == cli::Selection()) return print_as_asked(options, std::move(text));
  const auto reply = read_reply<HistoryReply>(text);
  if (!reply) return reply.error();
  const auto chosen = cli::select(reply->items, order);
  if (options.json) return print_as_asked(options, json_of(chosen, *reply));

  const cli::View view = current_view();
  if (chosen.empty()) {
    const bool filtered = options.selection.filter != Filter();
    const char* nothing = filtered              ? "No record matches"
                          : options.request.all ? "Nothing was judged"
                                                : "Nothing was reaped";
    return print(paragraph(nothing + period(options) + '.', view));
  }
  std::string notes = cli::render_cures(chosen, view);
  if (reply->total > chosen.size()) {
    const char* cure = chosen.size() == options.request.limit ? "--limit 0 shows all"
                                                              : "A filter finds older ones";
    notes += '\n' + paragraph(fmt::format("These are the newest {} of {}. {}.", chosen.size(),
                                          reply->total, cure),
                              view);
  }
  if (view.terminal.interactive()) return print(cli::render_history(chosen, view) + notes);
  auto printed = print(cli::render_history(chosen, view));
  if (printed) (void)write_all(STDERR_FILENO, notes);
  return printed;
}

std::string outcome_totals(const TopReply& reply, const cli::View& view) {
  OutcomeTotals all;
  for (const Leaker& leaker : reply.items) {
    all.used += leaker.outcomes.used;
    all.ended += leaker.outcomes.ended;
    all.running += leaker.outcomes.running;
  }
  if (all.used + all.ended + all.running == 0) return "";
  return '\n' +
         paragraph(
             fmt::format(
                 "After they would have been reaped: {} used, {} ended without "
                 "being used, {} still running unused.{}",
                 all.used, all.ended, all.running,
                 all.used == 0
                     ? ""
                     : " The used ones worked or finished a job, so reaping them would have hurt."),
             view);
}

// From the reply to `list`, so it needs no history.
Result<int> top_live(const Options& options) {
  const auto listed = read_reply<OrphansReply>(fetch(options, {.verb = Verb::kList, .all = true}));
  if (!listed) return listed.error();
  const cli::View view = current_view();
  Top top(options.request.by, view.now);
  for (const Record& record : listed->items) top.add(record);
  ListWriter json(TopReply::kList);
  std::vector<OnNode<Leaker>> lines;
  for (Leaker& leaker : std::move(top).ranking()) {
    json.add(leaker);
    lines.push_back({std::move(leaker)});
  }
  if (options.json) return print_as_asked(options, json.finish() + '\n');
  return print(lines.empty() ? "No orphans.\n"
                             : cli::render_top(lines, view, options.request.by, true));
}

Result<int> top(const Options& options) {
  if (options.live) return top_live(options);
  const auto render = [&](const TopReply& reply, const cli::View& view) -> Result<std::string> {
    if (options.rules_only) {
      std::vector<cli::Advice> advice;
      advice.reserve(reply.items.size());
      for (const Leaker& leaker : reply.items) advice.push_back(cli::advise(leaker));
      return cli::render_rules(advice);
    }
    if (reply.items.empty()) return paragraph("Nothing has leaked" + period(options) + '.', view);
    std::string out =
        cli::render_top(reply.items, view, options.request.by) + outcome_totals(reply, view);
    if (options.request.by != Grouping::kProgram) return out;
    // The program that enforcing would hurt most, or else the first.
    const Leaker& in_need = *std::ranges::max_element(
        reply.items, {}, [](const Leaker& leaker) { return leaker.outcomes.used; });
    const std::string advice =
        cli::render_advice(cli::advise(in_need), view.terminal, ::geteuid() == 0);
    if (advice.empty()) return out;
    out += '\n';
    if (reply.items.size() > 1) out += paragraph("--rules prints a rule for each line.", view);
    return out + advice;
  };
  return ask_and_print<TopReply>(options, Verb::kTop, render);
}

}  // namespace

std::vector<Subcommand> history_commands() {
  return {
      {"history",
       "Show what was reaped, or would have been",
       history,
       Arguments{
           {"--limit", 'n', "COUNT", "Only the newest (default 1000; 0 for all)",
            [](O o, Text v) { return set(o.request.limit, read_limit(v)); }},
           since_argument(),
           until_argument(),
           {"--all", 'a', "", "Also show the orphans that were spared",
            [](O o, Text) { return set(o.request.all, true); }},
           {"--follow", 'f', "", "Print new records as they happen",
            [](O o, Text) { return set(o.follow, true); }},
       } + selection_arguments(),
       {{"history --since 1h", "the last hour"},
        {"history -n 5 --command node", "the last five of one program"},
        {"history --follow --json", "one line for each new record"}}},
      {"top",
       "Show the programs or users that leak most",
       top,
       {since_argument(),
        until_argument(),
        {"--by",
         0,
         "WHAT",
         "What to add up (default program)",
         [](O o, Text v) { return set(o.request.by, parse_grouping(v).value()); },
         Offer::kNothing,
         {kGroupingNames.begin(), kGroupingNames.end()}},
        {"--live", 0, "", "Add up the leftovers that are running now",
         [](O o, Text) { return set(o.live, true); }},
        {"--rules", 0, "", "Print only a rule for each program",
         [](O o, Text) { return set(o.rules_only, true); }}},
       {{"top --since 7d", "review a week of dry run"},
        {"top --live --by user", "whose leftovers are running"},
        {"top --rules", "keep rules to choose from"}}},
      replay_command(),
  };
}

}  // namespace orphan::ctl

// `list`, `history` and `top`.
#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <thread>

#include "exchange.h"
#include "grammar.h"
#include "orphan/sys/files.h"
#include "orphan/view/advice.h"
#include "orphan/view/listing.h"
#include "screen.h"
#include "values.h"

namespace orphan::ctl {
namespace {

using cli::Records;

// Each record is copied as it came, so fields that this version does not know survive.
std::string json_of(Records records, const Json& fields = Json::object()) {
  ListWriter reply(OrphansReply::kList);
  for (const Record* record : records) reply.add_text(record->json);
  return reply.finish(fields) + '\n';
}

std::string paragraph(std::string_view text, const cli::View& view) {
  return view.terminal.wrap(printable(text)) + '\n';
}

std::string period(const Options& options) {
  const auto& since = options.request.since;
  return since ? " in the last " + format_duration(*since) : "";
}

// In a pipe only rows follow the heading, so that awk and wc can be used.
Result<std::string> list_text(const Options& options, const cli::View& view) {
  auto text = fetch(options, request_for(options, Verb::kList));
  if (options.json && options.selection == cli::Selection()) return text;
  const auto reply = read_reply<OrphansReply>(text);
  if (!reply) return reply.error();
  cli::Selection selection = options.selection;
  if (selection.sort.empty() && !options.json) selection.sort = "pid";
  const auto chosen = cli::select(reply->items, selection);
  if (options.json) return json_of(chosen);

  if (reply->items.empty()) {
    return paragraph(options.request.all
                         ? "No orphans."
                         : "No orphans of failed programs. --all adds what successful ones left.",
                     view);
  }
  const size_t total = reply->items.size();
  if (chosen.empty()) return paragraph(fmt::format("No orphans match, of {}.", total), view);
  std::string out = cli::render_list(chosen, view);
  const std::string cures = cli::render_cures(chosen, view);
  if (!view.terminal.interactive()) {
    if (!options.watch) (void)write_all(STDERR_FILENO, cures);
    return out;
  }
  uint64_t bytes = 0;
  for (const Record* record : chosen) bytes += record->rss_bytes;
  const std::string summary =
      fmt::format("{}{}, using {}. `orphanctl why PID` explains one.",
                  chosen.size() < total ? fmt::format("{} of ", chosen.size()) : "",
                  cli::count_of(total, "orphan", "orphans"), format_bytes(bytes));
  return out + '\n' + paragraph(summary, view) + cures;
}

// Once it has begun it outlasts the daemon, so that a restart can be watched.
Result<int> watch_on_screen(const Options& options) {
  Result<std::string> text = list_text(options, current_view());
  if (!text) return text.error();
  Screen screen;
  while (true) {
    const cli::View view = current_view();
    const std::string title =
        view.terminal.clip(fmt::format("{}  Every {}; q quits.", cli::describe_time(view.now, "%T"),
                                       format_duration(options.interval)),
                           view.terminal.columns);
    const std::string page = view.terminal.paint(title, cli::Colour::kDim) + "\n\n" +
                             (text ? *text : paragraph(text.error().message, view));
    if (auto printed = print(frame(page, view.terminal)); !printed) return printed;
    if (!screen.wait(options.interval)) return 0;
    text = list_text(options, current_view());
  }
}

Result<int> watch_as_stream(const Options& options) {
  if (auto first = print_as_asked(options, list_text(options, current_view())); !first)
    return first;
  std::string last_error;
  while (true) {
    std::this_thread::sleep_for(options.interval);
    auto text = list_text(options, current_view());
    if (!text && text.error().message != last_error) complain(text.error().message);
    last_error = text ? "" : text.error().message;
    if (!text) continue;
    if (!options.json) text->insert(0, "\n");
    if (auto printed = print_as_asked(options, text); !printed) return printed;
  }
}

bool has_screen() {
  const char* type = std::getenv("TERM");
  return current_view().terminal.interactive() && type != nullptr &&
         std::string_view(type) != "dumb";
}

Result<int> list(const Options& options) {
  if (!options.watch) return print_as_asked(options, list_text(options, current_view()));
  return !options.json && has_screen() ? watch_on_screen(options) : watch_as_stream(options);
}

Result<int> history(const Options& options) {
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
    const char* nothing = filtered ? "No record matches" : "Nothing was reaped";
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

Result<int> top(const Options& options) {
  const auto render = [&](const TopReply& reply, const cli::View& view) -> Result<std::string> {
    if (options.rules_only) {
      std::vector<cli::Advice> advice;
      advice.reserve(reply.items.size());
      for (const Leaker& leaker : reply.items) advice.push_back(cli::advise(leaker));
      return cli::render_rules(advice);
    }
    if (reply.items.empty()) return paragraph("Nothing has leaked" + period(options) + '.', view);
    std::string out = cli::render_top(reply.items, view);
    const std::string advice = cli::render_advice(cli::advise(reply.items[0]), view.terminal);
    if (advice.empty()) return out;
    out += '\n';
    if (reply.items.size() > 1) out += paragraph("--rules prints a rule for each line.", view);
    return out + advice;
  };
  return ask_and_print<TopReply>(options, Verb::kTop, render);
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
       [](O o, Text v) { return add(o.selection.filter.users, read_user(v)); }, Offer::kUser},
      {"--state", 0, "STATE", "Only those in this state",
       [](O o, Text v) { return add(o.selection.filter.states, v); }, Offer::kNothing,
       state_names()},
      {"--reason", 0, "REASON", "Only those with this reason",
       [](O o, Text v) { return add(o.selection.filter.reasons, v); }, Offer::kNothing,
       reason_names()},
      {"--root", 0, "PATTERN", "Only those with this in the root command",
       [](O o, Text v) { return add(o.selection.filter.roots, v); }},
      {"--command", 0, "PATTERN", "Only those with this in their command",
       [](O o, Text v) { return add(o.selection.filter.commands, v); }},
      {"--namespace", 0, "GLOB", "Only those in this Kubernetes namespace",
       [](O o, Text v) { return add(o.selection.filter.namespaces, v); }},
      {"--pod", 0, "GLOB", "Only those in this pod",
       [](O o, Text v) { return add(o.selection.filter.pods, v); }},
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

}  // namespace

std::vector<Subcommand> listing_commands() {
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

}  // namespace orphan::ctl

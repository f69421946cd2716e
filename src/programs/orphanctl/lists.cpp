// `list`.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "exchange.h"
#include "grammar.h"
#include "orphan/sys/files.h"
#include "orphan/view/advice.h"
#include "orphan/view/listing.h"
#include "records.h"
#include "screen.h"
#include "values.h"

namespace orphan::ctl {
namespace {

std::string table_of(cli::Records chosen, const Options& options, const cli::View& view) {
  const std::string& key = options.selection.sort;
  const cli::Selection order{.sort = key.empty() ? "pid" : key,
                             .reverse = options.selection.reverse};
  if (options.processes) {
    return cli::render_list(cli::sorted({chosen.begin(), chosen.end()}, order), view);
  }
  return cli::render_list(cli::select(cli::one_for_each_tree(chosen), order), view);
}

// In a pipe only rows follow the heading, so that awk and wc can be used.
Result<std::string> list_text(const Options& options, const cli::View& view) {
  Request request = request_for(options, Verb::kList);
  request.brief = !options.json && options.selection.holding.empty();
  auto text = fetch(options, request);
  if (options.json && options.selection == cli::Selection()) return text;
  const auto reply = read_reply<ListingReply>(text);
  if (!reply) return reply.error();
  const cli::Selection& selection = options.selection;
  const auto unread = [](const Record& one) { return !one.object && !one.holds; };
  if (!selection.holding.empty() && !options.watch && std::ranges::any_of(reply->items, unread)) {
    complain("orphand did not say what every orphan holds, so some may be missing");
  }
  if (options.json) return json_of(cli::select(reply->items, selection), *reply);

  const std::string left_out =
      reply->left_out == 0 ? ""
                           : fmt::format("--all adds {} that successful programs left.",
                                         cli::count_of(reply->left_out, "process", "processes"));
  if (reply->items.empty()) {
    return paragraph(
        left_out.empty() ? "No orphans." : "No orphans of failed programs. " + left_out, view);
  }
  const size_t total = reply->items.size();
  const auto chosen =
      cli::select(reply->items, {.filter = selection.filter, .holding = selection.holding});
  const std::string notes =
      (left_out.empty() ? "" : paragraph(left_out, view)) + cli::render_cures(chosen, view);
  if (chosen.empty())
    return paragraph(fmt::format("No orphans match, of {}.", total), view) + notes;
  const std::string out = table_of(chosen, options, view);
  if (!view.terminal.interactive()) {
    if (!options.watch) (void)write_all(STDERR_FILENO, notes);
    return out;
  }
  uint64_t bytes = 0;
  for (const Record* record : chosen) bytes += record->rss_bytes;
  const std::string summary =
      fmt::format("{}{}, using {}. `orphanctl why PID` explains one.",
                  chosen.size() < total ? fmt::format("{} of ", chosen.size()) : "",
                  cli::count_of(total, "orphan", "orphans"), format_bytes(bytes));
  return out + '\n' + paragraph(summary, view) + notes;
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

}  // namespace

std::vector<Subcommand> listing_commands() {
  return {
      {"list",
       "Show the orphans of failed programs",
       list,
       Arguments{
           {"--all", 'a', "", "Add what successful programs left",
            [](O o, Text) { return set(o.request.all, true); }},
           {"--processes", 0, "", "A row for each process, not for each tree",
            [](O o, Text) { return set(o.processes, true); }},
           {"--watch", 'w', "", "Keep the list up to date until q is pressed",
            [](O o, Text) { return set(o.watch, true); }},
           {"--interval", 0, "DURATION", "Time between updates (default 1s)",
            [](O o, Text v) { return set(o.interval, read_period(v)); }},
           several({"--holding", 0, "PATH", "Only those that hold this device, directory or port",
                    [](O o, Text v) {
                      o.request.all = true;
                      return add(o.selection.holding, read_holding(v));
                    },
                    Offer::kFile}),
       } + selection_arguments(),
       {{"list --all --sort rss", "every leftover, the largest first"},
        {"list --state spared -u 1000", "what was spared of one user"},
        {"list --holding /dev/nvidia*", "who has the GPU"},
        {"list --root deploy.sh -w", "follow what one script leaves"}}},
  };
}

}  // namespace orphan::ctl

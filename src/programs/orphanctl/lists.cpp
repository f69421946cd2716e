// `list`, `history` and `top`.
#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <thread>

#include "commands.h"
#include "exchange.h"
#include "orphan/sys/files.h"
#include "orphan/view/advice.h"
#include "orphan/view/listing.h"
#include "screen.h"

namespace orphan::ctl {
namespace {

using cli::Records;

// Each record is copied as it came, so fields that this version does not know survive.
std::string json_of(Records records, std::string_view more_fields = "") {
  std::string out = R"({"schema":1,"orphans":[)";
  for (const cli::Record* record : records) {
    out.append(record == records.front() ? "" : ",").append(record->json);
  }
  return out.append("]").append(more_fields).append("}\n");
}

std::string paragraph(std::string_view text, const cli::View& view) {
  return view.terminal.wrap(printable(text)) + '\n';
}

std::string period(const Options& options) {
  const auto& since = options.request.since;
  return since ? " in the last " + format_duration(*since) : "";
}

bool passes_through(const Options& options) {
  return options.json && !options.selection.filters() && !options.selection.reorders();
}

// In a pipe only rows follow the heading, so that awk and wc can be used.
Result<std::string> list_text(const Options& options, const cli::View& view) {
  auto reply = fetch(options, request_for(options, Verb::kList));
  if (!reply || passes_through(options)) return reply;
  const auto decoded = cli::decode_reply(*reply);
  if (!decoded) return decoded.error();
  cli::Selection selection = options.selection;
  if (selection.sort.empty() && !options.json) selection.sort = "pid";
  const auto chosen = cli::select(decoded->orphans, selection);
  if (options.json) return json_of(chosen);

  if (decoded->orphans.empty()) {
    return paragraph(options.request.all
                         ? "No orphans."
                         : "No orphans of failed programs. --all adds what successful ones left.",
                     view);
  }
  const size_t total = decoded->orphans.size();
  if (chosen.empty()) return paragraph(fmt::format("No orphans match, of {}.", total), view);
  std::string out = cli::render_list(chosen, view);
  const std::string cures = cli::render_cures(chosen, view);
  if (!view.terminal.interactive()) {
    if (!options.watch) (void)write_all(STDERR_FILENO, cures);
    return out;
  }
  uint64_t bytes = 0;
  for (const cli::Record* record : chosen) bytes += record->rss_bytes;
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

Result<int> print_list(const Options& options, const Result<std::string>& text) {
  if (!text) return text.error();
  return options.json ? print_json(*text) : print(*text);
}

Result<int> watch_as_stream(const Options& options) {
  if (auto first = print_list(options, list_text(options, current_view())); !first) return first;
  std::string last_error;
  while (true) {
    std::this_thread::sleep_for(options.interval);
    auto text = list_text(options, current_view());
    if (!text && text.error().message != last_error) complain(text.error().message);
    last_error = text ? "" : text.error().message;
    if (!text) continue;
    if (!options.json) text->insert(0, "\n");
    if (auto printed = print_list(options, text); !printed) return printed;
  }
}

bool has_screen() {
  const char* type = std::getenv("TERM");
  return current_view().terminal.interactive() && type != nullptr &&
         std::string_view(type) != "dumb";
}

}  // namespace

Result<int> list(const Options& options) {
  if (!options.watch) return print_list(options, list_text(options, current_view()));
  return !options.json && has_screen() ? watch_on_screen(options) : watch_as_stream(options);
}

Result<int> history(const Options& options) {
  // The limit is on what matches, so a filter has to see everything.
  Request request = request_for(options, Verb::kHistory);
  if (options.selection.filters()) request.limit = 0;
  const auto reply = fetch(options, request);
  if (!reply || passes_through(options)) return print_list(options, reply);
  const auto decoded = cli::decode_reply(*reply);
  if (!decoded) return decoded.error();

  cli::Selection filter = options.selection;
  filter.sort.clear();
  filter.reverse = false;
  const auto matching = cli::select(decoded->orphans, filter);
  const uint64_t total = filter.filters() ? matching.size() : decoded->number("total");
  const size_t limit = options.request.limit;
  std::span<const cli::Record> newest = decoded->orphans;
  if (limit != 0 && matching.size() > limit) {
    newest = newest.subspan(matching[matching.size() - limit] - newest.data());
  }
  const auto chosen = cli::select(newest, options.selection);
  if (options.json) return print_json(json_of(chosen, fmt::format(R"(,"total":{})", total)));

  const cli::View view = current_view();
  if (chosen.empty()) {
    const char* nothing = decoded->orphans.empty() ? "Nothing was reaped" : "No record matches";
    return print(paragraph(nothing + period(options) + '.', view));
  }
  std::string notes = cli::render_cures(chosen, view);
  if (total > chosen.size()) {
    notes += '\n' + paragraph(fmt::format("These are the newest {} of {}. --limit 0 shows all.",
                                          chosen.size(), total),
                              view);
  }
  if (view.terminal.interactive()) return print(cli::render_history(chosen, view) + notes);
  auto printed = print(cli::render_history(chosen, view));
  if (printed) (void)write_all(STDERR_FILENO, notes);
  return printed;
}

Result<int> top(const Options& options) {
  const auto render = [&](const cli::Decoded& reply, const cli::View& view) -> Result<std::string> {
    if (options.rules_only) {
      std::vector<cli::Advice> advice;
      advice.reserve(reply.programs.size());
      for (const cli::Leaker& leaker : reply.programs) advice.push_back(cli::advise(leaker));
      return cli::render_rules(advice);
    }
    if (reply.programs.empty())
      return paragraph("Nothing has leaked" + period(options) + '.', view);
    std::string out = cli::render_top(reply.programs, view);
    const std::string advice = cli::render_advice(cli::advise(reply.programs[0]), view.terminal);
    if (advice.empty()) return out;
    out += '\n';
    if (reply.programs.size() > 1) out += paragraph("--rules prints a rule for each line.", view);
    return out + advice;
  };
  return ask_and_print(options, request_for(options, Verb::kTop), render);
}

}  // namespace orphan::ctl

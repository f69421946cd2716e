// `history --follow`.
#include <fmt/format.h>

#include <utility>

#include "exchange.h"
#include "orphan/protocol/client.h"
#include "records.h"

namespace orphan::ctl {
namespace {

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

Result<> show(const Options& options, std::string_view line) {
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

}  // namespace

Result<int> follow_history(const Options& options) {
  const Request request{.verb = Verb::kHistory, .all = options.request.all, .follow = true};
  bool first = true;
  return follow_daemon(options.socket, request, options.timeout,
                       [&](std::string_view line) -> Result<> {
                         // The first line says yes or no, and a later refusal ends the stream.
                         if (!std::exchange(first, false) && line.starts_with(R"({"id":)"))
                           return show(options, line);
                         const Result<Json> reply = open_reply(line);
                         return reply ? Result<>() : reply.error();
                       });
}

}  // namespace orphan::ctl

#include "records.h"

#include "orphan/protocol/reply_text.h"
#include "values.h"

namespace orphan::ctl {
namespace {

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

}  // namespace

std::string json_of(cli::Records records, const Json& fields) {
  ListWriter reply(OrphansReply::kList);
  for (const Record* record : records) reply.add(*record);
  return reply.finish(fields) + '\n';
}

std::string paragraph(std::string_view text, const cli::View& view) {
  return view.terminal.wrap(printable(text)) + '\n';
}

Arguments operator+(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Argument since_argument() {
  return {"--since", 0, "WHEN", "From this long ago, or this date or time", [](O o, Text v) {
            if (const auto ago = read_period(v)) return set(o.request.since, ago);
            return set(o.request.since_time, read_moment(v, std::chrono::system_clock::now()));
          }};
}

Argument until_argument() {
  return {"--until", 0, "WHEN", "Up to this long ago, or this date or time", [](O o, Text v) {
            return set(o.request.until, read_moment(v, std::chrono::system_clock::now()));
          }};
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
      {"--root", 0, "PATTERN", "Only those whose launcher has this in its command",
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

}  // namespace orphan::ctl

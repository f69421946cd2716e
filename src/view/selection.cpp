#include "orphan/view/selection.h"

#include <algorithm>
#include <tuple>

#include "orphan/rules/glob.h"
#include "orphan/view/holdings.h"
#include "orphan/view/wording.h"

namespace orphan::cli {
namespace {

struct Order {
  std::string_view key;
  bool (*before)(const Record&, const Record&);
};

using R = const Record&;
constexpr Order kOrders[] = {
    {"pid", [](R a, R b) { return a.who.pid < b.who.pid; }},
    {"user", [](R a, R b) { return user_name(a.who.uid) < user_name(b.who.uid); }},
    {"age", [](R a, R b) { return a.started_at < b.started_at; }},
    {"rss", [](R a, R b) { return a.rss_bytes > b.rss_bytes; }},
    {"command",
     [](R a, R b) {
       if (a.who.command != b.who.command) return a.who.command < b.who.command;
       return b.object && (!a.object || a.object->name < b.object->name);
     }},
    {"root", [](R a, R b) { return a.root.who.command < b.root.who.command; }},
    {"state", [](R a, R b) { return describe_state(a) < describe_state(b); }},
    {"pod",
     [](R a, R b) {
       return std::tie(workload_of(a).pod_namespace, workload_of(a).pod) <
              std::tie(workload_of(b).pod_namespace, workload_of(b).pod);
     }},
};

template <typename Wanted, typename Test>
bool any_or_none(const std::vector<Wanted>& wanted, const Test& test) {
  return wanted.empty() || std::any_of(wanted.begin(), wanted.end(), test);
}

bool names(const std::string& glob, const std::string& name) {
  return !name.empty() && glob_matches(glob, name);
}

bool occurs(const std::string& pattern, const std::string& line) {
  return line.find(pattern) != std::string::npos || names('*' + pattern + '*', line);
}

}  // namespace

bool matches(const Finding& finding, const Filter& filter) {
  using Text = const std::string&;
  const Workload& place = workload_of(finding);
  return any_or_none(filter.users, [&](uid_t uid) { return finding.who.uid == uid; }) &&
         any_or_none(filter.states, [&](Text state) { return finding.state_text() == state; }) &&
         any_or_none(filter.reasons,
                     [&](Text name) {
                       return finding.reason_text() == name || (finding.cause != Reason::kNone &&
                                                                reason_name(finding.cause) == name);
                     }) &&
         any_or_none(filter.namespaces,
                     [&](Text glob) { return names(glob, place.pod_namespace); }) &&
         any_or_none(filter.pods, [&](Text glob) { return names(glob, place.pod); }) &&
         any_or_none(filter.roots,
                     [&](Text p) { return occurs(p, join_command(finding.root.who.command)); }) &&
         any_or_none(filter.commands,
                     [&](Text p) { return occurs(p, describe_leftover(finding, false)); });
}

std::vector<std::string_view> sort_keys() {
  std::vector<std::string_view> keys;
  for (const Order& order : kOrders) keys.push_back(order.key);
  return keys;
}

std::vector<const Record*> select(std::span<const Record> records, const Selection& selection) {
  std::vector<const Record*> chosen;
  for (const Record& record : records) {
    const auto holds = [&](const std::string& what) {
      return record.holds && is_holding(*record.holds, what);
    };
    if (matches(record, selection.filter) && any_or_none(selection.holding, holds)) {
      chosen.push_back(&record);
    }
  }
  return sorted(std::move(chosen), selection);
}

std::vector<const Record*> sorted(std::vector<const Record*> chosen, const Selection& selection) {
  for (const Order& order : kOrders) {
    if (order.key != selection.sort) continue;
    std::stable_sort(chosen.begin(), chosen.end(),
                     [&](const Record* a, const Record* b) { return order.before(*a, *b); });
  }
  if (selection.reverse) std::reverse(chosen.begin(), chosen.end());
  return chosen;
}

}  // namespace orphan::cli

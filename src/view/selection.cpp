#include "orphan/view/selection.h"

#include <algorithm>
#include <tuple>

#include "orphan/rules/glob.h"
#include "orphan/view/wording.h"

namespace orphan::cli {
namespace {

const Command& root_command(const Record& record) {
  static const Command none;
  return record.root ? record.root->command : none;
}

std::string_view owner(const Record& record) {
  return record.uid ? std::string_view(user_name(*record.uid)) : std::string_view();
}

struct Order {
  std::string_view key;
  bool (*before)(const Record&, const Record&);
};

using R = const Record&;
constexpr Order kOrders[] = {
    {"pid", [](R a, R b) { return a.pid < b.pid; }},
    {"user", [](R a, R b) { return owner(a) < owner(b); }},
    {"age", [](R a, R b) { return a.started_at < b.started_at; }},
    {"rss", [](R a, R b) { return a.rss_bytes > b.rss_bytes; }},
    {"command",
     [](R a, R b) {
       return std::tie(a.command, a.object.name) < std::tie(b.command, b.object.name);
     }},
    {"root", [](R a, R b) { return root_command(a) < root_command(b); }},
    {"state", [](R a, R b) { return std::tie(a.state, a.reason) < std::tie(b.state, b.reason); }},
    {"pod",
     [](R a, R b) { return std::tie(a.pod_namespace, a.pod) < std::tie(b.pod_namespace, b.pod); }},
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

bool matches(const Record& r, const Selection& wanted) {
  using Text = const std::string&;
  return any_or_none(wanted.users, [&](uid_t uid) { return r.uid == uid; }) &&
         any_or_none(wanted.states, [&](Text state) { return r.state == state; }) &&
         any_or_none(wanted.reasons, [&](Text reason) { return r.reason == reason; }) &&
         any_or_none(wanted.namespaces, [&](Text glob) { return names(glob, r.pod_namespace); }) &&
         any_or_none(wanted.pods, [&](Text glob) { return names(glob, r.pod); }) &&
         any_or_none(wanted.roots,
                     [&](Text p) { return occurs(p, join_command(root_command(r))); }) &&
         any_or_none(wanted.commands,
                     [&](Text p) { return occurs(p, describe_leftover(r, false)); });
}

}  // namespace

bool Selection::filters() const {
  return !users.empty() || !states.empty() || !reasons.empty() || !roots.empty() ||
         !commands.empty() || !namespaces.empty() || !pods.empty();
}

std::vector<std::string_view> sort_keys() {
  std::vector<std::string_view> keys;
  for (const Order& order : kOrders) keys.push_back(order.key);
  return keys;
}

std::vector<const Record*> select(std::span<const Record> records, const Selection& selection) {
  std::vector<const Record*> chosen;
  for (const Record& record : records) {
    if (matches(record, selection)) chosen.push_back(&record);
  }
  for (const Order& order : kOrders) {
    if (order.key != selection.sort) continue;
    std::stable_sort(chosen.begin(), chosen.end(),
                     [&](const Record* a, const Record* b) { return order.before(*a, *b); });
  }
  if (selection.reverse) std::reverse(chosen.begin(), chosen.end());
  return chosen;
}

}  // namespace orphan::cli

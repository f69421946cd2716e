#include "orphan/view/listing.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "orphan/rules/rules.h"
#include "orphan/view/holdings.h"
#include "orphan/view/table.h"

namespace orphan::cli {
namespace {

// A column with the way to fill it.
template <typename Row>
struct Field {
  Column column;
  Cell (*cell)(const Row&, const View&);
};

template <typename Row>
const Row& row_of(const Row& row) {
  return row;
}
const Record& row_of(const Record* row) {
  return *row;
}

template <typename Row, typename Rows>
std::string render(const std::vector<Field<Row>>& fields, const Rows& rows, const View& view) {
  std::vector<Column> columns;
  columns.reserve(fields.size());
  for (const auto& field : fields) columns.push_back(field.column);
  Table table(std::move(columns), rows.size());
  for (const auto& row : rows) {
    for (const auto& field : fields) table.add(field.cell(row_of(row), view));
  }
  return table.render(view.terminal);
}

template <typename Rows, typename Test>
bool any(const Rows& rows, const Test& test) {
  return std::any_of(rows.begin(), rows.end(), [&](const auto& row) { return test(row_of(row)); });
}

using R = const Record&;
using L = const OnNode<Leaker>&;
using V = const View&;

// The column is narrow, and "sh ./de.." says less than "deploy.sh".
std::string brief_root(const Root& root) {
  if (root.who.command.size() > 1) {
    const std::string script = root.who.command[1].substr(root.who.command[1].rfind('/') + 1);
    if (!script.empty() && script == program_name(root.who.command)) {
      Who shortened = root.who;
      shortened.command.erase(shortened.command.begin());
      shortened.command[0] = script;
      return describe_command(shortened, true);
    }
  }
  return describe_relative(root, true);
}

Cell root_cell(R record, V view) {
  if (!record.root.known()) return {};
  return {
      view.terminal.interactive() ? brief_root(record.root) : describe_relative(record.root, false),
      " (" + describe_ending(record.root) + ')'};
}

// A narrow terminal gets the time or the day, as in ps(1), which leaves room for the command.
Cell time_cell(R record, V view) {
  constexpr size_t kWide = 100;
  const bool narrow = view.terminal.interactive() && view.terminal.columns < kWide;
  const bool recent = view.now - record.time < std::chrono::hours(24);
  return {describe_time(record.time, !narrow ? "%b %d %T" : recent ? "%T" : "%b %d")};
}

Cell state_cell(R record, V /*view*/) {
  if (record.zombie) return {record.state_text(), " (zombie)", Colour::kYellow};
  const std::string& outcome = record.outcome.name;
  return {describe_state(record), outcome.empty() ? "" : ", " + outcome,
          state_colour(record.state_text())};
}

std::string render_records(Records records, const View& view, bool history) {
  std::vector<Field<Record>> fields;
  const auto add = [&](Column column, Cell (*cell)(R, V)) { fields.push_back({column, cell}); };
  if (history) add({"TIME"}, time_cell);
  if (any(records, [](R r) { return !r.node.empty(); })) {
    add({.heading = "NODE", .least_width = 10}, [](R r, V) { return Cell{r.node}; });
  }
  if (any(records, [](R r) { return !workload_of(r).pod.empty(); })) {
    add({.heading = "NAMESPACE", .least_width = 9, .expendable = 1},
        [](R r, V) { return Cell{workload_of(r).pod_namespace}; });
    add({.heading = "POD", .least_width = 12}, [](R r, V) { return Cell{workload_of(r).pod}; });
    add({.heading = "CONTAINER", .least_width = 9, .expendable = 5},
        [](R r, V) { return Cell{workload_of(r).container}; });
  }
  add({"PID"}, [](R r, V) { return Cell{r.who.pid != 0 ? std::to_string(r.who.pid) : ""}; });
  add({.heading = "USER", .least_width = 8, .expendable = 4}, [](R r, V v) {
    // A pod's uids are its image's, and this machine's names for them would mislead.
    return Cell{r.workload ? std::to_string(r.who.uid) : describe_user(r.who.uid, v)};
  });
  if (!history) {
    add({.heading = "AGE", .expendable = 3},
        [](R r, V v) { return Cell{describe_age(r.started_at, v.now)}; });
  }
  if (any(records, [](R r) { return r.processes > 1; })) {
    add({"PROCS", true}, [](R r, V) { return Cell{std::to_string(r.processes)}; });
  }
  add({.heading = "RSS", .right_aligned = true, .expendable = 2},
      [](R r, V) { return Cell{r.object ? "" : format_bytes(r.rss_bytes)}; });
  add({.heading = "COMMAND", .least_width = 10, .main = true},
      [](R r, V v) { return Cell{describe_leftover(r, v.terminal.interactive())}; });
  add({.heading = "ROOT", .least_width = 16}, root_cell);
  if (any(records, [](R r) { return r.holds && !brief_holds(*r.holds).empty(); })) {
    add({.heading = "HOLDS", .least_width = 7, .expendable = 1},
        [](R r, V) { return Cell{r.holds ? brief_holds(*r.holds) : ""}; });
  }
  add({"STATE"}, state_cell);
  return render(fields, records, view);
}

}  // namespace

std::string render_list(Records records, const View& view) {
  return render_records(records, view, false);
}

std::string render_history(Records records, const View& view) {
  return render_records(records, view, true);
}

std::vector<Record> one_for_each_tree(Records records) {
  std::vector<Record> rows;
  std::unordered_map<uint64_t, size_t> row_of_id;
  for (const Record* record : records) {
    const auto above = record->parent != 0 ? row_of_id.find(record->parent) : row_of_id.end();
    Record* row = above != row_of_id.end() ? &rows[above->second] : nullptr;
    // Below a victim, the others wait for their turn.
    const bool follows = row != nullptr && row->who.uid == record->who.uid &&
                         (row->state == record->state ||
                          (row->state == State::kReaping && record->state == State::kPending));
    if (follows) {
      ++row->processes;
      row->rss_bytes += record->rss_bytes;
      if (row->holds && record->holds) add_holds(*row->holds, *record->holds);
    } else {
      row = &rows.emplace_back(*record);
    }
    row_of_id[record->who.id] = row - rows.data();
  }
  return rows;
}

std::string render_top(std::span<const OnNode<Leaker>> leakers, const View& view, Grouping by,
                       bool live) {
  std::vector<Field<OnNode<Leaker>>> fields;
  const auto add = [&](Column column, Cell (*cell)(L, V)) { fields.push_back({column, cell}); };
  if (any(leakers, [](L l) { return !l.node.empty(); })) {
    add({.heading = "NODE", .least_width = 10}, [](L l, V) { return Cell{l.node}; });
  }
  if (by == Grouping::kUser) {
    add({.heading = "USER", .least_width = 8},
        [](L l, V v) { return Cell{l.uid ? describe_user(*l.uid, v) : l.program}; });
  } else if (by == Grouping::kNamespace) {
    add({.heading = "NAMESPACE", .least_width = 9},
        [](L l, V) { return Cell{l.pod_namespace.empty() ? l.program : l.pod_namespace}; });
  } else {
    add({.heading = "PROGRAM", .least_width = 12, .main = true},
        [](L l, V) { return Cell{l.program}; });
    add({.heading = "ROOT", .least_width = 12}, [](L l, V) { return Cell{l.root}; });
  }
  if (live) {
    add({"PROCS", true}, [](L l, V) { return Cell{std::to_string(l.processes)}; });
  } else {
    add({"REAPED", true}, [](L l, V) { return Cell{std::to_string(l.reaped)}; });
    add({"WOULD-REAP", true}, [](L l, V) { return Cell{std::to_string(l.would_reap)}; });
  }
  if (any(leakers,
          [](L l) { return l.outcomes.running + l.outcomes.ended + l.outcomes.used > 0; })) {
    add({"USED", true}, [](L l, V) {
      return Cell{std::to_string(l.outcomes.used), "",
                  l.outcomes.used > 0 ? Colour::kRed : Colour::kNone};
    });
    add({"ENDED", true, 0, 3}, [](L l, V) { return Cell{std::to_string(l.outcomes.ended)}; });
    add({"RUNNING", true, 0, 4}, [](L l, V) { return Cell{std::to_string(l.outcomes.running)}; });
  }
  add({"SESSIONS", true, 0, 2}, [](L l, V) { return Cell{std::to_string(l.sessions)}; });
  add({"MEMORY", true}, [](L l, V) { return Cell{format_bytes(l.rss_bytes)}; });
  add({"CPU", true, 0, live ? 0 : 2}, [](L l, V) {
    return Cell{format_duration(std::chrono::seconds(std::llround(l.cpu_seconds)))};
  });
  if (live) return render(fields, leakers, view);
  add({"LAST", false, 0, 1}, [](L l, V v) {
    return Cell{describe_age(l.last_time, v.now), l.last_time != WallTime() ? " ago" : ""};
  });
  return render(fields, leakers, view);
}

std::string render_cures(Records records, const View& view) {
  std::string out;
  if (any(records, [](R r) { return r.zombie; })) {
    out += '\n' + view.terminal.wrap(kZombieCure) + '\n';
  }
  if (any(records, [](R r) { return r.state == State::kStuck && !r.object; })) {
    out += '\n' + view.terminal.wrap(kStuckCure) + '\n';
  }
  return out;
}

}  // namespace orphan::cli

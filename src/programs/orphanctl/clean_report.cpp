#include "clean_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "orphan/protocol/reply_text.h"
#include "orphan/view/holdings.h"
#include "orphan/view/table.h"
#include "records.h"

namespace orphan::ctl {
namespace {

std::string render_trees(const std::vector<ListedTree>& trees, size_t first_number,
                         bool every_process, const cli::View& view) {
  cli::Table table({{"PID"},
                    {.heading = "USER", .least_width = 8, .expendable = 3},
                    {.heading = "AGE", .expendable = 1},
                    {.heading = "MEMORY", .right_aligned = true},
                    {.heading = "CPU", .right_aligned = true, .expendable = 2},
                    {.heading = "HOLDS", .least_width = 7},
                    {.heading = "#", .right_aligned = true},
                    {.heading = "COMMAND", .least_width = 10, .main = true}},
                   trees.size());
  const auto add_row = [&](size_t number, std::span<const Listed> all) {
    Holds holds;
    double cpu = 0;
    for (const Listed& one : all) {
      cli::add_holds(holds, one.finding.holds.value_or(Holds()));
      cpu += one.finding.holds.value_or(Holds()).cpu_percent;
    }
    const Finding& top = all.front().finding;
    table.add({std::to_string(top.who.pid)});
    table.add({cli::describe_user(top.who.uid, view)});
    table.add({cli::describe_age(top.started_at, view.now)});
    table.add({format_bytes(holds.pss_bytes)});
    table.add({fmt::format("{:.0f}%", cpu)});
    table.add({cli::brief_holds(holds)});
    table.add({std::to_string(number)});
    table.add({cli::describe_command(top.who, view.terminal.interactive()),
               all.size() > 1 ? fmt::format(" (+{})", all.size() - 1) : ""});
  };
  for (size_t i = 0; i < trees.size(); ++i) {
    if (!every_process) add_row(first_number + i, trees[i]);
    for (size_t j = 0; every_process && j < trees[i].size(); ++j) {
      add_row(first_number + i, {&trees[i][j], 1});
    }
  }
  return table.render(view.terminal);
}

// One line for all the trees that have the same evidence.
std::string render_evidence(const std::vector<ListedTree>& trees, const cli::View& view) {
  std::map<std::string, std::vector<pid_t>> pids;
  std::vector<const std::string*> order;
  for (const ListedTree& tree : trees) {
    const Finding& top = tree.front().finding;
    std::string launcher;
    if (top.root.known()) {
      launcher = fmt::format("{} by {}", top.root.ended() ? "left" : "launched",
                             cli::describe_relative(top.root, true));
      const Ending& ending = top.root.ending;
      launcher += ending.exit_code || ending.signal ? " (" + ending.describe() + "); " : "; ";
    }
    const auto [same, added] = pids.try_emplace(launcher + top.evidence);
    same->second.push_back(top.who.pid);
    if (added) order.push_back(&same->first);
  }
  std::string out;
  for (const std::string* evidence : order) {
    const std::string line = fmt::format("{}: {}", fmt::join(pids.at(*evidence), ", "), *evidence);
    out += view.terminal.wrap(printable(line), 2) + '\n';
  }
  return out;
}

std::string name_each(std::string_view heading, const std::vector<Listed>& all,
                      const cli::View& view) {
  constexpr size_t kCommandWidth = 40;
  std::string out = all.empty() ? "" : fmt::format("{}\n", heading);
  for (const Listed& one : all) {
    const std::string command = printable(cli::describe_command(one.finding.who, true));
    const std::string line =
        fmt::format("{} {}: {}", one.finding.who.pid, view.terminal.clip(command, kCommandWidth),
                    printable(one.finding.evidence));
    out += "  " + view.terminal.wrap(line, 4) + '\n';
  }
  return all.empty() ? out : out + '\n';
}

bool is_recovered(const Listed& one) {
  return one.finding.state == State::kWouldReap || one.finding.state == State::kReaped;
}

Holds recovered(const std::vector<Listed>& chosen) {
  Holds total;
  for (const Listed& one : chosen) {
    if (is_recovered(one)) cli::add_holds(total, one.finding.holds.value_or(Holds()));
  }
  return total;
}

}  // namespace

std::string render_survey(const Survey& survey, bool every_process, const cli::View& view) {
  const auto group = [&](const std::vector<ListedTree>& trees, size_t first_number) {
    return render_trees(trees, first_number, every_process, view) + '\n' +
           render_evidence(trees, view) + '\n';
  };
  std::string out = survey.abandoned.empty() ? "" : group(survey.abandoned, 1);
  if (!survey.forgotten.empty()) {
    out +=
        paragraph("Perhaps forgotten. These go only if you pick them, or with --forgotten:", view);
    out += group(survey.forgotten, 1 + survey.abandoned.size());
  }
  std::set<ProcessId> shown;
  for (const ListedTree& tree : survey.forgotten) shown.insert(tree.front().id);
  std::vector<Listed> in_use = survey.in_use;
  std::erase_if(in_use, [&](const Listed& one) { return shown.contains(one.id); });
  return out + name_each("Left alone, because in use:", in_use, view);
}

std::string render_recovery(const std::vector<Listed>& chosen, bool done, const cli::View& view) {
  if (chosen.empty()) return done ? "Nothing was left to reap.\n" : "Nothing looks abandoned.\n";
  std::vector<Listed> left;
  std::ranges::remove_copy_if(chosen, std::back_inserter(left), is_recovered);
  const Holds total = recovered(chosen);
  std::string what = format_bytes(total.pss_bytes) + " of memory";
  if (const std::string more = cli::describe_ports_and_devices(total); !more.empty()) {
    what += ", " + more;
  }
  const std::string count = cli::count_of(chosen.size() - left.size(), "process", "processes");
  return name_each("Still running:", left, view) +
         paragraph(done ? fmt::format("Reaped {} and recovered {}.", count, what)
                        : fmt::format("Reaping {} would recover {}.", count, what),
                   view);
}

std::string render_survey_json(const Survey& survey, const std::vector<Listed>& chosen) {
  std::map<ProcessId, const Finding*> outcomes;
  for (const Listed& one : chosen) outcomes[one.id] = &one.finding;
  Json forgotten = Json::array();
  for (const ListedTree& tree : survey.forgotten) {
    for (const Listed& one : tree) {
      const auto outcome = outcomes.extract(one.id);
      forgotten.push_back(outcome ? *outcome.mapped() : one.finding);
    }
  }
  ListWriter reply(OrphansReply::kList);
  for (const Listed& one : chosen) {
    if (outcomes.contains(one.id)) reply.add(one.finding);
  }
  Json in_use = Json::array();
  for (const Listed& one : survey.in_use) in_use.push_back(one.finding);
  const Holds total = recovered(chosen);
  const Json sum = {
      {"pss_bytes", total.pss_bytes}, {"ports", total.ports}, {"devices", total.devices}};
  return reply.finish({{"forgotten", forgotten}, {"in_use", in_use}, {"recovered", sum}}) + '\n';
}

}  // namespace orphan::ctl

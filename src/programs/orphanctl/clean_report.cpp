#include "clean_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "orphan/protocol/reply_text.h"
#include "orphan/view/holdings.h"
#include "orphan/view/table.h"
#include "records.h"

namespace orphan::ctl {
namespace {

std::string render_table(const std::vector<Candidate>& all, const cli::View& view) {
  cli::Table table({{"PID"},
                    {.heading = "USER", .least_width = 8, .expendable = 2},
                    {.heading = "AGE", .expendable = 1},
                    {.heading = "MEMORY", .right_aligned = true},
                    {.heading = "HOLDS", .least_width = 7},
                    {.heading = "COMMAND", .least_width = 10, .main = true}},
                   all.size());
  for (const Candidate& one : all) {
    const Finding& finding = one.record;
    const Holds holds = finding.holds.value_or(Holds());
    table.add({std::to_string(finding.who.pid)});
    table.add({cli::describe_user(finding.who.uid, view)});
    table.add({cli::describe_age(finding.started_at, view.now)});
    table.add({format_bytes(holds.pss_bytes)});
    table.add({cli::brief_holds(holds)});
    table.add({cli::describe_command(finding.who, view.terminal.interactive())});
  }
  return table.render(view.terminal);
}

// One line for all the pids that have the same evidence.
std::string render_evidence(const std::vector<Candidate>& all, const cli::View& view) {
  std::map<std::string, std::vector<pid_t>> pids;
  std::vector<const std::string*> order;
  for (const Candidate& one : all) {
    const Root& root = one.record.root;
    const std::string left_by =
        root.ended() ? fmt::format("left by {} ({}); ", cli::describe_relative(root, true),
                                   cli::describe_ending(root))
                     : "";
    const auto [same, added] = pids.try_emplace(left_by + one.record.evidence);
    same->second.push_back(one.record.who.pid);
    if (added) order.push_back(&same->first);
  }
  std::string out;
  for (const std::string* evidence : order) {
    const std::string line = fmt::format("{}: {}", fmt::join(pids.at(*evidence), ", "), *evidence);
    out += view.terminal.wrap(printable(line), 2) + '\n';
  }
  return out;
}

std::string name_each(std::string_view heading, const std::vector<Candidate>& all,
                      const cli::View& view) {
  constexpr size_t kCommandWidth = 40;
  std::string out = all.empty() ? "" : fmt::format("{}\n", heading);
  for (const Candidate& one : all) {
    const std::string command = printable(cli::describe_command(one.record.who, true));
    const std::string line =
        fmt::format("{} {}: {}", one.record.who.pid, view.terminal.clip(command, kCommandWidth),
                    printable(one.record.evidence));
    out += "  " + view.terminal.wrap(line, 4) + '\n';
  }
  return all.empty() ? out : out + '\n';
}

bool is_recovered(const Candidate& one) {
  return one.record.state == State::kWouldReap || one.record.state == State::kReaped;
}

Holds recovered(const Search& search) {
  Holds total;
  for (const Candidate& one : search.found) {
    if (is_recovered(one)) cli::add_holds(total, one.record.holds.value_or(Holds()));
  }
  return total;
}

}  // namespace

std::string render_search(const Search& search, const cli::View& view) {
  std::string in_use = name_each("Left alone, because in use:", search.in_use, view);
  if (search.found.empty()) return in_use;
  return render_table(search.found, view) + '\n' + render_evidence(search.found, view) + '\n' +
         in_use;
}

std::string render_recovery(const Search& search, bool done, const cli::View& view) {
  if (search.found.empty()) return "Nothing looks abandoned.\n";
  std::vector<Candidate> left;
  std::ranges::remove_copy_if(search.found, std::back_inserter(left), is_recovered);
  const Holds total = recovered(search);
  std::string what = format_bytes(total.pss_bytes) + " of memory";
  if (const std::string more = cli::describe_ports_and_devices(total); !more.empty()) {
    what += ", " + more;
  }
  const std::string count =
      cli::count_of(search.found.size() - left.size(), "process", "processes");
  return name_each("Still running:", left, view) +
         paragraph(done ? fmt::format("Reaped {} and recovered {}.", count, what)
                        : fmt::format("Reaping {} would recover {}.", count, what),
                   view);
}

std::string render_search_json(const Search& search) {
  ListWriter reply(OrphansReply::kList);
  for (const Candidate& one : search.found) reply.add(Finding(one.record));
  Json in_use = Json::array();
  for (const Candidate& one : search.in_use) in_use.push_back(Finding(one.record));
  const Holds total = recovered(search);
  const Json sum = {
      {"pss_bytes", total.pss_bytes}, {"ports", total.ports}, {"devices", total.devices}};
  return reply.finish({{"in_use", in_use}, {"recovered", sum}}) + '\n';
}

}  // namespace orphan::ctl

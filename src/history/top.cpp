#include "orphan/history/top.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "orphan/model/json.h"
#include "orphan/rules/rules.h"

namespace orphan {
namespace {

std::string leaked_name(const Finding& finding) {
  if (!finding.object) return program_name(finding.who.command);
  return finding.object->image.empty() ? finding.object->kind : finding.object->image;
}

// Ids start again at each boot, but not at the same point with the same pid.
uint64_t session_of(const Finding& finding) {
  return finding.root.who.id * 0x9e3779b97f4a7c15 + finding.root.who.pid;
}

}  // namespace

void Top::add(const Finding& finding) {
  if (finding.state != State::kReaped && finding.state != State::kWouldReap) return;
  std::pair<std::string, std::string> key(
      finding.root.redacted ? "" : program_name(finding.root.who.command), leaked_name(finding));
  if (tallies_.size() >= kMaxPrograms && !tallies_.contains(key)) key = {"(other)", "(other)"};

  Tally& tally = tallies_[key];
  if (tally.sessions.empty() || finding.time >= tally.latest.time) tally.latest = finding;
  ++(finding.state == State::kReaped ? tally.reaped : tally.would_reap);
  tally.rss_bytes += finding.rss_bytes;
  tally.sessions.insert(session_of(finding));
}

void Top::append_json(std::string& out) const {
  std::vector<const decltype(tallies_)::value_type*> rows;
  rows.reserve(tallies_.size());
  for (const auto& row : tallies_) rows.push_back(&row);
  const auto rank = [](const Tally& t) { return std::pair(t.reaped + t.would_reap, t.rss_bytes); };
  std::stable_sort(rows.begin(), rows.end(),
                   [&](auto* a, auto* b) { return rank(a->second) > rank(b->second); });

  out += '[';
  for (const auto* row : rows) {
    const auto& [names, tally] = *row;
    out += row == rows.front() ? R"({"root":)" : R"(,{"root":)";
    append_json_string(out, names.first);
    out += R"(,"program":)";
    append_json_string(out, names.second);
    out += fmt::format(R"(,"reaped":{},"would_reap":{},"sessions":{},"rss_bytes":{},"last_time":)",
                       tally.reaped, tally.would_reap, tally.sessions.size(), tally.rss_bytes);
    append_json_time(out, tally.latest.time);
    out += R"(,"example":)";
    orphan::append_json(out, tally.latest);
    out += '}';
  }
  out += ']';
}

}  // namespace orphan

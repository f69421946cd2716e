// The inquiries that read the history.

#include <fmt/core.h>

#include <deque>
#include <numeric>
#include <unordered_set>

#include "orphan/control/inquiry.h"
#include "orphan/history/history.h"
#include "orphan/history/top.h"
#include "orphan/model/json.h"

namespace orphan {
namespace {

// Older records are left out of a reply that would be longer; `total` still counts them.
constexpr size_t kMaxHistoryReplyBytes = size_t{64} << 20;

}  // namespace

Result<> Inquiry::for_each_past(const std::function<void(Finding&&)>& visit) const {
  const WallTime now = std::chrono::system_clock::now();
  return read_history(tools_.state_dir, [&](Finding&& finding, bool this_boot) {
    if (request_.since && now - finding.time > *request_.since) return;
    // The daemon may have died before it could record the outcome.
    if (!finding.object && (finding.state == State::kReaping || finding.state == State::kStuck)) {
      const auto process = this_boot ? tools_.table.find(finding.who.id) : std::nullopt;
      if (!process || process->ended()) finding.state = State::kReaped;
    }
    if (adapt_to_viewer(finding, this_boot)) visit(std::move(finding));
  });
}

Result<std::string> Inquiry::history() {
  std::deque<std::string> records;
  size_t bytes = 0;
  size_t total = 0;
  auto read = for_each_past([&](Finding&& finding) {
    ++total;
    append_json(records.emplace_back(), finding);
    bytes += records.back().size();
    while (bytes > kMaxHistoryReplyBytes ||
           (request_.limit != 0 && records.size() > request_.limit)) {
      bytes -= records.front().size();
      records.pop_front();
    }
  });
  if (!read) return read.error();
  std::string out = fmt::format(R"({},"total":{},"orphans":[)", kReplyStart, total);
  for (; !records.empty(); records.pop_front()) {
    if (out.back() != '[') out += ',';
    out += records.front();
  }
  out += "]}";
  return out;
}

Result<> Inquiry::count(WallTime since, Status& status, Totals& totals) {
  std::vector<size_t> all(snapshot_.entries().size());
  std::iota(all.begin(), all.end(), 0);
  status.entries = all.size();
  totals = {};
  std::unordered_set<size_t> open;
  for (const Seen& seen : look_at(all)) {
    const TableSnapshot::Standing standing = snapshot_.standing(seen.index);
    const State state = standing.note.state;
    ++status.tracked;
    if (state == State::kStuck) ++status.stuck;
    if (state == State::kSpared && standing.by_default) ++totals.spared;
    if (state == State::kPending || state == State::kReaping) open.insert(standing.root);
  }
  status.open_sessions = open.size();
  return for_each_past([&](Finding&& finding) {
    if (finding.time < since) return;
    if (finding.state == State::kWouldReap) ++totals.would_reap;
    if (finding.state != State::kReaped) return;
    ++totals.reaped;
    totals.bytes_recovered += finding.rss_bytes;
  });
}

Result<std::string> Inquiry::top() {
  Top top;
  if (auto read = for_each_past([&](Finding&& finding) { top.add(finding); }); !read) {
    return read.error();
  }
  std::string out = std::string(kReplyStart) + R"(,"programs":)";
  top.append_json(out);
  return out + '}';
}

}  // namespace orphan

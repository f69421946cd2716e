#include "report.h"

#include <functional>
#include <map>

#include "orphan/protocol/reply_text.h"
#include "orphan/view/listing.h"

namespace orphan::plugin {

ORPHAN_JSON_FIELDS(Unanswered, node, error)

namespace {

// The items of all the replies that are orphand's, each with its node.
template <typename Reply>
auto gather(std::span<const NodeReply> replies, Report& report) {
  decltype(Reply::items) all;
  for (const auto& [node, text] : replies) {
    auto reply = text ? parse_reply<Reply>(*text) : text.error();
    if (!reply) {
      report.unanswered.push_back({node, reply.error().message});
      continue;
    }
    for (auto& item : reply->items) all.emplace_back(std::move(item)).node = node;
  }
  return all;
}

std::string finish(ListWriter& rows, size_t nodes, const Report& report) {
  const size_t answered = nodes - report.unanswered.size();
  return rows.finish({{"answered", answered}, {"unanswered", report.unanswered}}) + '\n';
}

// One line of `top`, over several nodes.
struct Sum {
  void add(OnNode<Leaker> other) {
    nodes.push_back(other.node);
    if (nodes.size() == 1 || other.last_time > latest.last_time) std::swap(latest, other);
    latest.processes += other.processes;
    latest.cpu_seconds += other.cpu_seconds;
    latest.outcomes.used += other.outcomes.used;
    latest.outcomes.ended += other.outcomes.ended;
    latest.outcomes.running += other.outcomes.running;
    latest.reaped += other.reaped;
    latest.would_reap += other.would_reap;
    latest.sessions += other.sessions;
    latest.rss_bytes += other.rss_bytes;
  }

  Json json() const {
    Json json = static_cast<const Leaker&>(latest);
    json["nodes"] = nodes;
    json["example"]["node"] = latest.node;
    return json;
  }

  OnNode<Leaker> latest{};  // With the counts of all.
  std::vector<std::string> nodes;
};

}  // namespace

Report report_list(std::span<const NodeReply> replies, const cli::Selection& selection,
                   const Format& format) {
  Report report;
  const std::vector<Record> records = gather<OrphansReply>(replies, report);
  const auto chosen = cli::select(records, selection);
  if (!format.json) {
    report.text = cli::render_list(chosen, format.view) + cli::render_cures(chosen, format.view);
    return report;
  }
  ListWriter rows(OrphansReply::kList);
  for (const Record* record : chosen) rows.add(*record);
  report.text = finish(rows, replies.size(), report);
  return report;
}

Report report_top(std::span<const NodeReply> replies, const Format& format) {
  Report report;
  std::map<std::pair<std::string, std::string>, Sum> sums;
  for (const auto& leaker : gather<TopReply>(replies, report)) {
    sums[{leaker.root, leaker.program}].add(leaker);
  }
  std::multimap<uint64_t, const Sum*, std::greater<>> ranked;
  for (const auto& [names, sum] : sums)
    ranked.emplace(sum.latest.reaped + sum.latest.would_reap, &sum);

  ListWriter rows(TopReply::kList);
  std::vector<OnNode<Leaker>> lines;
  for (const auto& [leaks, sum] : ranked) {
    if (format.json) rows.add(sum->json());
    lines.push_back(sum->latest);
    if (sum->nodes.size() > 1)
      lines.back().node = cli::count_of(sum->nodes.size(), "node", "nodes");
  }
  report.text =
      format.json ? finish(rows, replies.size(), report) : cli::render_top(lines, format.view);
  return report;
}

}  // namespace orphan::plugin

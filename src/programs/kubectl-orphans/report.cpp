#include "report.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "orphan/view/listing.h"

namespace orphan::plugin {
namespace {

using Json = nlohmann::ordered_json;

// Calls `take(node, decoded)` for each node that gave a reply of orphand's.
template <typename Take>
Report read_replies(std::span<const NodeReply> replies, const Take& take) {
  Report report;
  for (const NodeReply& reply : replies) {
    auto decoded = reply.json ? cli::decode_reply(*reply.json) : reply.json.error();
    if (decoded) {
      take(reply.node, *decoded);
    } else {
      report.unanswered.push_back({reply.node, decoded.error().message});
    }
  }
  return report;
}

// Fields that a newer daemon added are passed on.
Json with_node(const cli::Record& record) {
  Json json = Json::parse(record.json);
  json["node"] = record.node;
  return json;
}

std::string document(const char* key, Json rows, size_t nodes, const Report& report) {
  Json unanswered = Json::array();
  for (const auto& [node, error] : report.unanswered) {
    unanswered.push_back({{"node", node}, {"error", error}});
  }
  const Json json = {{"schema", 1},
                     {key, std::move(rows)},
                     {"answered", nodes - report.unanswered.size()},
                     {"unanswered", std::move(unanswered)}};
  return cli::printable_json(json.dump(-1, ' ', false, Json::error_handler_t::replace)) + '\n';
}

struct Tally {
  void add(const std::string& node, cli::Leaker leaker) {
    nodes.push_back(node);
    leaker.example.node = node;
    if (nodes.size() == 1 || leaker.last_time > sum.last_time) std::swap(sum, leaker);
    sum.reaped += leaker.reaped;
    sum.would_reap += leaker.would_reap;
    sum.sessions += leaker.sessions;
    sum.rss_bytes += leaker.rss_bytes;
    sum.node = nodes.size() == 1 ? node : cli::count_of(nodes.size(), "node", "nodes");
  }

  Json json() const {
    Json json = Json::parse(sum.json);
    json.update({{"reaped", sum.reaped},
                 {"would_reap", sum.would_reap},
                 {"sessions", sum.sessions},
                 {"rss_bytes", sum.rss_bytes},
                 {"nodes", nodes}});
    if (!sum.example.json.empty()) json["example"] = with_node(sum.example);
    return json;
  }

  cli::Leaker sum;  // What is not a count is the latest node's.
  std::vector<std::string> nodes;
};

}  // namespace

Report report_list(std::span<const NodeReply> replies, const cli::Selection& selection,
                   const Format& format) {
  std::vector<cli::Record> records;
  Report report = read_replies(replies, [&](const std::string& node, cli::Decoded& decoded) {
    for (cli::Record& record : decoded.orphans) {
      record.node = node;
      records.push_back(std::move(record));
    }
  });
  const auto chosen = cli::select(records, selection);
  if (format.json) {
    Json rows = Json::array();
    for (const cli::Record* record : chosen) rows.push_back(with_node(*record));
    report.text = document("orphans", std::move(rows), replies.size(), report);
  } else {
    report.text = cli::render_list(chosen, format.view) + cli::render_cures(chosen, format.view);
  }
  return report;
}

Report report_top(std::span<const NodeReply> replies, const Format& format) {
  std::map<std::pair<std::string, std::string>, Tally> tallies;
  Report report = read_replies(replies, [&](const std::string& node, const cli::Decoded& decoded) {
    for (const cli::Leaker& leaker : decoded.programs) {
      tallies[{leaker.root, leaker.program}].add(node, leaker);
    }
  });
  std::vector<const Tally*> ranked;
  ranked.reserve(tallies.size());
  for (const auto& entry : tallies) ranked.push_back(&entry.second);
  std::stable_sort(ranked.begin(), ranked.end(), [](const Tally* a, const Tally* b) {
    return a->sum.reaped + a->sum.would_reap > b->sum.reaped + b->sum.would_reap;
  });
  if (format.json) {
    Json rows = Json::array();
    for (const Tally* tally : ranked) rows.push_back(tally->json());
    report.text = document("programs", std::move(rows), replies.size(), report);
  } else {
    std::vector<cli::Leaker> rows;
    rows.reserve(ranked.size());
    for (const Tally* tally : ranked) rows.push_back(tally->sum);
    report.text = cli::render_top(rows, format.view);
  }
  return report;
}

}  // namespace orphan::plugin

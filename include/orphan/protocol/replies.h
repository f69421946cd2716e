// What the daemon answers, for it and for its clients. docs/protocol.md describes each field.
// The reply to `status` is a Status. No string that was received is safe to print as it is.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "orphan/model/finding.h"
#include "orphan/model/json.h"
#include "orphan/model/status.h"

namespace orphan {

// An element of a reply. A client that asks several daemons fills in the node.
template <typename T>
struct OnNode : T {
  std::string node{};
};

template <typename T>
void json_fields(JsonFields& field, OnNode<T>& element) {
  json_fields(field, static_cast<T&>(element));
  if (!element.node.empty()) field("node", element.node);
}

struct Record : OnNode<Finding> {
  size_t processes = 1;  // More in a row that stands for a tree. Not in its JSON.
};

// An ancestor, or a line of `tree`. An id holds a pid, so one that is redacted has a made-up id.
struct Relative : Root {
  std::optional<uint64_t> parent{};
  size_t depth = 0;
  std::string state{};  // Empty unless it has a verdict or awaits one.
  std::string reason{};
  // What forbids a signal and is not in /proc: "opt-out", "rule", "unknown" or nothing.
  std::string protection{};
};

inline void json_fields(JsonFields& field, Relative& relative) {
  field.as<HexId>("id", relative.who.id);
  json_fields_after_id(field, relative);
  field.as<HexId>("parent", relative.parent);
  field("depth", relative.depth);
  field.or_null("state", relative.state);
  field.or_null("reason", relative.reason);
  field.or_null("protection", relative.protection);
  bool ended = relative.ended();
  field("ended", ended);
  if (ended && !relative.ended()) relative.ended_at.emplace();  // At a time that was not given.
}

// What became of the processes that were only reported. Those that were not followed are in none.
struct OutcomeTotals {
  uint64_t running = 0;
  uint64_t ended = 0;
  uint64_t used = 0;
};
ORPHAN_JSON_FIELDS(OutcomeTotals, running, ended, used)

// A line of `top`. It has the names that it was grouped by, and the others are empty.
struct Leaker {
  std::string root;
  std::string program;
  std::optional<uid_t> uid{};
  std::string pod_namespace{};
  uint64_t processes = 0;  // With those that are spared or pending, under --live.
  uint64_t reaped = 0;
  uint64_t would_reap = 0;
  uint64_t sessions = 0;
  uint64_t rss_bytes = 0;
  double cpu_seconds = 0;
  WallTime last_time;
  Finding example;
  OutcomeTotals outcomes{};
  Holds holds{};  // All their ports and devices, their memory added up, and the busiest one's CPU.
};

inline void json_fields(JsonFields& field, Leaker& leaker) {
  field("root", leaker.root);
  field("program", leaker.program);
  field("uid", leaker.uid);
  field.or_null("namespace", leaker.pod_namespace);
  field("processes", leaker.processes);
  field("reaped", leaker.reaped);
  field("would_reap", leaker.would_reap);
  field("sessions", leaker.sessions);
  field("rss_bytes", leaker.rss_bytes);
  field("cpu_seconds", leaker.cpu_seconds);
  field("last_time", leaker.last_time);
  field("example", leaker.example);
  field("outcomes", leaker.outcomes);
  field("holds", leaker.holds);
}

struct Answer {
  Finding process;
  std::vector<Relative> ancestors;
  bool from_history = false;
  std::vector<pid_t> blocked_by{};  // The leftovers that hold a pipe or a lock that it waits for.
};
ORPHAN_JSON_FIELDS(Answer, process, ancestors, from_history, blocked_by)

// A reply with a list that may be long derives from this, and gives the list's name as `kList`.
// That list is written and read one element at a time; see reply_text.h.
template <typename Item>
struct ListReply {
  std::vector<Item> items{};
};

template <typename Item>
void json_fields(JsonFields& /*field*/, ListReply<Item>& /*reply*/) {}

// To `keep` and `unkeep`.
struct OrphansReply : ListReply<Record> {
  static constexpr const char* kList = "orphans";
};

struct ListingReply : OrphansReply {
  uint64_t left_out = 0;  // What successful programs left, unless all was asked for.
};
ORPHAN_JSON_FIELDS(ListingReply, left_out)

struct HistoryReply : OrphansReply {
  uint64_t total = 0;  // With the older records that were left out.
};
ORPHAN_JSON_FIELDS(HistoryReply, total)

struct ReapReply : OrphansReply {
  std::vector<Record> spared{};
  std::optional<uint64_t> id{};
};

inline void json_fields(JsonFields& field, ReapReply& reply) {
  field("spared", reply.spared);
  field.as<HexId>("id", reply.id);
}

struct AbandonedReply : OrphansReply {
  std::vector<pid_t> unknown{};  // Those that the client may judge from /proc.
};
ORPHAN_JSON_FIELDS(AbandonedReply, unknown)

struct TopReply : ListReply<OnNode<Leaker>> {
  static constexpr const char* kList = "programs";
};

// Parents come first.
struct TreeReply : ListReply<Relative> {
  static constexpr const char* kList = "processes";
};

struct WhyReply : ListReply<Answer> {
  static constexpr const char* kList = "answers";
};

// To `pause` and `resume`.
struct ModeReply {
  std::string mode;
  std::optional<WallTime> paused_until;
};
ORPHAN_JSON_FIELDS(ModeReply, mode, paused_until)

struct PidsReply {
  std::vector<pid_t> pids;
};
ORPHAN_JSON_FIELDS(PidsReply, pids)

struct ReloadReply {
  std::string mode;  // As in Status, so it may be "paused".
  ConfiguredMode configured;
  ConfiguredMode configured_before;
  std::vector<ConfigWarning> config_warnings;
  std::optional<size_t> own_rules{};  // How many there are, if a user has sent theirs.
};
ORPHAN_JSON_FIELDS(ReloadReply, mode, configured, configured_before, config_warnings, own_rules)

struct PathsReply {
  std::string state_dir;
};
ORPHAN_JSON_FIELDS(PathsReply, state_dir)

struct ConfigReply {
  std::string toml;
  Json config = Json::object();
};
ORPHAN_JSON_FIELDS(ConfigReply, toml, config)

}  // namespace orphan

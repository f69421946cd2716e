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

// An element of a reply, with what a client needs to pass it on.
template <typename T>
struct Received : T {
  std::string json{};  // With the fields that this version does not know.
  std::string node{};  // For a client that asks several daemons to fill in.
};

template <typename T>
void json_fields(JsonFields& field, Received<T>& received) {
  json_fields(field, static_cast<T&>(received));
  if (field.reading()) received.json = json_text(field.object());
}

using Record = Received<Finding>;

// An ancestor, or a line of `tree`. An id holds a pid, so one that is redacted has a made-up id.
struct Relative : Root {
  std::optional<uint64_t> parent{};
  size_t depth = 0;
  std::string state{};  // Empty unless it has a verdict or awaits one.
  std::string reason{};
};

inline void json_fields(JsonFields& field, Relative& relative) {
  json_fields(field, static_cast<Root&>(relative));
  field.as<HexId>("id", relative.who.id);
  field.as<HexId>("parent", relative.parent);
  field("depth", relative.depth);
  field.or_null("state", relative.state);
  field.or_null("reason", relative.reason);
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

// A line of `top`.
struct Leaker {
  std::string root;
  std::string program;
  uint64_t reaped = 0;
  uint64_t would_reap = 0;
  uint64_t sessions = 0;
  uint64_t rss_bytes = 0;
  WallTime last_time;
  Finding example;
  OutcomeTotals outcomes{};
  Holds holds{};  // All their ports and devices, their memory added up, and the busiest one's CPU.
};
ORPHAN_JSON_FIELDS(Leaker, root, program, reaped, would_reap, sessions, rss_bytes, last_time,
                   example, outcomes, holds)

struct Answer {
  Finding process;
  std::vector<Relative> ancestors;
  bool from_history = false;
};
ORPHAN_JSON_FIELDS(Answer, process, ancestors, from_history)

// A reply with a list that may be long derives from this, and gives the list's name as `kList`.
// That list is written and read one element at a time; see reply_text.h.
template <typename Item>
struct ListReply {
  std::vector<Item> items{};
};

template <typename Item>
void json_fields(JsonFields& /*field*/, ListReply<Item>& /*reply*/) {}

// To `list` and `keep`.
struct OrphansReply : ListReply<Record> {
  static constexpr const char* kList = "orphans";
};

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

struct TopReply : ListReply<Received<Leaker>> {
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

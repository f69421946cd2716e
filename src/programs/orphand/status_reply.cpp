#include "status_reply.h"

#include <fmt/core.h>
#include <unistd.h>

#include "orphan/kernel/host.h"
#include "orphan/model/json.h"

namespace orphan {
namespace {

std::string json_string(std::string_view text) {
  std::string out;
  append_json_string(out, text);
  return out;
}

}  // namespace

std::string time_json(std::optional<WallTime> time) {
  return time ? json_string(format_time(*time)) : "null";
}

std::string StatusReply::to_json() const {
  std::string out = fmt::format(
      R"({{"schema":1,"version":"{}","pid":{},"mode":"{}","paused_until":{},"policy":"{}",)"
      R"("kernel":{},"started_at":{},"pinned":{},"tracked":{},)",
      ORPHAND_VERSION, ::getpid(), status.mode, time_json(paused_until), policy_name(policy),
      json_string(kernel_release()), time_json(started_at), status.pinned, status.tracked);
  out += fmt::format(R"("map":{{"entries":{},"capacity":{}}},"open_sessions":{},"stuck":{},)",
                     status.entries, status.capacity, status.open_sessions, status.stuck);
  out +=
      fmt::format(R"("totals":{{"reaped":{},"would_reap":{},"spared":{},"bytes_recovered":{}}},)",
                  totals.reaped, totals.would_reap, totals.spared, totals.bytes_recovered);
  const Losses& lost = status.losses;
  out +=
      fmt::format(R"("lost":{{"map_full":{},"over_quota":{},"missed_events":{},"ring_full":{}}},)",
                  lost.map_full, lost.over_quota, lost.missed_events, lost.ring_full);
  out += fmt::format(R"("history_write_errors":{},"reload_error":{},"features":{{)",
                     status.history_write_errors,
                     status.reload_error ? json_string(*status.reload_error) : "null");
  for (const Feature& feature : features) {
    if (out.back() != '{') out += ',';
    out += fmt::format(R"("{}":{{"state":"{}","detail":{}}})", feature.name, feature.state,
                       json_string(feature.detail));
  }
  return out + "}}";
}

}  // namespace orphan

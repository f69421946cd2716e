// The requests about the daemon itself: `status`, `config`, `pause`, `resume` and `reload`.
#include <fmt/format.h>

#include <unordered_set>

#include "orphan/config/load.h"
#include "orphan/protocol/reply_text.h"
#include "orphan/sys/log.h"
#include "peer_view.h"

namespace orphan {
namespace {

// The daemon keeps no totals for a container, so these come from the table and the history.
Result<Response> container_status(const Job& job, PeerView& view) {
  Status status = job.status;
  status.entries = view.table().entries().size();
  status.totals = {};
  std::unordered_set<size_t> open;
  for (size_t i = 0; i < status.entries; ++i) {
    if (!view.quick_look(i)) continue;
    const auto [root, by_default, note, speaker] = view.table().standing(i);
    ++status.tracked;
    if (note.state == State::kStuck) ++status.stuck;
    if (note.state == State::kSpared && by_default) ++status.totals.spared;
    if (note.state == State::kPending || note.state == State::kReaping) open.insert(root);
  }
  status.open_sessions = open.size();
  auto read = view.for_each_past([&](const Finding& past) {
    if (past.time >= status.started_at && past.state != State::kSpared) status.totals.add(past);
  });
  if (!read) return read.error();
  return Response(reply_text(status));
}

Result<Response> status(const Job& job) {
  const Peer& peer = job.peer;
  if (peer.pid != 0 && !job.daemon.shares_pid_namespace(peer.pid)) {
    return with_view<container_status>(job);
  }
  Status status = job.status;
  const std::optional<uid_t> user = peer.uid == 0 ? std::nullopt : std::optional(peer.uid);
  if (auto counted = count_processes(job.processes, user, status); !counted) return counted.error();
  return Response(reply_text(status));
}

Result<Response> config(const Job& job) {
  return Response(reply_text(ConfigReply{render_toml(job.config, job.peer.uid),
                                         Json::parse(render_json(job.config, job.peer.uid))}));
}

Result<std::string> report_mode(DaemonControls& daemon, const char* now, const Result<>& saved) {
  daemon.review();
  if (!saved) {
    return Error{
        fmt::format("{} now, but that will not survive a restart: {}", now, saved.error().message)};
  }
  return reply_text(ModeReply{daemon.status(std::nullopt).mode, daemon.pause.until()});
}

Result<std::string> pause(const Request& request, DaemonControls& daemon) {
  const Result<> saved = daemon.pause.begin(request.duration);
  log::info("paused {}", request.duration ? "for " + format_duration(*request.duration)
                                          : "until orphanctl resume");
  return report_mode(daemon, "paused", saved);
}

Result<std::string> resume(const Request& /*request*/, DaemonControls& daemon) {
  const Result<> saved = daemon.pause.end();
  log::info("resumed");
  return report_mode(daemon, "resumed", saved);
}

Result<std::string> reload(const Request& /*request*/, DaemonControls& daemon) {
  const ConfiguredMode before = configured_mode(*daemon.config());
  if (auto reloaded = daemon.reload(); !reloaded) return reloaded.error();
  const std::shared_ptr<const Config> after = daemon.config();
  return reply_text(ReloadReply{daemon.status(std::nullopt).mode, configured_mode(*after), before,
                                after->warnings});
}

constexpr Route kDaemonRoutes[] = {
    {Verb::kStatus, status},
    {Verb::kConfig, config},
    {.verb = Verb::kPause, .administer = pause},
    {.verb = Verb::kResume, .administer = resume},
    {.verb = Verb::kReload, .administer = reload},
};

}  // namespace

std::span<const Route> daemon_routes() {
  return kDaemonRoutes;
}

Result<> count_processes(const ProcessSource& processes, std::optional<uid_t> user,
                         Status& status) {
  return processes.for_each([&](const Process& process) {
    ++status.entries;
    if (user && process.uid != *user) return;
    if (!process.ended()) ++status.tracked;
    if (process.awaits_judgement()) ++status.open_sessions;
    if (process.ended() || !process.being_reaped()) return;
    const std::optional<VerdictNotes::Entry> note = processes.note(process.id);
    if (note && note->state == State::kStuck) ++status.stuck;
  });
}

}  // namespace orphan

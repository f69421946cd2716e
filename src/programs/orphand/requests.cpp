// Sends each request on the control socket to whoever can answer it.

#include "daemon.h"
#include "orphan/model/json.h"
#include "orphan/sys/log.h"
#include "orphan/sys/procfs.h"

namespace orphan {
namespace {

std::string text_of(Result<std::string> answer) {
  return answer ? std::move(*answer) : error_reply(answer.error().message);
}

Result<std::string> answer(Inquiry& inquiry, Verb verb, const Config& config,
                           Confirmed& confirmed) {
  switch (verb) {
    case Verb::kList:
      return inquiry.list();
    case Verb::kHistory:
      return inquiry.history();
    case Verb::kTop:
      return inquiry.top();
    case Verb::kTree:
      return inquiry.tree();
    case Verb::kWhy:
      return inquiry.why();
    case Verb::kKeep:
      return inquiry.keep();
    case Verb::kRun:
      return inquiry.run();
    case Verb::kReap:
      return inquiry.reap(config, confirmed);
    default:
      return Error{"this request is not an inquiry"};
  }
}

std::optional<uid_t> only_user(const Peer& peer) {
  return peer.uid == 0 ? std::nullopt : std::optional(peer.uid);
}

Result<> count_for(const Peer& peer, const InquiryTools& tools, StatusReply& report) {
  if (peer.pid == 0 || shares_pid_namespace(peer.pid)) {
    return count_processes(tools.table, tools.notes, only_user(peer), report.status);
  }
  const Request request;
  auto inquiry = Inquiry::begin(tools, request, peer);
  return inquiry ? inquiry->count(report.started_at, report.status, report.totals)
                 : inquiry.error();
}

}  // namespace

void Daemon::handle(const Request& request, const Peer& peer, const Reply& reply) {
  switch (request.verb) {
    case Verb::kPause:
    case Verb::kResume:
    case Verb::kReload:
      return reply(text_of(administer(request, peer)));
    case Verb::kStatus:
      return report_status(peer, reply);
    case Verb::kConfig:
      return worker_for(peer).submit([this, config = config_, reply](const InquiryTools&) {
        std::string out = std::string(kReplyStart) + R"(,"toml":)";
        append_json_string(out, render_toml(*config));
        out += R"(,"config":)" + render_json(*config) + '}';
        loop_->post([reply, out = std::move(out)]() mutable { reply(std::move(out)); });
      });
    default:
      return inquire(request, peer, reply);
  }
}

Result<std::string> Daemon::administer(const Request& request, const Peer& peer) {
  if (peer.uid != 0) return Error{"only root may pause, resume or reload orphand (use sudo)"};
  if (peer.pid != 0 && !shares_pid_namespace(peer.pid)) {
    return Error{"root in a container may not pause, resume or reload orphand (do it on the host)"};
  }
  if (request.verb == Verb::kReload) {
    if (auto reloaded = reload(); !reloaded) return reloaded.error();
    return std::string(kReplyStart) + '}';
  }
  Pause& pause = restraints_->pause;
  const bool pausing = request.verb == Verb::kPause;
  const Result<> saved = pausing ? pause.begin(request.duration) : pause.end();
  log::info("{}", !pausing           ? "resumed"
                  : request.duration ? "paused for " + format_duration(*request.duration)
                                     : "paused until orphanctl resume");
  reaper_->review();
  if (!saved) {
    return Error{fmt::format("{} now, but that will not survive a restart: {}",
                             pausing ? "paused" : "resumed", saved.error().message)};
  }
  return fmt::format(R"({},"mode":"{}","paused_until":{}}})", kReplyStart, mode(),
                     time_json(pause.until()));
}

RequestWorker& Daemon::worker_for(const Peer& peer) {
  return peer.uid == 0 ? *root_worker_ : *user_worker_;
}

void Daemon::inquire(const Request& request, const Peer& peer, const Reply& reply) {
  worker_for(peer).submit(
      [this, request, peer, reply, config = config_](const InquiryTools& tools) {
        Confirmed confirmed;
        auto inquiry = Inquiry::begin(tools, request, peer);
        std::string text =
            text_of(inquiry ? answer(*inquiry, request.verb, *config, confirmed) : inquiry.error());
        const bool kept = request.verb == Verb::kKeep;
        loop_->post([this, reply, peer, confirmed, kept, text = std::move(text)]() mutable {
          if (confirmed.order) reaper_->open(*confirmed.order);
          if (!confirmed.docker_id.empty()) {
            const Result<Finding> begun = adapters_->objects().reap(confirmed.docker_id, peer.uid);
            if (!begun) text = error_reply(begun.error().message);
          }
          if (kept) reaper_->review();
          reply(std::move(text));
        });
      });
}

void Daemon::report_status(const Peer& peer, const Reply& reply) {
  StatusReply report{health(),    metrics_.totals(only_user(peer)), config_->defaults.policy,
                     started_at_, restraints_->pause.until(),       adapters_->features()};
  worker_for(peer).submit([this, peer, reply, report](const InquiryTools& tools) mutable {
    const Result<> counted = count_for(peer, tools, report);
    loop_->post([reply, text = counted ? report.to_json() : error_reply(counted.error().message)] {
      reply(text);
    });
  });
}

}  // namespace orphan

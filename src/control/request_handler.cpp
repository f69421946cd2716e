#include "orphan/control/request_handler.h"

#include <algorithm>

#include "followers.h"
#include "orphan/control/table_snapshot.h"
#include "orphan/protocol/reply_text.h"
#include "peer_view.h"
#include "routes.h"

namespace orphan {
namespace {

const Route* find_route(Verb verb) {
  for (const auto routes :
       {action_routes(), clean_routes(), daemon_routes(), history_routes(), lineage_routes()}) {
    const auto found = std::ranges::find(routes, verb, &Route::verb);
    if (found != routes.end()) return &*found;
  }
  return nullptr;
}

Result<> count_orphans(const ProcessSource& processes, Status& status) {
  const auto table = TableSnapshot::take(processes);
  if (!table) return table.error();
  for (size_t i = 0; i < table->entries().size(); ++i) {
    if (table->process(i).ended()) continue;
    const TableSnapshot::Standing standing = table->standing(i);
    const VerdictNotes::Entry& note = standing.note;
    if (standing.by_default) ++status.orphans[{note.state, note.reason, note.activity}];
  }
  return {};
}

// A filter's patterns can be slow on purpose, and followers are served on the event loop.
Result<Viewer> follower_of(const Job& job) {
  if (job.request.filter != Filter() || job.request.has_period()) {
    return Error{"bad request: follow takes no filter and no period"};
  }
  const auto view = PeerView::open(job);
  return view ? Result<Viewer>(view->viewer()) : view.error();
}

}  // namespace

RequestHandler::RequestHandler(EventLoop& loop, WorkerPool& pool, DaemonControls daemon,
                               const Workers<ProcessSource>::NewTool& new_source)
    : loop_(loop),
      daemon_(std::move(daemon)),
      history_(daemon_.state_dir),
      followers_(std::make_shared<Followers>()),
      for_sparing_(pool, Lane::kSparing, new_source),
      for_questions_(pool, Lane::kQuestions, new_source) {
  if (daemon_.subscribe) daemon_.subscribe(*followers_);
}

Result<> RequestHandler::check_administrator(const Peer& peer) const {
  if (peer.uid != 0 && peer.uid != daemon_.owner) {
    return Error{"only root may pause, resume or reload orphand (use sudo)", EPERM};
  }
  if (peer.pid == 0 || daemon_.shares_pid_namespace(peer.pid)) return {};
  return Error{"root in a container may not pause, resume or reload orphand (do it on the host)",
               EPERM};
}

Result<std::string> RequestHandler::take_user_rules(const Request& request,
                                                    const Peer& peer) const {
  if (peer.pid == 0 || !daemon_.shares_pid_namespace(peer.pid)) {
    return Error{"rules can be handed to orphand only from its own PID namespace", EPERM};
  }
  const Result<size_t> count = daemon_.set_user_rules(peer.uid, request.rules.value());
  if (!count) return count.error();
  const Status status = daemon_.status(peer.uid);
  return reply_text(ReloadReply{status.mode, status.configured, status.configured,
                                status.config_warnings, *count});
}

void RequestHandler::handle(const Request& request, const Peer& peer, const Reply& reply) {
  const Route* route = find_route(request.verb);
  if (route == nullptr) return reply(error_reply({"this orphand cannot answer that request"}));
  if (route->administer != nullptr) {
    const Result<> allowed = check_administrator(peer);
    Result<std::string> text = allowed ? route->administer(request, daemon_) : allowed.error();
    if (!allowed && peer.uid != 0 && request.rules && daemon_.set_user_rules) {
      text = take_user_rules(request, peer);
    }
    return reply(text ? *text : error_reply(text.error()));
  }

  const std::optional<uid_t> user = peer.uid == 0 ? std::nullopt : std::optional(peer.uid);
  const Status status = request.verb == Verb::kStatus ? daemon_.status(user) : Status();
  Workers<ProcessSource>& workers = route->spares ? for_sparing_ : for_questions_;
  workers.submit(
      account_for_user(peer.uid), [=, this, config = daemon_.config()](ProcessSource& processes) {
        const Job job{request, peer, *config, status, daemon_, processes, history_};
        if (request.follow) {
          return loop_.post([this, reply, all = request.all, viewer = follower_of(job)] {
            viewer ? followers_->add(*viewer, all, reply) : reply(error_reply(viewer.error()));
          });
        }
        auto response = route->answer(job);
        loop_.post([this, reply, response = std::move(response)]() mutable {
          if (!response) return reply(error_reply(response.error()));
          const Result<> done = response->then ? response->then(daemon_) : Result<>();
          reply(done ? std::move(response->text) : error_reply(done.error()));
        });
      });
}

void RequestHandler::count(std::function<void(std::optional<Status>)> done) {
  for_questions_.submit(0, [this, done = std::move(done), status = daemon_.status(std::nullopt)](
                               ProcessSource& processes) mutable {
    const bool counted =
        count_processes(processes, std::nullopt, status) && count_orphans(processes, status);
    loop_.post([done, answer = counted ? std::optional(status) : std::nullopt] { done(answer); });
  });
}

}  // namespace orphan

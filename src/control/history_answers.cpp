// `history`, `top` and `paths`.
#include <deque>
#include <filesystem>

#include "orphan/history/top.h"
#include "orphan/protocol/reply_text.h"
#include "orphan/rules/privacy.h"
#include "orphan/view/selection.h"
#include "peer_view.h"

namespace orphan {
namespace {

// Older records are left out of a reply that would be longer; `total` still counts them.
constexpr size_t kMaxHistoryBytes = size_t{32} << 20;
// Patterns can be slow on purpose, and other users wait for the same thread.
constexpr Duration kMaxFilterTime = std::chrono::seconds(20);
constexpr size_t kLongTopBytes = size_t{8} << 20;

Result<Response> history(const Job& job, PeerView& view) {
  const Request& request = job.request;
  const bool timed = job.peer.uid != 0 && request.filter != Filter();
  const BootTime deadline = BootClock::now() + kMaxFilterTime;
  bool late = false;
  HistoryReply fields;
  std::deque<std::string> newest;
  size_t bytes = 0;
  auto read = view.for_each_past(
      [&](const Finding& finding) {
        late = timed && BootClock::now() > deadline;
        if (late || !cli::matches(finding, request.filter)) return;
        ++fields.total;
        bytes += newest.emplace_back(json_text(finding)).size();
        while (bytes > kMaxHistoryBytes || (request.limit != 0 && newest.size() > request.limit)) {
          bytes -= newest.front().size();
          newest.pop_front();
        }
      },
      request.filter == Filter() ? request.limit : 0);
  if (!read) return read.error();
  fields.total += *read;
  if (late) return Error{"the filter took too long: simplify its patterns, or add --since"};
  ListWriter reply(HistoryReply::kList, bytes + newest.size());
  for (; !newest.empty(); newest.pop_front()) reply.add_text(newest.front());
  return Response(reply.finish(fields));
}

Result<Response> top(const Job& job, PeerView& view) {
  Top top(job.request.by);
  if (auto read = view.for_each_past([&](const Finding& finding) { top.add(finding); }); !read) {
    return read.error();
  }
  ListWriter reply(TopReply::kList);
  for (Leaker& leaker : std::move(top).ranking()) {
    if (reply.bytes() > kLongTopBytes) leaker.example = masked(leaker.example, kShortCommandBytes);
    reply.add(leaker);
  }
  return Response(reply.finish());
}

Result<Response> paths(const Job& job, PeerView& view) {
  const Viewer& viewer = view.viewer();
  if (viewer.container || (viewer.uid != 0 && viewer.uid != job.daemon.owner)) {
    return Error{"only root on the host may read the history's files (use sudo)", EPERM};
  }
  std::error_code error;
  const PathsReply reply{std::filesystem::absolute(job.daemon.state_dir, error)};
  if (error) return errno_error("cannot find " + job.daemon.state_dir, error.value());
  return Response(reply_text(reply));
}

constexpr Route kHistoryRoutes[] = {
    {Verb::kPaths, with_viewer<paths>},
    {Verb::kHistory, with_viewer<history>},
    {Verb::kTop, with_viewer<top>},
};

}  // namespace

std::span<const Route> history_routes() {
  return kHistoryRoutes;
}

}  // namespace orphan

// Authorises each request on the control socket, and has it answered off the event loop.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "orphan/control/process_source.h"
#include "orphan/control/server.h"
#include "orphan/history/history.h"
#include "orphan/model/event_sink.h"
#include "orphan/model/status.h"
#include "orphan/reaper/object_source.h"
#include "orphan/reaper/pause.h"
#include "orphan/sys/worker_pool.h"

namespace orphan {

// The rest of the daemon, as requests see it. All of it must outlive the handler.
struct DaemonControls {
  // These are called on the event loop.
  std::function<std::shared_ptr<const Config>()> config;
  // With one user's totals or everybody's, and without the counts that take a scan of the table.
  std::function<Status(std::optional<uid_t>)> status;
  std::function<Result<>()> reload;
  std::function<void(const Order&)> reap;
  std::function<void()> review;  // Something was kept, or a pause began or ended.
  Pause& pause;

  ObjectSource& objects;
  std::string state_dir;
  std::function<bool(pid_t)> shares_pid_namespace;  // With the daemon. Any thread may call it.
  std::function<void(EventSink&)> subscribe{};      // To all events from now on.
  // On the event loop. Replaces a user's own rules by those in `text`, and returns their number.
  std::function<Result<size_t>(uid_t, const std::string& text)> set_user_rules{};
  uid_t owner = 0;  // Who else than root may pause, resume and reload, as under --user.
};

class Followers;

// For the event loop's thread.
class RequestHandler {
 public:
  // `new_source` is called on a worker, for each request that finds all sources in use.
  RequestHandler(EventLoop& loop, WorkerPool& pool, DaemonControls daemon,
                 const Workers<ProcessSource>::NewTool& new_source);

  void handle(const Request& request, const Peer& peer, const Reply& reply);

  // The whole status, for the metrics. Calls back on the loop, with nothing if it cannot count.
  void count(std::function<void(std::optional<Status>)> done);

 private:
  Result<> check_administrator(const Peer& peer) const;
  Result<std::string> take_user_rules(const Request& request, const Peer& peer) const;

  EventLoop& loop_;
  DaemonControls daemon_;
  HistoryReader history_;
  std::shared_ptr<Followers> followers_;
  // Nothing that only asks can hold up a request that spares.
  Workers<ProcessSource> for_sparing_;
  Workers<ProcessSource> for_questions_;
};

}  // namespace orphan

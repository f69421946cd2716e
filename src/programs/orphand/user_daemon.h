// `orphand --user`: the same engine on evidence from /proc, for one user and with no privilege.
#pragma once

#include <optional>

#include "daemon_base.h"
#include "orphan/control/table_copy.h"
#include "orphan/reaper/user_reaper.h"
#include "orphan/sys/path_watch.h"
#include "orphan/telemetry/terminal_notice.h"

namespace orphan {

class UserDaemon : public DaemonBase {
 public:
  UserDaemon(Options options, Config config) : DaemonBase(std::move(options), std::move(config)) {}

  Result<> start() override;

 private:
  Result<> reconfigure(Config own) override;
  void handle(const Request& request, const Peer& peer, const Reply& reply);
  void review();
  Status status(std::optional<uid_t> user) const override;

  Result<> pidfds_ = check_pidfds();
  std::optional<TerminalNotice> notice_;
  std::optional<UserReaper> reaper_;
  std::optional<Timer> timer_;
  std::optional<PathWatch> published_;
  TableCopy table_;
  WorkerPool pool_;
  std::unique_ptr<Server> server_;
  std::unique_ptr<RequestHandler> requests_;
};

}  // namespace orphan

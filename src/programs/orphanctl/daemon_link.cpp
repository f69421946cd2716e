#include "daemon_link.h"

#include <fmt/format.h>
#include <unistd.h>

#include "exchange.h"

namespace orphan::ctl {

Result<std::string> DaemonLink::ask(const Request& request) {
  if (lost_) return *lost_;
  Result<std::string> reply = fetch_when_free(options_, request);
  const int code = reply ? 0 : reply.error().code;
  if (reply || is_refusal(reply.error())) {
    answered_ = true;
  } else if (code != ECONNRESET) {
    lost_ = reply.error();
    if (code == ETIMEDOUT) complain(lost_->message);
  }
  return reply;
}

void DaemonLink::declare_run() {
  declared_ = static_cast<bool>(ask({.verb = Verb::kRun}));
}

void DaemonLink::keep(pid_t pid) {
  if (declared_) (void)ask({.verb = Verb::kKeep, .pid = pid});
}

std::optional<std::string> DaemonLink::config_text() {
  const auto reply = read_reply<ConfigReply>(ask({.verb = Verb::kConfig}));
  return reply ? std::optional(reply->toml) : std::nullopt;
}

std::map<pid_t, Root> DaemonLink::launchers() {
  std::map<pid_t, Root> launchers;
  const auto tree = read_reply<TreeReply>(ask({.verb = Verb::kTree, .pid = ::getpid()}));
  if (!tree) return launchers;
  std::map<uint64_t, const Relative*> by_id;
  for (const Relative& relative : tree->items) {
    by_id[relative.who.id] = &relative;
    const auto parent = by_id.find(relative.parent.value_or(0));
    if (parent == by_id.end() || relative.ended()) continue;
    launchers[relative.who.pid] = static_cast<const Root&>(*parent->second);
  }
  return launchers;
}

// Only a `reap` that is not confirmed tells of `keep` before the daemon has judged the process.
Placement DaemonLink::veto(pid_t pid) {
  Placement placement;
  const Result<std::string> reply = ask({.verb = Verb::kReap, .pid = pid});
  if (reply) return placement;
  const auto& [message, code] = reply.error();
  if (answered_ && (code == ETIMEDOUT || code == EBUSY || code == ECONNRESET)) {
    placement.standing = Placement::Standing::kUndecided;
    placement.evidence = "orphand did not say whether it was kept";
  }
  for (const auto& [reason, standing] : {std::pair{Reason::kOptOut, Placement::Standing::kOptedOut},
                                         {Reason::kRule, Placement::Standing::kExcluded}}) {
    const std::string start =
        fmt::format("orphand never signals pid {} ({}): ", pid, reason_name(reason));
    // The built-in rules need no daemon, and not all of them hold here.
    if (!message.starts_with(start) || message.starts_with(start + "the built-in")) continue;
    placement.standing = standing;
    placement.evidence = message.substr(start.size(), message.rfind(';') - start.size());
  }
  return placement;
}

}  // namespace orphan::ctl

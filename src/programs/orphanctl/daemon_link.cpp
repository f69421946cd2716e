#include "daemon_link.h"

#include <unistd.h>

#include <algorithm>

#include "exchange.h"
#include "orphan/config/user_rules.h"
#include "orphan/sys/files.h"

namespace orphan::ctl {
namespace {

void add_keep_rules(Config& config, const Config& daemons) {
  std::vector<Rule> rules;
  std::ranges::copy_if(daemons.rules, std::back_inserter(rules), [](const Rule& rule) {
    return !rule.builtin && rule.action == Action::kKeep;
  });
  config.rules.insert(config.rules.begin(), rules.begin(), rules.end());
}

Placement placement_for(const std::string& protection) {
  using Standing = Placement::Standing;
  if (protection == reason_name(Reason::kOptOut)) {
    return {Standing::kOptedOut, "orphand knows that it was asked to stay", {}, {}};
  }
  return {Standing::kExcluded, "orphand does not reap where it runs", {}, {}};
}

}  // namespace

Result<std::string> DaemonLink::ask(const Request& request) {
  if (stalled_) return *stalled_;
  Result<std::string> reply = fetch_when_free(options_, request);
  // It was stopping or starting, and has done so by now.
  if (!reply && reply.error().code == ECONNRESET) reply = fetch_when_free(options_, request);
  if (!reply && reply.error().code == ETIMEDOUT) stalled_ = reply.error();
  return reply;
}

void DaemonLink::declare_run() {
  const Result<std::string> reply = ask({.verb = Verb::kRun});
  // A daemon that was stalled takes the request up later, and may well answer once the job is over.
  declared_ = reply || std::exchange(stalled_, std::nullopt);
}

void DaemonLink::keep(pid_t pid) {
  if (declared_) (void)ask({.verb = Verb::kKeep, .pid = pid});
}

Result<Config> DaemonLink::read_config() {
  const auto answer = read_reply<ConfigReply>(ask({.verb = Verb::kConfig}));
  const bool in_force = answer && !options_.user_daemon;
  // The daemon leaves its rules beside its socket. Root's copy has every user's own as well.
  const std::string socket = options_.user_daemon ? kDefaultSocket : options_.socket;
  const bool may_read_all = ::access((socket + ".root.toml").c_str(), R_OK) == 0;
  const std::string copy = socket + (may_read_all ? ".root.toml" : ".toml");
  const Result<std::string> text = in_force ? answer->toml : read_file(copy, 16 * kMaxConfigBytes);
  std::optional<Config> daemons;
  if (text) {
    Result<Config> parsed = parse_config(*text, in_force ? "orphand's configuration" : copy);
    if (!parsed) return parsed;
    daemons = std::move(*parsed);
  }

  const bool given = options_.config.path_given;
  Result<Config> config = in_force && !given ? daemons.value() : load_config(options_.config);
  if (!config) return config;
  if (daemons && (given || !in_force)) add_keep_rules(*config, *daemons);
  if (given) return config;
  if (const Result<> added = add_own_rules(*config); !added) return added.error();
  config->defaults.dry_run = false;
  config->for_each_rule([](Rule& rule) { rule.dry_run.reset(); });
  return config;
}

Result<std::map<pid_t, Root>> DaemonLink::ask_about(ProcTable& table, std::optional<pid_t> top) {
  std::map<pid_t, Root> launchers;
  const auto tree = read_reply<TreeReply>(ask({.verb = Verb::kTree, .pid = top}));
  if (!tree) {
    const int code = tree.error().code;
    const bool silent = code == ETIMEDOUT || code == EBUSY || code == ECONNRESET || code == EPROTO;
    if (silent && !options_.user_daemon) return tree.error();
    return launchers;  // There is none, or it does not track this process.
  }
  std::map<uint64_t, const Relative*> by_id;
  for (const Relative& relative : tree->items) {
    by_id[relative.who.id] = &relative;
    ProcTable::Entry* entry = relative.ended() ? nullptr : table.find_live(relative.who.pid);
    if (entry == nullptr) continue;
    if (!relative.protection.empty()) entry->placement = placement_for(relative.protection);
    const auto parent = by_id.find(relative.parent.value_or(0));
    if (parent != by_id.end())
      launchers[relative.who.pid] = static_cast<const Root&>(*parent->second);
  }
  return launchers;
}

Result<std::optional<DaemonFindings>> DaemonLink::ask_for_abandoned() {
  auto reply = read_reply<AbandonedReply>(ask({.verb = Verb::kAbandoned}));
  std::optional<DaemonFindings> findings;
  if (!reply) {
    if (means_no_daemon(reply.error())) return findings;
    return reply.error();
  }
  findings.emplace().untracked = {reply->unknown.begin(), reply->unknown.end()};
  for (Finding& one : reply->items) findings->abandoned[one.who.pid] = std::move(one);
  return findings;
}

std::set<pid_t> DaemonLink::hand_over(const std::vector<pid_t>& pids, BootTime seen_at) {
  std::set<pid_t> taken;
  for (size_t first = 0; first < pids.size(); first += kMaxListedPids) {
    Request request{.verb = Verb::kReapListed};
    const auto some = std::span(pids).subspan(first, std::min(kMaxListedPids, pids.size() - first));
    request.pids.assign(some.begin(), some.end());
    request.seen_at = seen_at;
    const auto reply = read_reply<PidsReply>(ask(request));
    if (!reply) break;
    taken.insert(reply->pids.begin(), reply->pids.end());
  }
  return taken;
}

}  // namespace orphan::ctl

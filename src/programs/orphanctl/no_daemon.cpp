#include "no_daemon.h"

#include <fmt/format.h>

#include "daemon_link.h"
#include "exchange.h"
#include "orphan/control/proc_answers.h"
#include "orphan/evidence/holds_reader.h"
#include "orphan/reaper/proc_reaper.h"
#include "orphan/rules/privacy.h"
#include "orphan/sys/keep_mark.h"

namespace orphan::ctl {
namespace {

Result<std::string> answer_here(const Config& config, const Request& request) {
  if (auto visible = check_proc_is_own(); !visible) return visible.error();
  ProcTable table;
  ProcSource source(table, config);
  return answer_from_proc(source, config, request);
}

// Whether /proc shows the process that a daemon means under this pid.
bool is_seen_here(const Finding& finding) {
  const std::optional<ProcStat> stat = proc_is_own() ? read_stat(finding.who.pid) : std::nullopt;
  return stat && std::chrono::abs(to_wall_time(stat->started_at()) - finding.started_at) <
                     std::chrono::seconds(1);
}

// The daemon also knows the descendants whose parents have ended, which /proc does not show.
void mark_as_daemon_did(const Result<std::string>& text, bool kept) {
  const auto reply = read_reply<OrphansReply>(text);
  if (!reply) return;
  bool warned = false;
  for (const Finding& one : reply->items) {
    const Result<> marked = is_seen_here(one) ? set_keep_mark(one.who.pid, kept) : Result<>();
    if (marked || marked.error().code == ESRCH || !kept || std::exchange(warned, true)) continue;
    complain("it is kept only while orphand runs: " + marked.error().message);
  }
}

bool lists_nothing(const Result<std::string>& text) {
  const auto reply = read_reply<OrphansReply>(text);
  return !reply || reply->items.empty();
}

std::string reap_reply(const std::vector<Listed>& all) {
  ReapReply fields;
  ListWriter reply(ReapReply::kList);
  for (const Listed& one : all) {
    if (!fields.id) fields.id = one.id;
    Finding finding = masked(one.finding, kMaxShownBytes, Audience::kOwner);
    finding.parent = one.parent;
    finding.state == State::kSpared ? fields.spared.push_back({{std::move(finding)}})
                                    : reply.add(finding);
  }
  return reply.finish(fields) + '\n';
}

}  // namespace

Result<std::string> answer_without_daemon(const Options& options, const Request& request) {
  const Result<Config> config = DaemonLink(options).read_config();
  if (!config) return config.error();
  Result<std::string> reply = answer_here(*config, request);
  // `list --watch` asks again and again.
  static bool said = false;
  if (reply && !options.watch && !options.user_daemon && !std::exchange(said, true)) {
    complain(
        "no daemon runs, so this is from /proc, which does not show who left a process, or why");
  }
  return reply;
}

// No rule has a say in this, so a file that does not load must not stand in the way.
Result<std::string> keep_everywhere(const Options& options, const Request& request) {
  const bool kept = request.verb == Verb::kKeep;
  std::optional<Result<std::string>> here;
  if (!kept && proc_is_own() && has_keep_mark(request.pid.value_or(0))) {
    // The daemon judges a process again only if it held the keep itself, and then at once.
    mark_as_daemon_did(fetch_when_free(options, {.verb = Verb::kKeep, .pid = request.pid}), false);
    here = answer_here(Config(), request);
  }
  Result<std::string> reply = fetch_when_free(options, request);
  mark_as_daemon_did(reply, kept);
  const int code = reply ? 0 : reply.error().code;
  const bool unanswered = code == ETIMEDOUT || code == ECONNRESET || code == EBUSY;
  if (reply || !(unanswered || means_no_daemon(reply.error()))) return reply;
  if (options.socket_given && !unanswered) return reply;
  if (!kept && unanswered) return reply;
  return here && !lists_nothing(*here) ? *here : answer_here(Config(), request);
}

Result<std::unique_ptr<ReapWithoutDaemon>> ReapWithoutDaemon::open(const Options& options) {
  if (auto visible = check_proc_is_own(); !visible) return visible.error();
  if (auto able = check_pidfds(); !able && !options.dry_run) return able.error();
  Result<Config> config = DaemonLink(options).read_config();
  if (!config) return config.error();
  // How a launcher ended is not known, so a rule that keeps after some ending keeps after any.
  std::unique_ptr<ReapWithoutDaemon> reaper(
      new ReapWithoutDaemon(for_unknown_endings(std::move(*config))));
  reaper->source_.scan();
  return reaper;
}

Result<std::string> ReapWithoutDaemon::preview(pid_t pid) {
  const ProcTable::Entry* entry = table_.find_live(pid);
  ListedTree tree =
      entry != nullptr ? preview_order(source_, config_, entry->process.id) : ListedTree();
  if (tree.empty()) return Error{fmt::format("there is no process {}", pid), ESRCH};
  if (const Finding& top = tree[0].finding; top.state == State::kSpared) {
    return Error{fmt::format("orphand never signals pid {} ({}): {}; use kill(1) if you are sure",
                             pid, reason_name(top.reason), top.evidence),
                 ECANCELED};
  }
  HoldsReader holds(source_.reader());
  for (Listed& one : tree) one.finding.holds = holds.read(one.finding.who.pid, one.finding.who.uid);
  return reap_reply(previews_[pid] = std::move(tree));
}

std::string ReapWithoutDaemon::reap(const std::vector<pid_t>& pids) {
  std::map<ProcessId, Listed> by_age;  // Which puts parents first.
  for (const pid_t pid : pids) {
    for (const Listed& one : previews_.at(pid)) by_age.emplace(one.id, one);
  }
  std::vector<Listed> victims;
  std::vector<Listed> spared;
  for (auto& [id, one] : by_age) {
    (one.finding.state == State::kSpared ? spared : victims).push_back(std::move(one));
  }
  reap_listed(source_, config_, victims);
  victims.insert(victims.end(), spared.begin(), spared.end());
  return reap_reply(victims);
}

}  // namespace orphan::ctl

#include "user_daemon.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "orphan/control/proc_answers.h"
#include "orphan/protocol/client.h"
#include "orphan/protocol/reply_text.h"
#include "orphan/sys/log.h"
#include "orphan/sys/text.h"
#include "orphan/sys/user_paths.h"

namespace orphan {
namespace {

constexpr Duration kTimeForSystemDaemon = std::chrono::seconds(2);

// Fails if the system's daemon is going to signal it, has done so, or has been told to keep it or
// to pause.
Result<> check_left_by_system(pid_t pid) {
  const auto text =
      ask_daemon(kDefaultSocket, {.verb = Verb::kWhy, .pid = pid}, kTimeForSystemDaemon);
  const Result<WhyReply> reply = text ? parse_reply<WhyReply>(*text) : text.error();
  const int code = reply ? 0 : reply.error().code;
  // There is none, or it does not know this process.
  if (code == ENOENT || code == ECONNREFUSED || code == ESRCH) return {};
  if (!reply)
    return Error{"the system's orphand cannot be asked: " + reply.error().message, ECANCELED};
  for (const Answer& answer : reply->items) {
    const Finding& finding = answer.process;
    const bool busy = finding.state == State::kPending || finding.state == State::kReaping ||
                      finding.state == State::kStuck;
    if (answer.from_history) continue;
    if (busy || finding.reason == Reason::kRule || finding.reason == Reason::kOptOut ||
        finding.reason == Reason::kPaused) {
      return Error{"it is left to the system's orphand", ECANCELED};
    }
  }
  return {};
}

Result<> send_unless_system_will(pid_t pid, int signal, const std::function<bool()>& confirm) {
  // SIGCONT only undoes a stop of our own.
  const Result<> left = signal == SIGCONT ? Result<>() : check_left_by_system(pid);
  return left ? send_through_pidfd(pid, signal, confirm) : left;
}

std::string published_file() {
  return std::string(kDefaultSocket) + ".toml";
}

// What the system's daemon has published, or else its files.
Result<std::vector<Rule>> operators_protections() {
  const std::string published = published_file();
  const bool is_published = ::access(published.c_str(), F_OK) == 0;
  Result<Config> config =
      load_config(is_published ? ConfigSource{published, true} : ConfigSource{});
  if (!config && config.error().code == EACCES) {
    log::warning("{}, so the operator's keep rules do not apply here", config.error().message);
    return std::vector<Rule>();
  }
  if (!config) return config.error();
  std::erase_if(config->rules,
                [](const Rule& rule) { return rule.builtin || rule.action == Action::kReap; });
  for (Rule& rule : config->rules) rule.name = "operator: " + rule.name;
  return std::move(config->rules);
}

void warn_of_system_keys(Config& config) {
  for (const char* key : {"metrics_listen", "docker_socket", "kubernetes_node", "max_processes"}) {
    const auto given = config.given.find(key);
    if (given == config.given.end()) continue;
    config.warnings.push_back({given->second.empty() ? "a flag" : printable(given->second),
                               fmt::format("{} has no effect under --user", key), "remove it"});
  }
  for (const Rule& rule : config.rules) {
    if (!rule.max_age) continue;
    config.warnings.push_back(
        {printable(rule.file), "max_age has no effect under --user", "remove it"});
  }
}

}  // namespace

Result<> UserDaemon::start() {
  if (auto step = check_proc_is_own(); !step) return step;
  if (const std::string folder = user_runtime_dir();
      options_.socket.starts_with(folder + '/') || options_.state_dir.starts_with(folder + '/')) {
    if (auto step = make_private_directory(folder); !step) return step;
  }
  if (auto step = open(); !step) return step;
  auto server = Server::listen(*loop_, options_.socket, std::bind_front(&UserDaemon::handle, this));
  if (auto step = assign(server_, std::move(server)); !step) return step;
  if (!pidfds_) log::warning("{}, so leaks are only reported", pidfds_.error().message);
  if (auto step = reconfigure(*config_); !step) return step;

  events_.add(notice_.emplace([this] { return config_->notify; },
                              [](uint32_t, const std::function<void()>& write) { write(); }));
  reaper_.emplace(config_, *restraints_, events_, send_unless_system_will);
  timer_.emplace(*loop_, Urgency::kReaping, [this] { timer_->fire_by(reaper_->run()); });
  timer_->fire_after(Duration(0));

  // While the system's daemon runs, `orphanctl reload` goes to that one, which then rewrites this.
  published_.emplace(*loop_, std::vector{published_file()}, Duration(0),
                     [this] { (void)reload(); });
  if (const Result<> watched = published_->start(); !watched) {
    log::warning("{}; reload with SIGHUP", watched.error().message);
  }

  DaemonControls daemon = controls(table_.no_objects());
  daemon.review = [this] { review(); };
  daemon.owner = ::geteuid();
  requests_ = std::make_unique<RequestHandler>(*loop_, pool_, std::move(daemon),
                                               [this] { return table_.new_source(); });
  log::info("version {} is watching the processes of uid {} in /proc: mode {}", ORPHAND_VERSION,
            ::geteuid(), describe_mode());
  return {};
}

Result<> UserDaemon::reconfigure(Config own) {
  const Result<std::vector<Rule>> protections = operators_protections();
  if (!protections) return protections.error();
  warn_of_system_keys(own);
  note_in_force(own);
  own.rules.insert(own.rules.begin(), protections->begin(), protections->end());
  if (!pidfds_) {
    own.defaults.dry_run = true;
    own.for_each_rule([](Rule& rule) { rule.dry_run.reset(); });
  }
  events_.pass_arguments(own.record_arguments);
  config_ = std::make_shared<const Config>(std::move(own));
  if (reaper_) review();
  return {};
}

void UserDaemon::review() {
  reaper_->review();
  timer_->fire_after(Duration(0));
}

void UserDaemon::handle(const Request& request, const Peer& peer, const Reply& reply) {
  if (peer.uid != ::geteuid() && peer.uid != 0) {
    return reply(error_reply({"this orphand serves another user", EPERM}));
  }
  constexpr std::array kAboutDaemon = {Verb::kStatus, Verb::kConfig,  Verb::kPause, Verb::kResume,
                                       Verb::kReload, Verb::kHistory, Verb::kTop,   Verb::kPaths};
  if (std::ranges::count(kAboutDaemon, request.verb) == 0) {
    const Result<std::string> text = answer_from_proc(reaper_->source(), *config_, request);
    reaper_->source().forget();
    // The history may know of a process that has gone.
    const bool try_history = !text && text.error().code == ESRCH && request.verb == Verb::kWhy;
    if (!try_history) return reply(text ? *text : error_reply(text.error()));
  }
  table_.copy(reaper_->source().table());
  requests_->handle(request, peer, reply);
}

Status UserDaemon::status(std::optional<uid_t> user) const {
  Status status = DaemonBase::status(user);
  status.features["user"] = {"user", pidfds_ ? "on" : "failed",
                             pidfds_ ? "from /proc, with no privilege" : pidfds_.error().message};
  return status;
}

}  // namespace orphan

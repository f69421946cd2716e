// `reap`. Like kill(1), it goes on to the other targets if one is refused, and then exits 1.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <thread>

#include "exchange.h"
#include "no_daemon.h"
#include "orphan/evidence/holds_reader.h"
#include "orphan/sys/files.h"
#include "question.h"
#include "records.h"
#include "values.h"

namespace orphan::ctl {
namespace {

using cli::View;

// The replies to several requests, as one.
struct Batch {
  // Returns false if an earlier reply has covered its target, as one to its ancestor does.
  bool add(ReapReply more) {
    const size_t before = reply.items.size();
    if (!reply.id) reply.id = more.id;
    for (Record& one : more.items) {
      if (ids.insert(one.who.id).second || one.object) reply.items.push_back(std::move(one));
    }
    for (Record& one : more.spared) {
      if (ids.insert(one.who.id).second) reply.spared.push_back(std::move(one));
    }
    return reply.items.size() > before;
  }

  ReapReply reply;
  std::set<uint64_t> ids;
};

std::string describe_reap(const ReapReply& reply, const View& view, std::string_view reaping,
                          std::string_view leaving) {
  std::string out = section(reaping, reply.items, view);
  return reply.spared.empty() ? out : out + '\n' + section(leaving, reply.spared, view);
}

Result<ReapReply> read_reap_reply(const Result<std::string>& text) {
  auto reply = read_reply<ReapReply>(text);
  if (!reply || !reply->items.empty()) return reply;
  if (reply->spared.empty()) return Error{"nothing to reap: it has ended already"};
  return Error{
      fmt::format("nothing to reap: it is spared as {} (`orphanctl why` says what can be done)",
                  reply->spared[0].reason_text())};
}

// The top of the leftover tree that the holder of a port belongs to, such as the `npm` above a dev
// server. The tree ends at a new POSIX session, so a terminal in tmux does not lead up to its
// server.
std::optional<Who> top_of_leftover(const Answer& holder) {
  const std::optional<ProcStat> own =
      proc_is_own() ? read_stat(holder.process.who.pid) : std::nullopt;
  if (!own || holder.process.state == State::kRunning) return std::nullopt;
  std::optional<Who> top;
  for (auto above = holder.ancestors.rbegin(); above != holder.ancestors.rend(); ++above) {
    if (above->ended()) break;
    const std::optional<ProcStat> stat = read_stat(above->who.pid);
    if (!stat || stat->sid != own->sid || (stat->sid == stat->pid && stat->terminal != 0)) {
      return std::nullopt;
    }
    top = above->who;
  }
  return top;
}

bool is_port_open(uint16_t port) {
  PortTable ports;
  for (const std::string_view name : {"tcp", "tcp6", "udp", "udp6"}) {
    const auto text = read_file(fmt::format("/proc/net/{}", name), size_t{64} << 20);
    if (text) add_open_ports(*text, name.starts_with("tcp"), ports);
  }
  return std::ranges::any_of(ports, [&](const auto& one) { return one.second == port; });
}

class Reap {
 public:
  explicit Reap(const Options& options) : options_(options) {}

  Result<int> run() {
    for (const Request& target : options_.targets) {
      if (auto looked = look_at(target); !looked) return looked.error();
    }
    if (requests_.empty()) return 1;
    if (options_.dry_run) return show(preview_.reply, false);
    if (!options_.yes) {
      const View view{cli::Terminal::of(STDERR_FILENO)};
      auto agreed =
          ask_to_reap(describe_reap(preview_.reply, view, "This would reap", "It would leave"),
                      count(preview_.reply.items));
      if (!agreed) return agreed.error();
    }
    const ReapReply done = local_ ? reap_here() : reap_by_daemon();
    if (done.items.empty()) return 1;
    Result<int> shown = show(done, true);
    if (!shown || !options_.wait) return shown;
    if (!local_) await_ends(done);
    for (const Request& target : options_.targets) {
      if (!target.port || !is_port_open(*target.port)) continue;
      refuse({fmt::format("port {0} is still in use (see `orphanctl why :{0}`)", *target.port)});
    }
    return status_;
  }

 private:
  Result<ReapReply> preview(const Request& request) {
    if (local_ && request.pid) return read_reap_reply(local_->preview(*request.pid));
    const Result<std::string> text = fetch_when_free(options_, request);
    if (text || !request.pid || !may_use_proc(options_, text.error())) return read_reap_reply(text);
    auto opened = ReapWithoutDaemon::open(options_);
    if (!opened) return opened.error();
    local_ = std::move(*opened);
    return read_reap_reply(local_->preview(*request.pid));
  }

  void accept(Request request, ReapReply reply) {
    request.id = reply.id;  // Which ties the answer to the process that was shown.
    if (preview_.add(std::move(reply))) requests_.push_back(std::move(request));
  }

  // This and the next fail if the daemon cannot be asked at all.
  Result<> add(const Request& request) {
    if (request.id && preview_.ids.contains(*request.id)) return {};
    Result<ReapReply> reply = preview(request);
    if (!reply) return refuse_or_fail(reply.error());
    accept(request, std::move(*reply));
    return {};
  }

  Result<> look_at(Request target) {
    target.verb = target.port ? Verb::kWhy : Verb::kReap;
    if (!target.port) return add(target);
    auto holders = read_reply<WhyReply>(fetch(options_, target));
    if (!holders) return refuse_or_fail(holders.error());
    std::erase_if(holders->items, [](const Answer& answer) { return answer.from_history; });
    if (holders->items.empty()) refuse({fmt::format("no process holds port {}", *target.port)});
    for (const Answer& holder : holders->items) {
      const Who& who = holder.process.who;
      const std::optional<Who> top =
          preview_.ids.contains(who.id) ? std::nullopt : top_of_leftover(holder);
      if (top) {
        const Request whole{.verb = Verb::kReap, .pid = top->pid, .id = top->id};
        Result<ReapReply> reply = preview(whole);
        const auto is_holder = [&](const Record& one) { return one.who.id == who.id; };
        if (reply && std::ranges::any_of(reply->items, is_holder)) accept(whole, std::move(*reply));
      }
      if (auto added = add({.verb = Verb::kReap, .pid = who.pid, .id = who.id}); !added)
        return added;
    }
    return {};
  }

  ReapReply reap_by_daemon() {
    Batch done;
    for (Request& request : requests_) {
      request.confirm = true;
      auto reply = read_reap_reply(fetch_when_free(options_, request));
      reply ? void(done.add(std::move(*reply))) : refuse(reply.error());
    }
    return std::move(done.reply);
  }

  ReapReply reap_here() {
    std::vector<pid_t> pids;
    for (const Request& request : requests_) pids.push_back(request.pid.value());
    auto reply = read_reap_reply(local_->reap(pids));
    if (!reply) refuse(reply.error());
    const auto lasts = [](const Record& one) { return one.state != State::kReaped; };
    if (reply && std::ranges::any_of(reply->items, lasts)) status_ = 1;
    return reply ? std::move(*reply) : ReapReply();
  }

  // The daemon knows the grace periods, so it is asked now and then whether it is still at work.
  void await_ends(const ReapReply& done) {
    BootTime next_question = BootClock::now() + std::chrono::seconds(1);
    for (const Record& victim : done.items) {
      while (!victim.object && runs(victim)) {
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
        if (BootClock::now() < next_question) continue;
        next_question = BootClock::now() + std::chrono::seconds(1);
        const auto now = read_reply<WhyReply>(
            fetch_when_free(options_, {.verb = Verb::kWhy, .pid = victim.who.pid}));
        const State state =
            now && !now->items.empty() ? now->items[0].process.state : State::kStuck;
        if (state == State::kReaping || state == State::kPending || !runs(victim)) continue;
        refuse({fmt::format("pid {0} is still running (see `orphanctl why {0}`)", victim.who.pid)});
        return;
      }
    }
  }

  static bool runs(const Finding& finding) {
    const std::optional<ProcStat> stat = read_stat(finding.who.pid);
    return stat && !stat->ended() &&
           to_wall_time(stat->started_at()) < finding.started_at + std::chrono::seconds(1);
  }

  void refuse(const Error& error) {
    complain(error.message);
    status_ = 1;
  }

  Result<> refuse_or_fail(const Error& error) {
    if (!is_refusal(error)) return error;
    refuse(error);
    return {};
  }

  std::string render(const ReapReply& reply, bool done) const {
    if (options_.json) return json_of(cli::select(reply.items), reply);
    if (!done) return describe_reap(reply, current_view(), "This would reap", "It would leave");
    const char* reaping = local_ ? "Reaped" : "Reaping";
    if (!options_.yes) return fmt::format("{} {}.\n", reaping, count(reply.items));
    return describe_reap(reply, current_view(), reaping, "Leaving");
  }

  Result<int> show(const ReapReply& reply, bool done) const {
    const auto printed = print_as_asked(options_, render(reply, done));
    return printed ? status_ : printed;
  }

  const Options& options_;
  std::unique_ptr<ReapWithoutDaemon> local_;
  Batch preview_;
  std::vector<Request> requests_;
  int status_ = 0;
};

}  // namespace

std::vector<Subcommand> reap_commands() {
  const Argument targets{"",
                         0,
                         "TARGET",
                         "A pid, a :PORT, or a Docker id or name",
                         [](O o, Text v) { return read_target(v, true, o.targets.emplace_back()); },
                         Offer::kPid};
  const Argument wait{"--wait", 0, "", "Return when they have gone and the port is free",
                      [](O o, Text) { return set(o.wait, true); }};
  return {
      {"reap",
       "End processes and their descendants, after asking",
       [](const Options& options) { return Reap(options).run(); },
       question_arguments() + Arguments{wait, required(several(targets))},
       {{"reap 4242 4250", "shows the processes, then asks"},
        {"reap --wait :3000", "frees the port"},
        {"reap --yes test-db", "removes a leftover container"}}},
  };
}

}  // namespace orphan::ctl

// `reap`. Like kill(1), it goes on to the other targets if one is refused, and then exits 1.
#include <fmt/format.h>
#include <unistd.h>

#include <set>

#include "exchange.h"
#include "question.h"
#include "records.h"
#include "values.h"

namespace orphan::ctl {
namespace {

using cli::View;

struct Reply : ReapReply {
  std::string text;
};

// The replies to several requests, as one.
struct Batch {
  // Returns false if an earlier reply has covered its target, as one to its ancestor does.
  bool add(Reply more) {
    only_text = reply.items.empty() ? std::move(more.text) : "";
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
  std::string only_text;  // While there has been just one. It may have fields that are newer.
  std::set<uint64_t> ids;
};

std::string describe_reap(const ReapReply& reply, const View& view, bool done) {
  std::string out = section(done ? "Reaping" : "This would reap", reply.items, view);
  if (reply.spared.empty()) return out;
  return out + '\n' + section(done ? "Leaving" : "It would leave", reply.spared, view);
}

Result<Reply> ask(const Options& options, const Request& request) {
  auto text = fetch_when_free(options, request);
  auto reply = read_reply<ReapReply>(text);
  if (!reply) return reply.error();
  if (!reply->items.empty()) return Reply{std::move(*reply), std::move(*text)};
  if (reply->spared.empty()) return Error{"nothing to reap: it has ended already"};
  return Error{
      fmt::format("nothing to reap: it is spared as {} (`orphanctl why` says what can be done)",
                  reply->spared[0].reason_text())};
}

// A port stands for the processes that hold it now, parents first.
Result<std::vector<Request>> requests_for(const Options& options, Request target) {
  target.verb = target.port ? Verb::kWhy : Verb::kReap;
  if (!target.port) return std::vector{target};
  const auto holders = read_reply<WhyReply>(fetch_when_free(options, target));
  if (!holders) return holders.error();
  if (holders->items.empty() || holders->items[0].from_history)
    return Error{fmt::format("no process holds port {}", *target.port)};
  std::vector<Request> requests;
  for (const Answer& holder : holders->items) {
    const Who& who = holder.process.who;
    requests.push_back({.verb = Verb::kReap, .pid = who.pid, .id = who.id});
  }
  return requests;
}

class Reap {
 public:
  explicit Reap(const Options& options) : options_(options) {}

  Result<int> run() {
    for (const Request& target : options_.targets) {
      if (auto looked = look_at(target); !looked) return looked.error();
    }
    if (requests_.empty()) return 1;
    if (options_.dry_run) return show(preview_, false);
    if (!options_.yes) {
      const View view{cli::Terminal::of(STDERR_FILENO)};
      const ReapReply& shown = preview_.reply;
      auto agreed = ask_to_reap(describe_reap(shown, view, false), count(shown.items));
      if (!agreed) return agreed.error();
    }
    Batch done;
    for (Request& request : requests_) {
      request.confirm = true;
      auto reply = ask(options_, request);
      reply ? void(done.add(std::move(*reply))) : refuse(reply.error());
    }
    return done.reply.items.empty() ? 1 : show(done, true);
  }

 private:
  // Fails if the daemon cannot be asked at all.
  Result<> look_at(const Request& target) {
    const auto requests = requests_for(options_, target);
    if (!requests) return refuse_or_fail(requests.error());
    if (options_.yes && options_.targets.size() == 1 && requests->size() == 1) {
      requests_ = *requests;  // There is nothing to show or to merge first.
      return {};
    }
    for (Request request : *requests) {
      if (request.id && preview_.ids.contains(*request.id)) continue;
      auto reply = ask(options_, request);
      if (!reply) {
        if (auto noted = refuse_or_fail(reply.error()); !noted) return noted;
        continue;
      }
      request.id = reply->id;  // Which ties the answer to the process that was shown.
      if (preview_.add(std::move(*reply))) requests_.push_back(request);
    }
    return {};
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

  std::string render(const Batch& batch, bool done) const {
    const ReapReply& reply = batch.reply;
    if (options_.json) {
      return batch.only_text.empty() ? json_of(cli::select(reply.items), reply) : batch.only_text;
    }
    if (done && !options_.yes) return fmt::format("Reaping {}.\n", count(reply.items));
    return describe_reap(reply, current_view(), done);
  }

  Result<int> show(const Batch& batch, bool done) const {
    const auto printed = print_as_asked(options_, render(batch, done));
    return printed ? status_ : printed;
  }

  const Options& options_;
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
  return {
      {"reap",
       "End processes and their descendants, after asking",
       [](const Options& options) { return Reap(options).run(); },
       question_arguments() + Arguments{required(several(targets))},
       {{"reap 4242 4250", "shows the processes, then asks"},
        {"reap :3000", "frees the port"},
        {"reap --yes test-db", "removes a leftover container"}}},
  };
}

}  // namespace orphan::ctl

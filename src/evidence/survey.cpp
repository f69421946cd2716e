#include "orphan/evidence/survey.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "orphan/evidence/collector.h"
#include "orphan/judge/preview.h"
#include "orphan/model/describe.h"
#include "orphan/view/grounds.h"
#include "watched_tree.h"

namespace orphan {
namespace {

constexpr Duration kWatchFor = std::chrono::seconds(1);
// For one that was runnable at the last look, and has yet to show whether it is busy.
constexpr int kFurtherLooks = 4;

// For a process whose parent lives: the parent, as the root, and that one subtree.
std::optional<Session> session_around(ProcSource& source, const Config& config, ProcessId top) {
  std::optional<Evidence> evidence = collect(source, config, Order{.target = top});
  if (!evidence) return std::nullopt;
  evidence->order.reset();
  return make_session(std::move(*evidence), config);
}

std::string waiting_words(const Usage& usage) {
  const Usage::Wait& wait = usage.wait.value();
  switch (wait.what) {
    case Usage::Wait::For::kTimer:
      return "it waits for a timer that is due within " +
             format_duration(wait.until - usage.looked_at);
    case Usage::Wait::For::kLock:
      return "it waits for a lock";
    case Usage::Wait::For::kReply:
      return "it waits for a reply";
    default:
      return "it may be at work in a way that /proc does not show";
  }
}

class Surveyor {
 public:
  Surveyor(ProcSource& source, const Config& config, const std::optional<DaemonFindings>& daemon)
      : source_(source),
        table_(source.table()),
        config_(for_unknown_endings(config)),
        daemon_(daemon) {}

  Survey run(bool with_forgotten) && {
    std::optional<ForgottenFinder> forgotten;
    choose_suspects();
    for (const ProcessId top : suspects_) trees_[top].top = top;
    if (with_forgotten) {
      for (const ProcessId top : forgotten.emplace(source_).candidates()) trees_[top].top = top;
    }
    watch(forgotten);

    Survey found;
    const std::map<ProcessId, std::string> signs = signs_of_use();
    sort_out(signs, found);
    if (!forgotten) return found;
    std::set<ProcessId> taken;
    for (const ListedTree& tree : found.abandoned) {
      for (const Listed& one : tree) taken.insert(one.id);
    }
    std::vector<const WatchedTree*> others;
    for (const auto& [top, tree] : trees_) {
      if (!taken.contains(top) && forgotten->is_unaccounted(tree)) others.push_back(&tree);
    }
    found.forgotten = forgotten->choose(others);
    return found;
  }

 private:
  const Finding* by_daemon(const Process& process) const {
    const ProcTable::Entry* entry = table_.find(process.id);
    if (!daemon_ || entry == nullptr || !entry->judged_by_daemon) return nullptr;
    return &daemon_->abandoned.at(entry->stat.pid);
  }

  // The orphans that their marks might let go.
  void choose_suspects() {
    for (ProcTable::Entry* entry : table_.live()) {
      const pid_t pid = entry->stat.pid;
      if (daemon_ && daemon_->abandoned.contains(pid)) {
        entry->judged_by_daemon = true;
        if (daemon_->abandoned.contains(entry->stat.parent)) continue;
        table_.set_launcher(*entry, daemon_->abandoned.at(pid).root);
        suspects_.insert(entry->process.id);
      } else if (table_.is_orphan(*entry) && (!daemon_ || daemon_->untracked.contains(pid)) &&
                 source_.stdout_is_dead(pid)) {
        suspects_.insert(entry->process.id);
      }
    }
  }

  // /proc shows less of how a process was started than the daemon saw, so its word on marks stands.
  void accept_daemons_marks(Session& session) const {
    if (!daemon_) return;
    for (Member& member : session.members) {
      if (!member.facts || by_daemon(member.process) == nullptr) continue;
      member.ruling.triggered = true;
      member.ruling.treatment.policy = Policy::kThorough;
      for (auto mark = Reason::kHandedOff; mark <= Reason::kServing;
           mark = static_cast<Reason>(static_cast<uint8_t>(mark) + 1)) {
        if (mark != Reason::kAttached) member.ruling.ignored_marks.push_back(mark);
      }
    }
    summarise(session);
  }

  // A stand-in can have thousands of orphans. Those that are not watched matter only if a pipe or a
  // connection could join them to a suspect.
  std::optional<Session> session_of_watched(ProcessId launcher) {
    source_.narrow(
        [&](const Process& one) { return one.parent != launcher || trees_.contains(one.id); });
    std::optional<Session> session = session_of(source_, config_, launcher);
    source_.narrow({});
    const auto is_linked_suspect = [&](const Member& member) {
      return member.facts && suspects_.contains(session.value().members[member.top].process.id) &&
             member.facts->find_descriptor(std::mem_fn(&Descriptor::has_peer)) != nullptr;
    };
    if (!session || session->members[0].children.size() >= session->root().child_count() ||
        std::ranges::none_of(session->members, is_linked_suspect)) {
      return session;
    }
    return session_of(source_, config_, launcher);
  }

  // Forgets the trees whose top has ended.
  void take_looks(bool only_undecided) {
    source_.forget();
    struct Shared {
      std::shared_ptr<Session> session;
      SessionSockets sockets;
      BootTime at;
    };
    std::map<ProcessId, std::optional<Shared>> sessions;
    const auto look_at = [&](WatchedTree& tree) {
      const ProcTable::Entry* entry = table_.find(tree.top);
      if (entry == nullptr) return false;
      const bool orphan = table_.is_orphan(*entry);
      const auto [shared, added] = sessions.try_emplace(orphan ? entry->process.parent : tree.top);
      if (added) {
        auto session =
            orphan ? session_of_watched(shared->first) : session_around(source_, config_, tree.top);
        if (!session) return false;
        accept_daemons_marks(*session);
        SessionSockets sockets(*session);
        shared->second = {std::make_shared<Session>(std::move(*session)), std::move(sockets),
                          source_.now()};
      }
      if (!shared->second) return false;
      const auto& [session, sockets, at] = *shared->second;
      const auto index = session->index.find(tree.top);
      if (index == session->index.end() || !session->members[index->second].facts) return false;
      const bool first = !tree.session;
      tree.session = session;
      tree.index = index->second;
      tree.usage = look(*session, sockets, tree.index, std::move(tree.usage), at);
      if (first) tree.first = tree.usage.counters;
      return true;
    };
    for (auto next = trees_.begin(); next != trees_.end();) {
      const bool decided = only_undecided && next->second.usage.activity;
      next = decided || look_at(next->second) ? std::next(next) : trees_.erase(next);
    }
  }

  void watch(const std::optional<ForgottenFinder>& forgotten) {
    const BootTime end = source_.now() + kWatchFor;
    take_looks(false);
    std::erase_if(trees_, [&](const auto& one) {
      return !suspects_.contains(one.first) && !forgotten.value().is_unaccounted(one.second);
    });
    if (trees_.empty()) return;
    std::this_thread::sleep_for(std::max(end - source_.now(), kShortestLook));
    take_looks(false);
    const auto undecided = [](const auto& one) { return !one.second.usage.activity; };
    for (int more = 0; more < kFurtherLooks && std::ranges::any_of(trees_, undecided); ++more) {
      std::this_thread::sleep_for(2 * kShortestLook);
      take_looks(true);
    }
  }

  // Empty if nothing is using it.
  std::string sign_of_use(const WatchedTree& tree) const {
    const Member& member = tree.member();
    const Finding* known = by_daemon(member.process);
    // The daemon has then watched it for as long as the rules ask.
    const bool watched_before = known != nullptr && only_reports(known->reason);
    if (tree.usage.activity == Activity::kWaiting) return waiting_words(tree.usage);
    if (tree.usage.activity == Activity::kWorking) return in_words(tree.usage.last_work);
    if (tree.usage.activity != Activity::kIdle) {
      // Only a long watch tells a process that spins from one that computes.
      return watched_before && member.facts.value().out.dead() ? "" : "it is busy";
    }
    if (watched_before) return {};
    for (const size_t i : watched_with(*tree.session, tree.index)) {
      const Member& one = tree.session->members[i];
      const std::string& missing = one.facts.value().missing;
      if (!missing.empty())
        return fmt::format("pid {} may be in use: {}", one.process.pid, missing);
    }
    const std::optional<BootTime> used = tree.last_used(table_);
    const Duration rest = std::max(tree.usage.looked_at - used.value_or(BootTime()), Duration(0));
    if (!used || rest >= member.summary.wind_down) return {};
    return fmt::format("it used a file or a connection {} ago", format_duration(rest));
  }

  // For each suspect that is still there.
  std::map<ProcessId, std::string> signs_of_use() const {
    std::map<ProcessId, std::string> signs;
    std::set<ProcessId> unused;
    for (const auto& [top, tree] : trees_) {
      if (!suspects_.contains(top)) continue;
      signs[top] = sign_of_use(tree);
      if (signs[top].empty() && !spares(judge(*tree.session, tree.index).reason))
        unused.insert(top);
    }
    // The planner sees only the links between the orphans of one launcher. Each that stays for a
    // link to another launcher's can make more stay.
    for (size_t before = 0; std::exchange(before, unused.size()) != unused.size();) {
      SocketPairs pairs;
      for (const ProcessId top : unused) {
        const WatchedTree& tree = trees_.at(top);
        for (const size_t i : tree.session->live_subtree(tree.index)) {
          pairs.add(tree.session->members[i].facts.value());
        }
      }
      std::erase_if(unused, [&](ProcessId top) {
        if (!pairs.lead_elsewhere(trees_.at(top).member().facts.value())) return false;
        signs[top] = "it has a private connection to a process that stays";
        return true;
      });
    }
    return signs;
  }

  Listed list_abandoned(const Session& session, const Step& step) {
    const Member& member = session.members[step.member];
    Listed listed = list_member(source_, session, step.member);
    if (const Finding* known = by_daemon(member.process)) {
      listed.finding = *known;
      return listed;
    }
    listed.finding.state = State::kWouldReap;
    listed.finding.reason = Reason::kAbandoned;
    listed.finding.evidence =
        member.top == step.member
            ? "its parent has gone, nobody is left to read its stdout, and it is idle"
            : fmt::format("it descends from pid {}", session.members[member.top].process.pid);
    return listed;
  }

  Listed list_in_use(const WatchedTree& tree, const Step& step, const std::string& sign) {
    Listed listed = list_abandoned(*tree.session, step);
    listed.finding.state = State::kPending;
    listed.finding.reason = Reason::kNone;
    listed.finding.activity = tree.usage.activity;
    listed.finding.evidence =
        sign.empty() ? in_words(step.verdict.grounds, step.verdict.reason) : sign;
    return listed;
  }

  void sort_out(const std::map<ProcessId, std::string>& signs, Survey& found) {
    std::map<ProcessId, ListedTree> abandoned;
    std::set<const Session*> done;
    for (const auto& [suspect, ignored] : signs) {
      Session& session = *trees_.at(suspect).session;
      if (!done.insert(&session).second) continue;
      const auto in_use = [&](size_t member) {
        const auto sign = signs.find(session.members[member].process.id);
        return session.members[member].parent == 0 &&
               (sign == signs.end() || !sign->second.empty());
      };
      std::set<size_t> taken = {0};
      for (const Step& step : preview(session, in_use)) {
        const Member& member = session.members[step.member];
        const Process& top = session.members[member.top].process;
        const auto sign = signs.find(top.id);
        if (sign == signs.end() || trees_.at(top.id).session.get() != &session) continue;
        // What the daemon left out below one of its own stays.
        if (by_daemon(top) != nullptr && by_daemon(member.process) == nullptr) continue;
        if (takes(step) && sign->second.empty() && taken.contains(member.parent)) {
          taken.insert(step.member);
          abandoned[top.id].push_back(list_abandoned(session, step));
        } else if (member.parent == 0 && !spares(step.verdict.reason)) {
          found.in_use.push_back(list_in_use(trees_.at(top.id), step, sign->second));
        }
      }
    }
    for (auto& [top, tree] : abandoned) found.abandoned.push_back(std::move(tree));
  }

  ProcSource& source_;
  ProcTable& table_;
  const Config config_;
  const std::optional<DaemonFindings>& daemon_;
  std::set<ProcessId> suspects_;
  std::map<ProcessId, WatchedTree> trees_;
};

}  // namespace

std::optional<BootTime> WatchedTree::last_used(ProcTable& table) const {
  std::optional<BootTime> latest;
  for (const size_t i : watched_with(*session, index)) {
    const ProcTable::Entry* entry = table.find(session->members[i].process.id);
    if (entry != nullptr) latest = std::max(latest, entry->last_used);
  }
  return latest;
}

void SocketPairs::add(const Facts& facts) {
  facts.for_each_descriptor([&](const Descriptor& file) { ends_.insert(file.reads_from); });
}

bool SocketPairs::lead_elsewhere(const Facts& facts) const {
  return facts.find_descriptor([&](const Descriptor& file) {
    return file.is_socket_pair() && file.has_peer() && &file != &facts.err &&
           !ends_.contains(file.writes_to);
  }) != nullptr;
}

Config for_unknown_endings(Config config) {
  config.for_each_rule([](Rule& rule) {
    if (rule.action == Action::kKeep || rule.thorough == false) rule.on.reset();
  });
  return as_thorough(std::move(config));
}

std::optional<Session> session_of(ProcSource& source, const Config& config, ProcessId launcher) {
  std::optional<Evidence> evidence = collect(source, config, launcher);
  if (!evidence) return std::nullopt;
  return make_session(std::move(*evidence), config);
}

Listed list_member(ProcSource& source, const Session& session, size_t index) {
  const Member& member = session.members[index];
  const ProcTable::Entry* top = source.table().find(session.members[member.top].process.id);
  const Root launcher = top != nullptr ? source.launcher_of(*top) : Root();
  return {make_finding(member.process, &member.facts.value(), launcher), member.process.id,
          member.process.parent, member.summary.grace, member.ruling.treatment.dry_run};
}

ListedTree preview_order(ProcSource& source, const Config& config, ProcessId target) {
  source.disregard_use();
  auto evidence = collect(source, config, Order{Reason::kByHand, target, ::geteuid()});
  if (!evidence || !evidence->members[1].facts) return {};
  Session session = make_session(std::move(*evidence), config);
  ListedTree tree;
  for (Step& step : preview(session)) {
    Finding& finding = tree.emplace_back(list_member(source, session, step.member)).finding;
    tree.back().dry_run = false;
    finding.state = takes(step) ? State::kWouldReap : State::kSpared;
    finding.reason = step.verdict.reason;
    finding.evidence = in_words(step.verdict.grounds, step.verdict.reason);
  }
  return tree;
}

Survey survey(ProcSource& source, const Config& config, const std::optional<DaemonFindings>& daemon,
              bool with_forgotten) {
  return Surveyor(source, config, daemon).run(with_forgotten);
}

}  // namespace orphan

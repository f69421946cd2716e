#include "clean_search.h"

#include <unistd.h>

#include <algorithm>
#include <set>
#include <thread>

#include "orphan/evidence/holds_reader.h"
#include "orphan/evidence/proc_survey.h"
#include "orphan/judge/abandoned.h"
#include "orphan/model/describe.h"
#include "orphan/rules/privacy.h"

namespace orphan::ctl {
namespace {

using namespace std::chrono_literals;

constexpr Duration kWatch = 1s;
// For one that was runnable at the last look, and has yet to show whether it is busy.
constexpr int kFurtherLooks = 4;

// How a root ended is unknown here, so a rule that spares after some ending spares after any.
Config for_unknown_roots(Config config) {
  for (Rule& rule : config.rules) {
    if (rule.action == Action::kKeep || rule.thorough == false) rule.on.reset();
  }
  return as_thorough(std::move(config));
}

class Searcher {
 public:
  explicit Searcher(const Config& config) : config_(for_unknown_roots(config)) {}

  Search run(std::optional<AbandonedReply> daemon) && {
    if (!choose_trees(std::move(daemon))) return {};
    BootTime next = BootClock::now() + kWatch;
    look();
    for (int looks = 0; !trees_.empty() && (looks == 0 || (looks <= kFurtherLooks && undecided()));
         ++looks) {
      std::this_thread::sleep_for(next - BootClock::now());
      look();
      next = BootClock::now() + 2 * kShortestLook;
    }
    return result();
  }

 private:
  struct Tree {
    Glimpse glimpse;
    std::vector<size_t> members;  // Those that marks would let go, the top first.
  };

  // Returns whether there are any.
  bool choose_trees(std::optional<AbandonedReply> daemon) {
    std::vector<pid_t> strays = survey_.strays();
    if (daemon) {
      const std::set<pid_t> unknown(daemon->unknown.begin(), daemon->unknown.end());
      std::erase_if(strays, [&](pid_t pid) { return !unknown.contains(pid); });
      for (Record& record : daemon->items) {
        if (survey_.find(record.who.pid) != nullptr) tracked_[record.who.pid] = std::move(record);
      }
    }
    strays_ = {strays.begin(), strays.end()};
    std::vector<pid_t> tops = survey_.neighbours_of(strays);
    tops.insert(tops.end(), strays.begin(), strays.end());
    for (const auto& [pid, record] : tracked_) {
      if (!tracked_.contains(survey_.find(pid)->parent)) tops.push_back(pid);
    }
    survey_.follow(tops);
    return !tops.empty();
  }

  // Null unless this very process ran before the daemon was asked.
  const ProcStat* stat_of(size_t member) const {
    const Process& process = session_.members[member].process;
    const ProcStat* stat = survey_.find(static_cast<pid_t>(process.pid));
    return stat != nullptr && Descendants::id_of(*stat) == process.id ? stat : nullptr;
  }

  const Record* tracked(size_t member) const {
    const ProcStat* stat = stat_of(member);
    const auto found = stat != nullptr ? tracked_.find(stat->pid) : tracked_.end();
    const bool kept = session_.members[member].ruling.action == Action::kKeep;
    return found == tracked_.end() || kept ? nullptr : &found->second;
  }

  std::vector<size_t> let_go_by_marks(size_t top) const {
    std::vector<size_t> members;
    if (tracked(top) != nullptr) {
      members = {top};
      for (size_t next = 0; next < members.size(); ++next) {
        std::ranges::copy_if(session_.members[members[next]].children, std::back_inserter(members),
                             [&](size_t child) { return tracked(child) != nullptr; });
      }
    } else if (strays_.contains(static_cast<pid_t>(session_.members[top].process.pid)) &&
               permitted(::geteuid(), session_.members[top].facts.value())) {
      for (const Taken& taken : take_if_abandoned(session_, top)) members.push_back(taken.member);
    }
    return members;
  }

  void look() {
    ProcSurvey::Look seen = survey_.look();
    session_ = make_session_from_proc(std::move(seen.evidence), config_);
    const SessionSockets sockets(session_);
    const BootTime now = BootClock::now();
    const std::map<ProcessId, Tree> earlier = std::exchange(trees_, {});
    for (const size_t stand_in : session_.members[0].children) {
      const size_t top = session_.members[stand_in].children.at(0);
      Tree tree{{top}, let_go_by_marks(top)};
      const ProcessId id = session_.members[top].process.id;
      // Each must have been watched from the first look on.
      if (tree.members.empty() || (!earlier.empty() && !earlier.contains(id))) continue;
      Glimpse& glimpse = tree.glimpse;
      const Usage before = earlier.empty() ? Usage() : earlier.at(id).glimpse.usage;
      glimpse.usage = orphan::look(session_, sockets, top, before, now);
      glimpse.watched_before = tracked(top) != nullptr && only_reports(tracked(top)->reason);
      for (const size_t member : watched_with(session_, top)) {
        const auto used = seen.last_used.find(session_.members[member].process.id);
        if (used == seen.last_used.end()) continue;
        glimpse.last_used = std::max(used->second, glimpse.last_used.value_or(used->second));
      }
      // What one look has shown is not undone by the shorter ones that settle other trees.
      if (before.activity > glimpse.usage.activity) glimpse.usage = before;
      trees_[id] = std::move(tree);
    }
  }

  bool undecided() const {
    return std::ranges::any_of(
        trees_, [](const auto& tree) { return !tree.second.glimpse.usage.activity; });
  }

  Candidate describe(size_t index, size_t top, HoldsReader& holds) {
    const Member& member = session_.members[index];
    Candidate candidate{{}, survey_.stat_of(member.process.id), member.summary.grace};
    Finding& finding = candidate.record;
    if (const Record* known = tracked(index)) {
      finding = *known;
    } else {
      finding = masked(make_finding(member.process, &member.facts.value(), {}));
      finding.state = State::kWouldReap;
      finding.reason = Reason::kAbandoned;
      finding.evidence =
          index == top
              ? "its parent has gone, nobody is left to read its stdout, and it is idle"
              : "it descends from pid " + std::to_string(session_.members[top].process.pid);
    }
    finding.holds = holds.read(finding.who.pid, finding.who.uid);
    return candidate;
  }

  Search result() {
    std::vector<Glimpse> glimpses;
    glimpses.reserve(trees_.size());
    for (const auto& [id, tree] : trees_) glimpses.push_back(tree.glimpse);
    const std::map<size_t, std::string> in_use = find_in_use(session_, glimpses);

    Search search;
    ProcReader reader;
    HoldsReader holds(reader);
    for (const auto& [id, tree] : trees_) {
      const size_t top = tree.glimpse.member;
      const auto use = in_use.find(session_.members[top].top);
      if (use == in_use.end()) {
        for (const size_t member : tree.members)
          search.found.push_back(describe(member, top, holds));
        continue;
      }
      Finding& finding = search.in_use.emplace_back(describe(top, top, holds)).record;
      finding.state = State::kPending;
      finding.reason = Reason::kNone;
      finding.activity = tree.glimpse.usage.activity;
      finding.evidence = use->second;
    }
    for (const Member& member : session_.members) {
      if (member.facts) search.seen.push_back(survey_.stat_of(member.process.id));
    }
    return search;
  }

  const Config config_;
  ProcSurvey survey_;
  std::map<pid_t, Record> tracked_;
  std::set<pid_t> strays_;
  Session session_;  // Of the last look.
  std::map<ProcessId, Tree> trees_;
};

}  // namespace

Result<Search> search(const Config& config, const AskDaemon& ask_daemon) {
  // In this order, a process that runs both before and after the answer is the one that it names.
  Searcher searcher(config);
  auto daemon = ask_daemon();
  if (!daemon) return daemon.error();
  return std::move(searcher).run(std::move(*daemon));
}

}  // namespace orphan::ctl

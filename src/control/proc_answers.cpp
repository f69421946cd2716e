#include "orphan/control/proc_answers.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "orphan/evidence/holds_reader.h"
#include "orphan/evidence/survey.h"
#include "orphan/model/describe.h"
#include "orphan/protocol/reply_text.h"
#include "orphan/rules/privacy.h"
#include "orphan/sys/files.h"
#include "orphan/sys/keep_mark.h"
#include "orphan/view/grounds.h"

namespace orphan {
namespace {

// A process that keeps forking is marked in the first round, and so are its later children.
constexpr int kRoundsOfMarking = 8;

class ProcAnswers {
 public:
  using Entry = ProcTable::Entry;

  ProcAnswers(ProcSource& source, const Config& config)
      : source_(source),
        table_(source.table()),
        config_(for_unknown_endings(config)),
        holds_(source.reader()) {
    source_.scan();
  }

  Result<std::string> list(bool all) {
    ListWriter reply(OrphansReply::kList);
    for (Entry* entry : table_.live()) {
      const Entry* top = orphan_above(*entry);
      if (top == nullptr || !is_readable(*top)) continue;
      const std::optional<Finding> finding = standing_of(*entry);
      // A real daemon is no leftover.
      const bool daemon = top->stat.sid == top->stat.pid && finding &&
                          finding->state == State::kSpared && is_in_root_folder(*top);
      if (finding && (all || !daemon)) reply.add(with_holds(*finding));
    }
    return reply.finish() + '\n';
  }

  Result<std::string> why(const Request& request) {
    if (!request.pid && !request.port) return Error{"only the daemon knows of that", ESRCH};
    std::vector<Entry*> targets;
    if (request.port) {
      targets = holders_of(*request.port);
    } else if (const Result<Entry*> target = find_own(*request.pid)) {
      targets = {*target};
    } else {
      return target.error();
    }
    ListWriter reply(WhyReply::kList);
    size_t answers = 0;
    for (Entry* target : targets) {
      const std::optional<Finding> finding = standing_of(*target);
      if (!finding) continue;
      Answer answer{with_holds(*finding), line_down_to(target->process.parent)};
      // A stand-in of which nothing is known only says that the line ends here.
      std::erase_if(answer.ancestors, [](const Relative& one) { return one.who.pid == 0; });
      answer.blocked_by = blockers_of(*target);
      reply.add(answer);
      ++answers;
    }
    if (answers > 0) return reply.finish() + '\n';
    if (request.pid) return Error{fmt::format("pid {} has ended", *request.pid), ESRCH};
    return Error{fmt::format("no process {}holds port {}", ::geteuid() == 0 ? "" : "of yours ",
                             *request.port),
                 ESRCH};
  }

  Result<std::string> tree(const std::optional<pid_t>& pid) {
    std::vector<Entry*> wanted = table_.live();
    if (pid) {
      const Result<Entry*> top = find_own(*pid);
      if (!top) return top.error();
      wanted = table_.live_from((*top)->process.id);
    }
    ListWriter reply(TreeReply::kList);
    std::map<ProcessId, size_t> depths;
    for (Entry* entry : wanted) {
      if (!is_readable(*entry)) continue;
      std::vector<Entry*> line;
      for (Entry* next = entry; next != nullptr && !depths.contains(next->process.id);
           next = table_.find(next->process.parent)) {
        line.push_back(next);
      }
      for (; !line.empty(); line.pop_back()) {
        Relative relative = relative_of(*line.back());
        if (relative.parent) relative.depth = depths.at(*relative.parent) + 1;
        depths[relative.who.id] = relative.depth;
        reply.add(relative);
      }
    }
    return reply.finish() + '\n';
  }

  Result<std::string> mark(pid_t pid, bool kept) {
    const Result<Entry*> top = find_own(pid);
    if (!top) return top.error();
    const ProcessId id = (*top)->process.id;
    std::set<ProcessId> seen;
    std::vector<ProcessId> changed;
    for (int round = 0; round < kRoundsOfMarking; ++round, table_.scan()) {
      const size_t before = seen.size();
      for (const Entry* entry : table_.live_from(id)) {
        const ProcessId one = entry->process.id;
        if (!seen.insert(one).second || table_.refresh(one) != ORPHAN_RUNNING) continue;
        if (!kept && !has_keep_mark(entry->stat.pid)) continue;
        const Result<> marked = set_keep_mark(entry->stat.pid, kept);
        if (!marked && one == id) return marked.error();
        if (marked) changed.push_back(one);
      }
      if (seen.size() == before) break;
    }
    ListWriter reply(OrphansReply::kList);
    for (const ProcessId one : changed) {
      Entry* entry = table_.find(one);
      std::optional<Finding> finding = entry != nullptr ? standing_of(*entry) : std::nullopt;
      if (!finding) continue;
      if (kept) restate(*finding, State::kSpared, {Reason::kOptOut, because(Ground::kKept)});
      reply.add(shown(*finding));
    }
    return reply.finish() + '\n';
  }

 private:
  static bool is_readable(const Entry& entry) {
    if (entry.image != 0) return true;
    // It has hidden its memory, or is another user's, or is a thread of the kernel.
    const std::optional<ProcStatus> status = read_status(entry.stat.pid);
    return status && entry.stat.rss_bytes != 0 && (::geteuid() == 0 || status->uid == ::geteuid());
  }

  static bool is_in_root_folder(const Entry& entry) {
    return read_link(fmt::format("/proc/{}/cwd", entry.stat.pid)) == "/";
  }

  Result<Entry*> find_own(pid_t pid) {
    Entry* entry = table_.find_live(pid);
    if (entry == nullptr) {
      return Error{
          fmt::format("there is no process {} (only a daemon knows of those that have ended)", pid),
          ESRCH};
    }
    if (is_readable(*entry)) return entry;
    return Error{fmt::format("pid {} is another user's (ask root)", pid), EPERM};
  }

  // Itself or its nearest ancestor that has lost its launcher. Null if there is none.
  const Entry* orphan_above(const Entry& entry) {
    std::vector<ProcessId> line;
    const Entry* next = &entry;
    while (next != nullptr && !table_.is_orphan(*next)) {
      if (const auto known = orphans_above_.find(next->process.id); known != orphans_above_.end()) {
        next = known->second;
        break;
      }
      line.push_back(next->process.id);
      next = table_.find(next->process.parent);
    }
    for (const ProcessId id : line) orphans_above_[id] = next;
    return next;
  }

  // The leftovers outside its own tree that hold a pipe or a lock that it waits for.
  std::vector<pid_t> blockers_of(const Entry& blocked) {
    const Awaited awaited(blocked.stat.pid);
    std::vector<pid_t> pids;
    if (!awaited.has_pipes() && !awaited.has_locks()) return pids;
    const Entry* own_top = orphan_above(blocked);
    for (const Entry* entry : table_.live()) {
      const Entry* top = entry != &blocked ? orphan_above(*entry) : nullptr;
      if (top == nullptr || (top == own_top && !awaited.has_locks())) continue;
      if (awaited.is_held_by(entry->stat.pid)) pids.push_back(entry->stat.pid);
    }
    return pids;
  }

  // All but the memory, which costs most to read.
  Holds brief_holds_of(const Entry& entry) {
    const HoldsReader::Target target{entry.stat.pid};
    return holds_.read({&target, 1}, BootTime::max(), false).at(0);
  }

  std::vector<Entry*> holders_of(uint16_t port) {
    std::vector<Entry*> holders = table_.live();
    std::erase_if(holders, [&](const Entry* entry) {
      return entry->image == 0 || std::ranges::count(brief_holds_of(*entry).ports, port) == 0;
    });
    return holders;
  }

  static void restate(Finding& finding, State state, const Verdict& verdict) {
    finding.state = state;
    finding.reason = verdict.reason;
    finding.evidence = in_words(verdict.grounds, verdict.reason);
  }

  static void judge_orphan(Session& session, size_t index, Finding& finding) {
    Member& member = session.members[index];
    if (judge(session, index).reason == Reason::kAbandoned) {
      return restate(
          finding, State::kPending,
          {Reason::kAbandoned, because(Ground::kNobodyReads) + because(Ground::kCleanTakesIt)});
    }
    // That mark would only repeat the assumption that its launcher succeeded.
    member.ruling.ignored_marks.push_back(Reason::kHandedOff);
    Verdict verdict = judge(session, index);
    member.ruling.ignored_marks.pop_back();
    if (!spares(verdict.reason)) {
      verdict = {Reason::kUnknown, because(Ground::kEndingUnknown)};
    }
    if (verdict.reason == Reason::kRule && member.ruling.rule != nullptr) {
      finding.rule = member.ruling.rule->name;
    }
    restate(finding, State::kSpared, verdict);
  }

  void judge_orphans_of(ProcessId launcher) {
    std::optional<Session> session = session_of(source_, config_, launcher);
    if (!session) return;
    for (const size_t index : session->live_subtree(0)) {
      const Member& member = session->members[index];
      Finding finding = list_member(source_, *session, index).finding;
      const auto top = standings_.find(session->members[member.top].process.id);
      if (member.parent == 0) {
        judge_orphan(*session, index, finding);
      } else if (top != standings_.end()) {
        finding.parent = member.process.parent;
        restate(finding, top->second.state,
                {top->second.reason,
                 because(Ground::kDescendsFrom, top->second.who.pid, top->second.evidence)});
      }
      standings_[member.process.id] = std::move(finding);
    }
  }

  // Empty if it has ended.
  std::optional<Finding> standing_of(Entry& entry) {
    const ProcessId id = entry.process.id;
    if (const Entry* top = orphan_above(entry)) {
      if (launchers_judged_.insert(top->process.parent).second)
        judge_orphans_of(top->process.parent);
      const auto standing = standings_.find(id);
      return standing != standings_.end() ? std::optional(standing->second) : std::nullopt;
    }
    source_.describe(entry);
    const Process process = entry.process;
    const std::optional<Facts> facts = source_.full_facts(process);
    if (!facts) return std::nullopt;
    Finding finding = make_finding(process, &*facts, source_.launcher_of(entry));
    finding.state = State::kRunning;
    return finding;
  }

  static Finding shown(Finding finding) {
    return masked(std::move(finding), kMaxShownBytes, Audience::kOwner);
  }

  Finding with_holds(Finding finding) {
    finding.holds = holds_.read(finding.who.pid, finding.who.uid);
    return shown(std::move(finding));
  }

  Relative relative_of(Entry& entry) {
    source_.describe(entry);
    Relative relative{root_of(entry.process)};
    relative.ending = {};
    if (entry.stat.pid == 0) {
      relative.who.command = {"[unknown launcher]"};
      relative.ended_at.emplace();
    }
    relative.who.uid = read_status(entry.stat.pid).value_or(ProcStatus{relative.who.uid}).uid;
    const bool own = ::geteuid() == 0 || relative.who.uid == ::geteuid();
    cut_and_mask(relative.who, kMaxShownBytes, own ? Audience::kOwner : Audience::kAnyone);
    if (table_.find(entry.process.parent) != nullptr) relative.parent = entry.process.parent;
    return relative;
  }

  std::vector<Relative> line_down_to(ProcessId id) {
    std::vector<Relative> line;
    for (Entry* next = table_.find(id); next != nullptr; next = table_.find(next->process.parent)) {
      line.push_back(relative_of(*next));
    }
    std::ranges::reverse(line);
    for (size_t depth = 0; depth < line.size(); ++depth) line[depth].depth = depth;
    return line;
  }

  ProcSource& source_;
  ProcTable& table_;
  const Config config_;
  HoldsReader holds_;
  std::map<ProcessId, const Entry*> orphans_above_;
  std::set<ProcessId> launchers_judged_;
  std::map<ProcessId, Finding> standings_;
};

}  // namespace

Result<std::string> answer_from_proc(ProcSource& source, const Config& config,
                                     const Request& request) {
  ProcAnswers answers(source, config);
  switch (request.verb) {
    case Verb::kList:
      return answers.list(request.all);
    case Verb::kWhy:
      return answers.why(request);
    case Verb::kTree:
      return answers.tree(request.pid);
    case Verb::kKeep:
    case Verb::kUnkeep:
      return answers.mark(request.pid.value_or(0), request.verb == Verb::kKeep);
    default:
      return Error{"only the system's daemon can answer that"};
  }
}

}  // namespace orphan

// The second group of `clean`. Nothing here is ever reaped unless somebody picks it.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "orphan/sys/files.h"
#include "watched_tree.h"

namespace orphan {
namespace {

constexpr size_t kFewestCopies = 3;
// Copies that began closer together than this are the workers of a pool.
constexpr Duration kStartedTogether = std::chrono::milliseconds(500);
// What a program writes this soon after its start is a banner, and no use.
constexpr Duration kStartUp = std::chrono::seconds(2);

std::string working_directory(pid_t pid) {
  return read_link(fmt::format("/proc/{}/cwd", pid));
}

bool is_in_deleted_folder(pid_t pid) {
  return working_directory(pid).ends_with(" (deleted)");
}

// A shell in a terminal, or one of its jobs: somebody can still see it, and end it.
bool is_attended(const ProcStat& stat) {
  return stat.terminal != 0 && stat.pgid == stat.pid;
}

bool began_together(const ProcTable::Entry& earlier, const ProcTable::Entry& later) {
  return later.process.started_at() - earlier.process.started_at() < kStartedTogether;
}

// Whether init may have started it, rather than adopted it.
bool may_be_inits_own(const ProcStat& stat, const ProcTable::Entry* init) {
  if (stat.sid == stat.pid) return working_directory(stat.pid) == "/";  // As a real daemon does.
  return init != nullptr && init->stat.sid == stat.sid &&
         (stat.pgid == init->stat.pgid || stat.pgid == stat.pid);
}

// ProcFiles leaves a log out of its time of last use, but a log that grows shows a job at work.
std::optional<BootTime> last_logged(const Member& member) {
  const Descriptor& out = member.facts.value().out;
  struct statx status {};
  if (out.kind != ORPHAN_FILE_REGULAR || out.size == 0 ||
      ::statx(AT_FDCWD, fmt::format("/proc/{}/fd/1", member.process.pid).c_str(),
              AT_STATX_DONT_SYNC, STATX_MTIME, &status) != 0) {
    return std::nullopt;
  }
  const Duration written = std::chrono::seconds(status.stx_mtime.tv_sec);
  return BootClock::now() - (std::chrono::system_clock::now().time_since_epoch() - written);
}

// A browser keeps writing to its profile, so where a rule counts no files, only a client is use.
std::optional<BootTime> last_use(ProcTable& table, const Member& member) {
  const ProcTable::Entry* entry = table.find(member.process.id);
  if (entry == nullptr) return std::nullopt;
  if (member.summary.counted_use == CountedUse::kAll) {
    return std::max(entry->last_used, last_logged(member));
  }
  std::optional<BootTime> latest;
  member.facts.value().for_each_descriptor([&](const Descriptor& file) {
    if (file.kind != ORPHAN_FILE_TCP_LISTENER) return;
    latest = std::max(latest, std::optional(BootTime(std::chrono::seconds(file.offset))));
  });
  return latest;
}

bool only_burns_cpu(const WatchedTree& tree) {
  const Counters& last = tree.usage.counters;
  const Duration watched = tree.usage.looked_at - tree.usage.began.value();
  const bool uses_cpu =
      (last.cpu - tree.first.cpu) * 20 >= watched || tree.member().facts.value().runnable;
  return tree.usage.activity == Activity::kBusy && uses_cpu && !tree.usage.work_began &&
         last.stored == tree.first.stored;
}

}  // namespace

ForgottenFinder::ForgottenFinder(ProcSource& source) : source_(source) {
  ProcTable& table = source.table();
  for (const ProcTable::Entry* entry : table.live()) {
    const ProcStat& stat = entry->stat;
    const ProcessId id = entry->process.id;
    // With no image it is another user's, or a thread of the kernel.
    if (stat.image == 0 || stat.pid == 1) continue;
    if (entry->children.size() >= kFewestCopies) add_copies(*entry);
    if (is_in_deleted_folder(stat.pid)) in_deleted_folder_.insert(id);
    if (table.is_orphan(*entry)) {
      const bool launcher_known =
          !table.find(entry->process.parent)->process.has(ORPHAN_UNDESCRIBED);
      if (launcher_known || !may_be_inits_own(stat, table.find_live(stat.parent))) {
        candidates_.insert(id);
      }
    } else if (in_deleted_folder_.contains(id) && !is_attended(stat) && stat.parent > 1 &&
               !in_deleted_folder_.contains(entry->process.parent)) {
      candidates_.insert(id);
    }
  }
  // These would be ruled out later, but only after all below them had been read.
  for (const ProcTable::Entry* own = table.find_live(::getpid()); own != nullptr;
       own = table.find(own->process.parent)) {
    candidates_.erase(own->process.id);
  }
}

void ForgottenFinder::add_copies(const ProcTable::Entry& parent) {
  ProcTable& table = source_.table();
  std::map<std::string, std::vector<ProcTable::Entry*>> by_name;
  for (const ProcessId id : parent.children) {
    ProcTable::Entry* child = table.find(id);
    // A worker that was only forked belongs to a pool.
    if (child->process.ended() || !child->stat.execed || is_attended(child->stat)) continue;
    by_name[child->stat.name].push_back(child);
  }
  std::map<std::string, std::vector<ProcTable::Entry*>> by_command;
  for (const auto& [name, namesakes] : by_name) {
    // If they began in one burst, their command lines need not be read.
    const Duration span =
        namesakes.back()->process.started_at() - namesakes.front()->process.started_at();
    if (namesakes.size() < kFewestCopies || span < namesakes.size() * kStartedTogether / 10)
      continue;
    for (ProcTable::Entry* child : namesakes) {
      source_.describe(*child);
      by_command[std::string(child->process.raw_command())].push_back(child);
    }
  }
  for (const auto& [command, all] : by_command) {
    auto apart = std::make_shared<std::vector<ProcessId>>();
    for (size_t i = 0; i < all.size(); ++i) {
      const bool with_earlier = i > 0 && began_together(*all[i - 1], *all[i]);
      const bool with_later = i + 1 < all.size() && began_together(*all[i], *all[i + 1]);
      if (!with_earlier && !with_later) apart->push_back(all[i]->process.id);
    }
    if (apart->size() < kFewestCopies) continue;
    for (const ProcessId id : *apart) copies_[id] = apart;
    candidates_.insert(apart->begin(), apart->end());
  }
}

bool ForgottenFinder::is_unaccounted(const WatchedTree& tree) const {
  if (!candidates_.contains(tree.top)) return false;
  Session& session = *tree.session;
  const Facts& facts = tree.member().facts.value();
  if (!session.root().ended() && facts.place && facts.place->in_service) return false;
  return std::ranges::all_of(session.live_subtree(tree.index), [&](size_t i) {
    Member& member = session.members[i];
    if (!member.ruling.allows_thorough) return false;
    member.ruling.treatment.policy = Policy::kStandard;
    // A link to a neighbour does not count, as the neighbour is often forgotten too.
    member.ruling.ignored_marks = {Reason::kHandedOff, Reason::kNohup,         Reason::kOwnSession,
                                   Reason::kShellJob,  Reason::kBackgroundJob, Reason::kAttached};
    return !spares(judge(session, i).reason);
  });
}

bool ForgottenFinder::is_idle(const WatchedTree& tree) const {
  const Member& top = tree.member();
  const BootTime now = tree.usage.looked_at;
  BootTime last_start;
  std::optional<BootTime> used;
  for (const size_t i : tree.session->live_subtree(tree.index)) {
    last_start = std::max(last_start, tree.session->members[i].process.started_at());
    used = std::max(used, last_use(source_.table(), tree.session->members[i]));
  }
  if (tree.usage.had_client) return false;
  if (used && *used > top.process.started_at() + kStartUp && now - *used < top.summary.wind_down) {
    return false;
  }
  if (tree.usage.activity != Activity::kWaiting) return tree.usage.activity == Activity::kIdle;
  if (tree.usage.wait.value().what == Usage::Wait::For::kLock) return false;
  // A timer only ticks if it has not made the tree start anything for that long, or if nobody is
  // left to talk to it.
  const bool cut_off = top.facts.value().in.dead() && top.facts.value().out.dead();
  return cut_off || now - last_start > top.ruling.treatment.horizon;
}

// Empty if it is not forgotten.
std::string ForgottenFinder::evidence_for(const WatchedTree& tree,
                                          const std::set<ProcessId>& idle) const {
  const bool orphan = tree.session->root().ended();
  if (orphan && only_burns_cpu(tree)) return "its launcher has ended, and it only burns CPU";
  if (!idle.contains(tree.top)) return {};
  if (in_deleted_folder_.contains(tree.top)) {
    return "it is idle, and its working directory was deleted";
  }
  if (orphan) {
    // A shell's job is no weak mark: somebody typed it, and may have disowned it.
    const bool typed = tree.member().process.has(ORPHAN_EXEC_OWN_GROUP);
    return typed && !tree.member().facts.value().out.dead()
               ? ""
               : "its launcher has ended, and it is idle";
  }
  const auto copies = copies_.find(tree.top);
  if (copies == copies_.end() || copies->second->back() == tree.top) return {};
  const size_t count =
      std::ranges::count_if(*copies->second, [&](ProcessId id) { return idle.contains(id); });
  if (count < kFewestCopies) return {};
  return fmt::format("it is an older one of {} idle copies under pid {}", count,
                     tree.session->root().pid);
}

std::vector<ListedTree> ForgottenFinder::choose(
    const std::vector<const WatchedTree*>& trees) const {
  std::set<ProcessId> idle;
  for (const WatchedTree* tree : trees) {
    if (is_idle(*tree)) idle.insert(tree->top);
  }
  std::vector<ListedTree> forgotten;
  std::set<ProcessId> listed;
  for (const WatchedTree* tree : trees) {
    const std::string evidence = listed.contains(tree->top) ? "" : evidence_for(*tree, idle);
    if (evidence.empty()) continue;
    ListedTree& rows = forgotten.emplace_back();
    for (const size_t i : tree->session->live_subtree(tree->index)) {
      Listed& row = rows.emplace_back(list_member(source_, *tree->session, i));
      listed.insert(row.id);
      row.finding.state = State::kSpared;
      row.finding.activity = tree->usage.activity;
      row.finding.evidence =
          i == tree->index ? evidence
                           : fmt::format("it descends from pid {}", rows.front().finding.who.pid);
    }
  }
  return forgotten;
}

}  // namespace orphan
